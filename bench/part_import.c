/* Importing Chrome's JSON: the time against Python's json.load, and the memory for a huge file. */
#include "process.h"
#include "rows.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define INPUT "import.json"
#define OUTPUT "import.tick"

enum { THREADS = 16, DEEPEST = 6, ROUNDS = 5 };

typedef struct {
    FILE *file;
    uint64_t random, zones, ids;
    uint64_t now_ns[THREADS];
} maker;

static uint64_t below(maker *self, uint64_t limit) {
    self->random = self->random * 6364136223846793005 + 1442695040888963407;
    return (self->random >> 24) % limit;
}

static maker start_file(void) {
    maker self = {fopen(INPUT, "we"), .random = 1};
    if (!self.file) {
        perror(INPUT);
        exit(2);
    }
    (void)fputs("{\"traceEvents\":[\n", self.file);
    return self;
}

static void end_file(maker *self) {
    (void)fputs("{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":4242,\"args\":{\"name\":\"b\"}}]}",
                self->file);
    if (ferror(self->file) || fclose(self->file) != 0) {
        perror(INPUT);
        exit(2);
    }
}

/* Leaves the object open. Times count from 1970, as PyTorch's do. */
static void open_event(maker *self, char phase, uint64_t tid, uint64_t time_ns, const char *name,
                       uint64_t number) {
    (void)fprintf(self->file,
                  "{\"ph\":\"%c\",\"cat\":\"cpu_op\",\"name\":\"%s%llu\",\"pid\":4242,\"tid\":%llu,"
                  "\"ts\":%llu.%03u",
                  phase, name, (unsigned long long)number, 5000 + (unsigned long long)tid,
                  1700000000000000 + (unsigned long long)time_ns / 1000,
                  (unsigned)(time_ns % 1000));
}

static void add_duration(maker *self, uint64_t ns) {
    (void)fprintf(self->file, ",\"dur\":%llu.%03u", (unsigned long long)(ns / 1000),
                  (unsigned)(ns % 1000));
}

static void close_event(maker *self) {
    uint64_t choice = below(self, 4);
    if (choice == 0)
        (void)fprintf(self->file, ",\"args\":{\"detail\":\"/src/engine/render/pass_%u.cpp\"}",
                      (unsigned)below(self, 500));
    if (choice == 1)
        (void)fprintf(self->file, ",\"args\":{\"External id\":%llu,\"bytes\":%u}",
                      (unsigned long long)self->zones, (unsigned)below(self, 1 << 20));
    (void)fputs("},\n", self->file);
}

static void add_with_id(maker *self, char phase, uint64_t tid, uint64_t time_ns, uint64_t id) {
    open_event(self, phase, tid, time_ns, "request ", 0);
    (void)fprintf(self->file, ",\"id\":\"0x%llx\"%s},\n", (unsigned long long)id,
                  phase == 'f' ? ",\"bp\":\"e\"" : "");
}

static void add_other(maker *self, uint64_t thread) {
    uint64_t now_ns = self->now_ns[thread], choice = below(self, 50);
    if (choice == 0) {
        open_event(self, 'C', thread, now_ns, "queue ", thread);
        (void)fprintf(self->file, ",\"args\":{\"length\":%u}},\n", (unsigned)below(self, 100));
    } else if (choice == 1) {
        open_event(self, 'i', thread, now_ns, "mark ", below(self, 8));
        close_event(self);
    } else if (choice < 4) {
        add_with_id(self, choice == 2 ? 's' : 'b', thread, now_ns, ++self->ids);
        add_with_id(self, choice == 2 ? 'f' : 'e', below(self, THREADS), now_ns + 9000, self->ids);
    }
}

/* One thread in four writes begins and ends, and the others write each zone when it ends. */
static void add_tree(maker *self, uint64_t thread, unsigned depth) {
    uint64_t *now_ns = &self->now_ns[thread], start_ns = *now_ns += below(self, 2000);
    uint64_t name = below(self, 2000);
    bool is_paired = thread % 4 == 0;
    self->zones++;
    if (is_paired) {
        open_event(self, 'B', thread, start_ns, "engine::Scheduler::run_", name);
        close_event(self);
    }
    add_other(self, thread);
    for (uint64_t children = depth < DEEPEST ? below(self, 4) : 0; children; children--)
        add_tree(self, thread, depth + 1);
    *now_ns += below(self, 20000);
    open_event(self, is_paired ? 'E' : 'X', thread, is_paired ? *now_ns : start_ns,
               "engine::Scheduler::run_", name);
    if (is_paired) {
        (void)fputs("},\n", self->file);
    } else {
        add_duration(self, *now_ns - start_ns);
        close_event(self);
    }
}

