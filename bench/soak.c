#include "soak.h"

#include "events.h"
#include "process.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TRACE "bench.tick"

enum { MEMORY, DESCRIPTORS, THREADS, MAPPINGS, ZONES, TIME, FIGURES };

static void require(int condition, const char *what) {
    if (!condition) {
        (void)fprintf(stderr, "bench: the soak failed to %s\n", what);
        exit(2);
    }
}

/* Its own memory, and all that its arena has, whether or not it maps that. */
static void sample(pid_t id, double figures[FIGURES][SOAK_CYCLES], int cycle) {
    char path[300], text[512];
    double kib = 0;
    figures[DESCRIPTORS][cycle] = figures[MAPPINGS][cycle] = 0;
    (void)snprintf(path, sizeof path, "/proc/%d/fd", id);
    DIR *folder = opendir(path);
    require(folder != NULL, "look into the program");
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        ssize_t size = readlinkat(dirfd(folder), entry->d_name, text, sizeof text - 1);
        text[size > 0 ? size : 0] = '\0';
        figures[DESCRIPTORS][cycle] += size > 0;
        if (strstr(text, "memfd:") && fstatat(dirfd(folder), entry->d_name, &status, 0) == 0)
            kib += (double)status.st_blocks / 2;
    }
    (void)closedir(folder);
    for (int is_status = 0; is_status < 2; is_status++) {
        (void)snprintf(path, sizeof path, "/proc/%d/%s", id, is_status ? "status" : "maps");
        FILE *file = fopen(path, "re");
        require(file != NULL, "look into the program");
        while (fgets(text, sizeof text, file)) {
            figures[MAPPINGS][cycle] += !is_status;
            kib += strncmp(text, "RssAnon:", 8) == 0 ? strtod(text + 8, NULL) : 0;
            if (strncmp(text, "Threads:", 8) == 0)
                figures[THREADS][cycle] = strtod(text + 8, NULL);
        }
        (void)fclose(file);
    }
    figures[MEMORY][cycle] = kib / 1024;
}

static double early(double *values) {
    return median(values + SOAK_CYCLES / 10, SOAK_CYCLES / 10);
}

static double late(double *values) {
    return median(values + SOAK_CYCLES - SOAK_CYCLES / 10, SOAK_CYCLES / 10);
}

static void name_target(char *target, size_t size, soak_kind kind, pid_t id) {
    (void)snprintf(target, size, "%d", id);
    if (kind != SOAK_REMOTE)
        return;
    cost row = RUN("sh", "-c", "\"$0\" ps --json | grep -F '{\"pid\":'$1,", TICKLINE, target);
    (void)snprintf(target, size, "127.0.0.1:%.0f", figure_after(row.output, "\"port\":"));
}

soak_result soak_run(soak_kind kind) {
    static const char *const settings[] = {"TICKLINE_RING=16M", "TICKLINE_RING=0",
                                           "TICKLINE_LISTEN=127.0.0.1:0"};
    static double figures[FIGURES][SOAK_CYCLES];
    int to[2], from[2];
    char byte, target[32];
    require(pipe2(to, O_CLOEXEC) == 0 && pipe2(from, O_CLOEXEC) == 0, "make pipes");
    pid_t id = start_command(COMMAND(settings[kind], "./loaded"), to[0], from[1], STDERR_FILENO);
    close(to[0]);
    close(from[1]);
    require(read(from[0], &byte, 1) == 1, "start the program");
    name_target(target, sizeof target, kind, id);

    soak_result result = {0};
    for (int cycle = 0; cycle < SOAK_CYCLES; cycle++) {
        double start_s = now_s();
        if (kind != SOAK_SNAPSHOTS)
            (void)RUN(TICKLINE, "attach", target, "-o", TRACE, "--seconds", "0.05");
        else if (cycle % 2)
            (void)RUN(TICKLINE, "snapshot", target, "-o", TRACE);
        else
            require(write(to[1], "s", 1) == 1 && read(from[0], &byte, 1) == 1, "get a snapshot");
        figures[TIME][cycle] = (now_s() - start_s) * 1e3;
        cost info = RUN(TICKLINE, "info", TRACE, "--json");
        figures[ZONES][cycle] = figure_after(info.output, "\"zones\":");
        result.lost_events += figure_after(info.output, "\"lost_events\":");
        result.bad_files += figures[ZONES][cycle] < 1 ||
                            !strstr(info.output, "\"complete\":true") ||
                            !strstr(info.output, "\"problems\":{}");
        sample(id, figures, cycle);
    }
    int status;
    close(to[1]);
    require(waitpid(id, &status, 0) == id && status == 0, "end the program");
    close(from[0]);
    result.early_mib = early(figures[MEMORY]);
    result.late_mib = late(figures[MEMORY]);
    result.more_descriptors = late(figures[DESCRIPTORS]) - early(figures[DESCRIPTORS]);
    result.more_threads = late(figures[THREADS]) - early(figures[THREADS]);
    /* From the middle: a table doubles, and may move, for some 60 snapshots while a ring fills. */
    result.more_mappings =
        late(figures[MAPPINGS]) - median(figures[MAPPINGS] + SOAK_CYCLES / 2, SOAK_CYCLES / 10);
    result.zones = median(figures[ZONES], SOAK_CYCLES);
    result.cycle_ms = median(figures[TIME], SOAK_CYCLES);
    return result;
}
