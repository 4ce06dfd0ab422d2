/* The two error rates of `tickline diff --fail-above 10%`, on real recordings of engine.c that are
 * made beside a changing load. docs/diff.md has the method. */
#include "engine.h"
#include "process.h"
#include "rows.h"

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Builds: one for each zone that is slower, one in which all are, and the plain one. */
enum { ALL_SLOWER = ENGINE_ZONES, PLAIN, BUILDS };
enum { RECORDING_S = 65, MOST_RUNS = 5, MOST_HOGS = 256, HOG_BYTES = 64 << 20 };
enum { PLAIN_TRIALS = 200, SLOWER_TRIALS = 20, PATH_SIZE = 40 };

static const int run_counts[] = {1, 3, MOST_RUNS};
static int recorded[BUILDS];

static _Noreturn void fail(const char *what) {
    perror(what);
    exit(2);
}

/* In turns of up to a second, it computes, streams through memory, or sleeps. */
static _Noreturn void hog(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    srand48(getpid());
    volatile unsigned char *memory = malloc(HOG_BYTES);
    for (size_t at = 0; memory;) {
        long phase = lrand48() % 4;
        for (double end_s = now_s() + drand48(); now_s() < end_s;) {
            if (phase == 0)
                nanosleep(&(struct timespec){0, 10000000}, NULL);
            for (int i = 0; phase == 1 && i < 10000; i++, at = (at + 64) % HOG_BYTES)
                memory[at] = (unsigned char)i;
            for (int i = 0; phase > 1 && i < 10000; i++)
                memory[i % 4096] = (unsigned char)(i * i);
        }
    }
    _exit(1);
}

static char *path_of(char path[PATH_SIZE], int build, int run) {
    (void)snprintf(path, PATH_SIZE, "diff-%d-%d.tick", build, run);
    return path;
}

static void record(int build) {
    char path[PATH_SIZE];
    RUN(TICKLINE, "run", "-o", path_of(path, build, recorded[build]++), "--", "./engine",
        build < ENGINE_ZONES  ? engine_zones[build]
        : build == ALL_SLOWER ? "all"
                              : "none");
}

static void record_under_load(void) {
    pid_t hogs[MOST_HOGS];
    long count = 2 * sysconf(_SC_NPROCESSORS_ONLN);
    count = count > MOST_HOGS ? MOST_HOGS : count;
    (void)fflush(stdout);
    for (long i = 0; i < count; i++) {
        if ((hogs[i] = fork()) < 0)
            fail("fork");
        if (!hogs[i])
            hog();
    }
    for (double end_s = now_s() + RECORDING_S; now_s() < end_s || recorded[0] < MOST_RUNS;) {
        for (int build = 0; build < PLAIN; build++) {
            record(build);
            if (build % 2)
                record(PLAIN);
        }
    }
    for (long i = 0; i < count; i++) {
        kill(hogs[i], SIGKILL);
        waitpid(hogs[i], NULL, 0);
    }
}

typedef struct {
    int gate, bare; /* how often it failed; how often the medians alone were 10% apart */
} tally;

/* Draws different recordings of a build, from any time of the session. */
static void draw(char paths[][PATH_SIZE], int count, int build) {
    for (int run = 0, left = recorded[build]; count; run++, left--)
        if (lrand48() % left < count)
            path_of(paths[--count], build, run);
}

/* With one zone slower, only that zone's failure counts. */
static void add_rows(tally *sum, const char *csv, int build) {
    bool gate = false, bare = false;
    for (const char *line = csv; (line = strchr(line, '\n')) && *++line;) {
        char name[32], verdict[16];
        int end = 0;
        if (sscanf(line, "%31[^,],zone,%15[^,],%n", name, verdict, &end) != 2 ||
            (build < ENGINE_ZONES && strcmp(name, engine_zones[build]) != 0))
            continue;
        gate |= strcmp(verdict, "slower") == 0;
        bare |= strtod(line + end, NULL) > 10;
    }
    sum->gate += gate;
    sum->bare += bare;
}

static void compare(tally *sum, int runs, int build) {
    char paths[2 * MOST_RUNS][PATH_SIZE], csv[8192];
    draw(paths, build == PLAIN ? 2 * runs : runs, PLAIN);
    if (build != PLAIN)
        draw(paths + runs, runs, build);
    /* Recordings of one build are split by time, as when one side is run after the other. */
    int turn = build == PLAIN && lrand48() % 2 ? runs : 0;
    const char *command[8 + 2 * MOST_RUNS] = {TICKLINE, "diff", "--fail-above=10%", "--csv"};
    for (int i = 0, words = 4; i < 2 * runs; i++) {
        if (i == runs)
            command[words++] = "--new";
        command[words++] = paths[(i + turn) % (2 * runs)];
    }
    int output = memfd_create("output", MFD_CLOEXEC), status = 0;
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (waitpid(start_command(command, STDIN_FILENO, output, nowhere), &status, 0) < 0 ||
        !WIFEXITED(status) || WEXITSTATUS(status) > 1)
        fail("bench: tickline diff");
    ssize_t size = pread(output, csv, sizeof csv - 1, 0);
    csv[size > 0 ? size : 0] = '\0';
    close(output);
    close(nowhere);
    add_rows(sum, csv, build);
}

static void rate_row(int runs, int build) {
    int trials = build == PLAIN ? PLAIN_TRIALS : SLOWER_TRIALS;
    tally sum = {0};
    for (int trial = 0; trial < trials; trial++)
        compare(&sum, runs, build);
    double gate = 100.0 * sum.gate / trials, bare = 100.0 * sum.bare / trials;
    char name[64];
    if (build == PLAIN) {
        row("one build on both sides, yet failed (%)", 1, gate, runs == 1 ? NONE : 10, bare);
        return;
    }
    (void)snprintf(name, sizeof name, "%s 30%% slower, yet passed (%%)",
                   build == ALL_SLOWER ? "every zone" : engine_zones[build]);
    row(name, 1, 100 - gate, build == ALL_SLOWER ? 10 : NONE, 100 - bare);
}

void bench_diff(void) {
    record_under_load();
    heading_beside("diff --fail-above 10%, on a busy machine", "");
    row("recordings of the plain build", 0, recorded[PLAIN], NONE, NONE);
    row("recordings of each slower one", 0, recorded[0], NONE, NONE);
    for (size_t i = 0; i < sizeof run_counts / sizeof *run_counts; i++) {
        char title[64];
        (void)snprintf(title, sizeof title, "diff, runs a side: %d", run_counts[i]);
        heading_beside(title, "medians");
        for (int build = PLAIN; build >= 0; build--)
            rate_row(run_counts[i], build);
    }
    char path[PATH_SIZE];
    for (int build = 0; build < BUILDS; build++)
        while (recorded[build])
            unlink(path_of(path, build, --recorded[build]));
}
