#include "rivals.h"

#include "events.h"
#include "process.h"

#include <stdio.h>
#include <unistd.h>

#define TRACE "bench.tick"

enum { ROUNDS = 9, WORK = 0, SAVED, CPU, FIGURES };

static slowdown medians(double ratios[FIGURES][ROUNDS]) {
    return (slowdown){median(ratios[WORK], ROUNDS), median(ratios[SAVED], ROUNDS),
                      median(ratios[CPU], ROUNDS)};
}

/* Each round has its own bare run, between the two tools, which take turns to go first. */
static comparison compare(const char *const *bare, const char *const *ours,
                          const char *const *theirs, const char *key) {
    double ratios[2][FIGURES][ROUNDS];
    const char *const *tools[] = {ours, theirs};
    comparison result = {0};
    for (int round = 0; round < ROUNDS; round++) {
        cost runs[2];
        runs[round % 2] = run_together(tools[round % 2], NULL);
        cost base = run_together(bare, NULL);
        runs[!(round % 2)] = run_together(tools[!(round % 2)], NULL);
        for (int tool = 0; tool < 2; tool++) {
            ratios[tool][WORK][round] =
                figure_after(runs[tool].output, "took ") / figure_after(base.output, "took ");
            ratios[tool][SAVED][round] = runs[tool].wall_s / base.wall_s;
            ratios[tool][CPU][round] = runs[tool].cpu_s / base.cpu_s;
        }
        cost info = RUN(TICKLINE, "info", TRACE, "--json");
        result.events = figure_after(info.output, key);
        result.lost_events += figure_after(info.output, "\"lost_events\":");
    }
    result.ours = medians(ratios[0]);
    result.theirs = medians(ratios[1]);
    return result;
}

comparison compare_sampling(const char *hertz) {
    char option[32];
    (void)snprintf(option, sizeof option, "--sample=%s", hertz);
    /* -N keeps perf from copying binaries into the user's home folder. */
    comparison result =
        compare(COMMAND("./unmarked_framed"),
                COMMAND(TICKLINE, "run", "-q", "-o", TRACE, option, "--", "./unmarked_framed"),
                COMMAND("perf", "record", "-q", "-N", "-g", "-F", hertz, "-o", "bench.perf", "--",
                        "./unmarked_framed"),
                "\"samples\":");
    unlink("bench.perf");
    unlink("bench.perf.old");
    return result;
}

comparison compare_memory(void) {
    /* Given a display, heaptrack would open its window at the end, and wait for it. */
    comparison result = compare(
        COMMAND("./unmarked", "allocate"),
        COMMAND(TICKLINE, "run", "-q", "-o", TRACE, "--memory", "--", "./unmarked", "allocate"),
        COMMAND("env", "-u", "DISPLAY", "-u", "WAYLAND_DISPLAY", "heaptrack", "-o", "bench.heap",
                "./unmarked", "allocate"),
        "\"memory_events\":");
    unlink("bench.heap.zst");
    unlink("bench.heap.gz");
    return result;
}
