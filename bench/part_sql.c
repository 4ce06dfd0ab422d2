/* tickline sql: narrow windows of a billion zones, and whole scans of fewer. */
#include "events.h"
#include "process.h"
#include "rows.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TRACE "bench.tick"

enum { PLACES = 9, REPEATS = 3, MOST_MIB = 512 };

static double record(const char *zones) {
    return strtod(RUN(TICKLINE, "run", "-q", "-o", TRACE, "--", "./workload", zones, "8").output,
                  NULL);
}

static cost ask(const char *query) {
    return RUN(TICKLINE, "sql", TRACE, query, "--json");
}

/* `format` takes the window's two ends. Each starts at a zone, since none may be running at a
 * moment picked blindly. The whole command is timed. */
static void windows(const char *name, const char *format, double length_ns) {
    double times[PLACES], counts[PLACES], slowest_ms = 0, peak_mib = 0;
    for (int place = 0; place < PLACES; place++) {
        char query[512];
        (void)snprintf(query, sizeof query,
                       "SELECT start_ns AS n FROM zones WHERE start_ns >= %.0f LIMIT 1",
                       length_ns * place / PLACES);
        double from_ns = figure_after(ask(query).output, "\"n\":"), repeats[REPEATS];
        (void)snprintf(query, sizeof query, format, from_ns, from_ns + 1e6);
        for (int i = 0; i < REPEATS; i++) {
            cost run = ask(query);
            repeats[i] = run.wall_s * 1e3;
            counts[place] = figure_after(run.output, "\"n\":");
            peak_mib = run.peak_mib > peak_mib ? run.peak_mib : peak_mib;
        }
        times[place] = median(repeats, REPEATS);
        slowest_ms = times[place] > slowest_ms ? times[place] : slowest_ms;
    }
    row(name, 0, median(times, PLACES), NONE, NONE);
    row("  the slowest of 9 places", 0, slowest_ms, 100, NONE);
    row("  zones in a window", 0, median(counts, PLACES), NONE, NONE);
    row("  peak memory (MiB)", 0, peak_mib, MOST_MIB, NONE);
}

static void scan(const char *name, const char *query, double zones) {
    cost run = ask(query);
    row(name, 0, run.wall_s * 1e9 / zones, NONE, NONE);
    row("  peak memory (MiB)", 0, run.peak_mib, MOST_MIB, NONE);
}

void bench_sql(void) {
    const char *fewer = getenv("TICKLINE_BENCH_ZONES"); /* for a quick look */
    char title[96];
    (void)snprintf(title, sizeof title, "SQL, on %.0f million zones over 8 threads",
                   record(fewer ? fewer : "1000000000") / 1e6);
    double length_ns = figure_after(ask("SELECT max(end_ns) AS n FROM frames").output, "\"n\":");
    heading_beside(title, "");
    windows("a 1 ms window, counted (ms)",
            "SELECT count(*) AS n FROM zones WHERE start_ns >= %.0f AND start_ns < %.0f",
            length_ns);
    windows("the same with text and threads, by name (ms)",
            "SELECT sum(count(*)) OVER () AS n, z.name, t.name, max(text), sum(self_ns)"
            " FROM zones z JOIN threads t ON t.id = z.thread_id"
            " WHERE start_ns >= %.0f AND start_ns < %.0f GROUP BY 2, 3",
            length_ns);

    double zones = record("10000000");
    heading_beside("SQL, on all of 10 million zones", "");
    scan("a sum (ns a zone)", "SELECT sum(self_ns) FROM zones", zones);
    scan("GROUP BY name (ns a zone)", "SELECT name, sum(self_ns) FROM zones GROUP BY name", zones);
    scan("joined with threads (ns a zone)",
         "SELECT max(t.name), sum(self_ns) FROM zones JOIN threads t ON t.id = thread_id", zones);
    scan("joined with frames by time (ns a zone)",
         "SELECT sum(self_ns) FROM frames f JOIN zones z"
         " ON z.start_ns >= f.start_ns AND z.start_ns < f.end_ns",
         zones);
    (void)unlink(TRACE);
}