/* Threads hand in their buffers in any order. Returns how many zones there are. */
static uint64_t make_usual(long bytes) {
    maker self = start_file();
    while (ftell(self.file) < bytes)
        for (uint64_t thread = below(&self, THREADS), trees = 20; trees; trees--)
            add_tree(&self, thread, 0);
    end_file(&self);
    return self.zones;
}

/* Times in no order at all, and millions of names, threads and ids. */
static uint64_t make_hard(long bytes) {
    enum { MANY = 3000000 };
    maker self = start_file();
    while (ftell(self.file) < bytes) {
        for (int i = 0; i < 1000; i++, self.zones += 3) {
            uint64_t time_ns = below(&self, 1000000000000), thread = THREADS + self.ids % MANY;
            for (int more = 0; more < 2; more++) {
                open_event(&self, 'X', below(&self, THREADS), below(&self, 1000000000000), "load ",
                           below(&self, MANY));
                add_duration(&self, below(&self, 100000));
                close_event(&self);
            }
            open_event(&self, 'E', thread, time_ns + 1 + below(&self, 1000), "task ", 0);
            close_event(&self);
            open_event(&self, 'B', thread, time_ns, "task ", 0);
            close_event(&self);
            add_with_id(&self, 'e', below(&self, THREADS), time_ns + 50000, ++self.ids);
            add_with_id(&self, 'b', below(&self, THREADS), time_ns, self.ids);
        }
    }
    end_file(&self);
    return self.zones;
}

/* A figure counts only if every zone arrived. */
static cost import(uint64_t zones) {
    (void)unlink(OUTPUT);
    cost spent = RUN(TICKLINE, "import", INPUT, "-o", OUTPUT, "--csv");
    if (figure_after(spent.output, "\nzones,") != (double)zones) {
        (void)fprintf(stderr, "bench: the file has %llu zones, but the import says\n%s",
                      (unsigned long long)zones, spent.output);
        exit(2);
    }
    return spent;
}

static int compare(const void *left, const void *right) {
    const double *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

static double median(double values[ROUNDS]) {
    qsort(values, ROUNDS, sizeof *values, compare);
    return values[ROUNDS / 2];
}

void bench_import(void) {
    /* Python is timed for the load alone, without its start and without freeing the result. */
    static const char load[] = "import json, os, time\n"
                               "start = time.perf_counter()\n"
                               "kept = json.load(open('" INPUT "'))\n"
                               "print('seconds', time.perf_counter() - start, flush=True)\n"
                               "os._exit(0)\n";
    heading_beside("Importing Chrome's JSON", "json.load");
    uint64_t zones = make_usual(150000000);
    double megabytes = file_size(INPUT) / 1e6, ratios[ROUNDS], ours[ROUNDS], theirs[ROUNDS];
    cost imported, loaded;
    for (int round = 0; round < ROUNDS; round++) {
        imported = import(zones);
        loaded = RUN("python3", "-c", load);
        ours[round] = imported.wall_s;
        theirs[round] = figure_after(loaded.output, "seconds");
        ratios[round] = ours[round] / theirs[round];
    }
    row("150 MB, time over json.load's", 3, median(ratios), 0.333, NONE);
    row("150 MB, MB a second", 0, megabytes / median(ours), NONE, megabytes / median(theirs));
    row("150 MB, peak MiB", 0, imported.peak_mib, 512, loaded.peak_mib);

    zones = make_hard(2000000000);
    imported = import(zones);
    row("2 GB unsorted, millions of names and threads, MiB", 0, imported.peak_mib, 512, NONE);
    row("2 GB, MB a second", 0, file_size(INPUT) / 1e6 / imported.wall_s, NONE, NONE);
    (void)unlink(INPUT);
    (void)unlink(OUTPUT);
}
