/* tickline memory, on traces whose every block is known. */
#include "support_writer.h"

#define MS TL_MILLISECOND
#define ALLOC(track, time, pool, line, address, size)                                              \
    PUT(track, time, ALLOC, site_at(pool, line), .value = (address), .extra = (size))
#define FREE(track, time, pool, line, address)                                                     \
    PUT(track, time, FREE, site_at(pool, line), .value = (address))
#define assert_memory(keys, expected, ...)                                                         \
    assert_string_equal(rows_of(REPORT("memory", TRACE, __VA_ARGS__), keys), expected)
#define TOTALS "allocations,frees,peak_bytes,live_bytes"

static tl_track *one, *two;

static void start_two_threads(void) {
    trace_start();
    one = trace_thread(10, "main");
    two = trace_thread(11, "worker");
}

static void put_realloc(tl_track *track, uint64_t from_ns, uint64_t to_ns, uint64_t old,
                        uint64_t new, uint64_t size) {
    PUT(track, from_ns, REALLOC_BEGIN, site_at("", 30), .value = old);
    PUT(track, to_ns, REALLOC_END, site_at("", 30), .value = new, .extra = size);
}

/* The default pool holds 1000, 3000, 2000, 2500 and 500 bytes from 1, 2, 3, 4 and 5 ms. */
static void write_known_trace(void) {
    start_two_threads();
    put_begin(one, 0, site_at("load", 1));
    ALLOC(one, 1 * MS, "", 2, 0x100, 1000);
    put_end(one, 1 * MS);
    put_begin(one, 2 * MS, site_at("draw", 5));
    ALLOC(one, 2 * MS, "", 6, 0x200, 2000);
    ALLOC(one, 2 * MS, "gpu", 7, 0x100, 64);
    ALLOC(one, 4 * MS, "", 8, 0x300, 500);
    ALLOC(one, 4 * MS, "", 9, 0, 9999);
    put_end(one, 4 * MS);
    FREE(two, 3 * MS, "", 20, 0x100);
    FREE(two, 5 * MS, "", 20, 0x200);
    FREE(two, 5 * MS, "", 20, 0);
    trace_finish(6 * MS);
}

static void usage_by_pool_zone_and_site(void **state) {
    (void)state;
    write_known_trace();
    assert_clean();
    assert_string_equal(
        RUN(TICKLINE, "memory", TRACE)->output,
        "pool       allocations  frees  allocated     peak     peak at   live  blocks\n"
        "(default)            3      2    3.4 KiB  2.9 KiB  0.002000 s  500 B       1\n"
        "gpu                  1      0       64 B     64 B  0.002000 s   64 B       1\n");
    assert_memory("pool,zone,line,peak_bytes,at_pool_peak_bytes,live_bytes",
                  ",draw,5,2500,2000,500 ,load,1,1000,1000,0 gpu,draw,5,64,64,64 ", "--json",
                  "--by", "zone");
    assert_memory("line,allocated_bytes", "6,2000 2,1000 8,500 ", "--json", "--by", "site",
                  "--name", "");
    assert_memory(TOTALS ",peak_time_ns", "1,0,2500,2500,4000000 0,0,64,64,3500000 ", "--json",
                  "--from", "3.5ms", "--to", "5ms");
    assert_memory(TOTALS, "0,0,500,500 0,0,64,64 ", "--json", "--from", "5.5ms");
}

static void live_blocks_leaks_and_steps(void **state) {
    (void)state;
    write_known_trace();
    assert_memory("pool,live_bytes,live_blocks", ",3000,2 gpu,64,1 ", "--json", "--at", "2ms");
    assert_memory("zone,live_bytes", "load,1000 ", "--json", "--at", "1999999ns", "--by", "zone");
    assert_memory("pool,zone,file,line,live_bytes,oldest_time_ns",
                  ",draw,src/game.c,8,500,4000000 gpu,draw,src/game.c,7,64,2000000 ", "--json",
                  "--leaks");
    assert_memory("line", "8 ", "--json", "--leaks", "--from", "3ms");
    assert_memory("address,size_bytes,alloc_ns,free_ns,state,thread",
                  "0x100,1000,1000000,3000000,freed,main 0x200,2000,2000000,5000000,freed,main "
                  "0x300,500,4000000,null,live,main ",
                  "--json", "--by", "block", "--name", "");
    assert_memory("time_ns," TOTALS, "0,1,0,1000,1000 2000000,1,1,3000,2000 4000000,1,1,2500,500 ",
                  "--json", "--step", "2ms", "--name", "");
    assert_memory("time_ns,duration_ns,pool,live_bytes",
                  "4500000,20000,,2500 4500000,20000,gpu,64 ", "--json", "--over-time", "--from",
                  "4.5ms", "--to", "5ms");
    assert_contains(RUN(TICKLINE, "memory", TRACE, "--leaks", "--to", "1ms")->errors, "no leaks");
    assert_contains(RUN(TICKLINE, "memory", TRACE, "--at", "1ns")->errors,
                    "no blocks live at that time");
}

static void realloc_and_discard(void **state) {
    (void)state;
    start_two_threads();
    put_realloc(one, 1, 2, 0, 0x100, 10);
    put_realloc(one, 3, 4, 0x100, 0x100, 20); /* in place */
    put_realloc(one, 5, 6, 0x100, 0, 999);    /* fails */
    put_realloc(one, 7, 10, 0x100, 0x200, 30);
    ALLOC(two, 8, "", 1, 0x100, 25); /* given the old block during that call */
    put_realloc(one, 11, 12, 0x200, 0, 0);
    ALLOC(one, 13, "frame", 2, 0x100, 7);
    ALLOC(one, 14, "frame", 2, 0x200, 7);
    PUT(one, 15, DISCARD, site_at("frame", 3), .value = 0);
    ALLOC(one, 16, "frame", 2, 0x100, 1);
    trace_finish(20);
    assert_clean();
    assert_memory(TOTALS, "4,3,55,25 3,2,14,1 ", "--json");
    assert_memory("live_bytes", "20 ", "--json", "--at", "6ns");
    assert_memory("live_bytes", "25 ", "--json", "--at", "9ns");
}

static void a_late_free_is_put_in_its_place(void **state) {
    (void)state;
    start_two_threads();
    ALLOC(one, 1 * MS, "", 1, 0x100, 1000);
    ALLOC(two, 2 * MS, "", 2, 0x100, 600);
    FREE(two, 3 * MS, "", 3, 0x100);
    ALLOC(two, 4 * MS, "", 2, 0x100, 700);
    FREE(one, 900 * MS, "", 4, 0x100);
    ALLOC(one, 950 * MS, "", 1, 0x200, 1); /* and one that is freed in the same nanosecond */
    FREE(two, 950 * MS, "", 3, 0x200);
    trace_finish(5000 * MS);
    assert_clean();
    assert_memory(TOTALS, "4,3,1000,700 ", "--json");
    assert_string_equal(RUN(TICKLINE, "memory", TRACE)->errors, "");
}

static void mistakes_have_their_places(void **state) {
    (void)state;
    start_two_threads();
    FREE(one, 1 * MS, "", 1, 0x100);
    ALLOC(two, 2 * MS, "", 2, 0x100, 10);
    FREE(two, 3 * MS, "other pool", 3, 0x100);
    ALLOC(two, 4 * MS, "", 4, 0x100, 20);
    FREE(two, 5 * MS, "", 5, 0x100);
    ALLOC(one, 10 * MS, "", 6, 0x200, 1);
    ALLOC(two, 11 * MS, "", 7, 0x200, 2);
    FREE(one, 1500 * MS, "", 8, 0x200); /* too late to be the first block's */
    put_realloc(one, 1600 * MS, 1601 * MS, 0x900, 0x300, 5);
    PUT(one, 4000 * MS, LOSS, site_at("", 0), .value = 1, .extra = TL_LOSS_NESTED);
    trace_finish(5000 * MS);
    assert_string_equal(problem_places(), "unknown_free,1,1 unknown_free,3,1 unknown_free,30,1 "
                                          "double_alloc,4,1 double_alloc,7,1 ");
    assert_memory(TOTALS, "5,4,20,5 ", "--json");
    assert_contains(RUN(TICKLINE, "memory", TRACE)->errors, "5 events do not pair up");
    assert_contains(RUN(TICKLINE, "info", TRACE)->output, "double_alloc: 2 (");
}

static void gaps_make_no_mistakes_and_no_leaks(void **state) {
    (void)state;
    start_two_threads();
    ALLOC(one, 1, "", 1, 0x100, 10);
    ALLOC(one, 2, "", 2, 0x200, 20);
    put_switch(3, "", false);
    put_switch(4, "", true);
    ALLOC(one, 5, "", 3, 0x100, 30);
    FREE(two, 6, "", 4, 0x100);
    FREE(two, 7, "", 5, 0x300);
    ALLOC(one, 8, "", 6, 0x300, 40);
    trace_finish(10);
    assert_clean();
    assert_memory("line,live_bytes,unsure_bytes", "6,40,0 2,0,20 ", "--json", "--leaks");
    assert_contains(RUN(TICKLINE, "memory", TRACE)->errors, "the trace has gaps");
}

static void processes_do_not_share_addresses(void **state) {
    (void)state;
    start_two_threads();
    ALLOC(one, 1, "", 1, UINT64_MAX, 10);
    (void)tl_writer_add_process(&trace_writer, 20, tl_text_of("tool"));
    ALLOC(trace_thread(20, "main"), 2, "", 1, UINT64_MAX, 5);
    trace_finish(10);
    assert_clean();
    assert_memory("pid,live_bytes", "10,10 20,5 ", "--json");
    assert_contains(RUN(TICKLINE, "memory", TRACE)->output, " pid ");
}

enum { THREADS = 5, ADDRESSES = 12, ZONES = 3, STEPS = 3000 };

typedef struct {
    uint64_t allocations, frees, live, peak, peak_ns, at_pool_peak;
} figures;

/* An allocator whose threads may be slow to report a free. Until they do, or the address is given
 * out again, the block counts as live. */
typedef struct {
    struct {
        uint64_t size;
        size_t zone;
        bool taken, counted;
    } blocks[ADDRESSES];
    uint64_t owed[THREADS]; /* 1 + the address that the thread has yet to report */
    figures pool, zones[ZONES];
} heap;

static void count_change(heap *self, size_t address, bool allocated, uint64_t now_ns) {
    if (self->blocks[address].counted == allocated)
        return;
    self->blocks[address].counted = allocated;
    figures *both[] = {&self->zones[self->blocks[address].zone], &self->pool};
    for (size_t i = 0; i < 2; i++) {
        figures *sum = both[i];
        ++*(allocated ? &sum->allocations : &sum->frees);
        sum->live += allocated ? self->blocks[address].size : 0 - self->blocks[address].size;
        if (sum->live <= sum->peak)
            continue;
        sum->peak = sum->live;
        sum->peak_ns = now_ns;
        for (size_t zone = 0; sum == &self->pool && zone < ZONES; zone++)
            self->zones[zone].at_pool_peak = self->zones[zone].live;
    }
}

static bool is_owed(const heap *self, size_t address) {
    for (size_t thread = 0; thread < THREADS; thread++)
        if (self->owed[thread] == address + 1)
            return true;
    return false;
}

static void plan_heap(heap *self, tl_buffer *plan) {
    static const char *const zones[] = {"a", "b", "c"};
    size_t owner[ADDRESSES] = {0};
    for (uint64_t step = 0; step < STEPS + THREADS; step++) {
        size_t thread = step < STEPS ? random_below(THREADS) : step - STEPS;
        size_t address = self->owed[thread] ? self->owed[thread] - 1 : random_below(ADDRESSES);
        tl_record record = {TL_RECORD_FREE, .time_ns = 10 * (step + 1),
                            .value = 16 * (address + 1)};
        const char *zone = NULL;
        if (self->owed[thread]) {
            self->owed[thread] = 0;
            if (!self->blocks[address].taken)
                count_change(self, address, false, record.time_ns);
        } else if (step < STEPS && !self->blocks[address].taken) {
            count_change(self, address, false, record.time_ns);
            self->blocks[address].size = record.extra = 1 + random_below(1000);
            zone = zones[self->blocks[address].zone = random_below(ZONES)];
            self->blocks[address].taken = true;
            owner[address] = thread;
            record.kind = TL_RECORD_ALLOC;
            count_change(self, address, true, record.time_ns);
        } else if (step >= STEPS || (is_owed(self, address) && owner[address] != thread)) {
            continue; /* nothing could tell that free from the late one */
        } else {
            self->blocks[address].taken = false;
            if (!is_owed(self, address) && random_below(2)) {
                self->owed[thread] = address + 1;
                continue;
            }
            count_change(self, address, false, record.time_ns);
        }
        plan_record(plan, (planned_record){thread, zone, "", 1, record});
    }
}

static const char *describe(const figures *sum, uint64_t at_pool_peak) {
    return format("%d,%d,%d,%d,%d,%d ", (int)sum->allocations, (int)sum->frees, (int)sum->peak,
                  (int)sum->live, (int)sum->peak_ns, (int)at_pool_peak);
}

static void random_heaps_match_a_model(void **state) {
    (void)state;
    for (int round = 0; round < 20; round++) {
        heap model = {0};
        tl_buffer plan = tl_buffer_make(&tl_heap);
        plan_heap(&model, &plan);
        write_plan(&plan, THREADS);
        assert_clean();
        const char *keys = TOTALS ",peak_time_ns,at_pool_peak_bytes", *zones = "";
        assert_memory(keys, describe(&model.pool, model.pool.peak), "--json");
        for (size_t zone = 0; zone < ZONES; zone++)
            zones =
                format("%s%s", zones, describe(&model.zones[zone], model.zones[zone].at_pool_peak));
        assert_memory(keys, zones, "--json", "--by", "zone", "--sort", "zone");
        assert_memory("peak_bytes", format("%d ", (int)model.pool.peak), "--json", "--over-time",
                      "--sort", "peak", "--limit", "1");
    }
}

static void a_program_with_a_known_heap(void **state) {
    (void)state;
    const char *line = assert_exit(RECORD(subject, "heap"), 0)->output;
    assert_clean();
    assert_memory("pool," TOTALS, ",103,102,8000,3000 frame,200,200,64,0 ", "--json");
    assert_memory("zone,at_pool_peak_bytes", "draw,4000 grow,3000 load,1000 ", "--json", "--by",
                  "zone", "--name", "");
    assert_memory("zone,line,live_bytes", format("grow,%s,3000 ", line), "--json", "--leaks");
}

static void recording_goes_on_after_mistakes(void **state) {
    (void)state;
    const char *places = assert_exit(RECORD(subject, "memory-mistakes"), 0)->output;
    assert_string_equal(problem_places(), places);
    assert_int_equal(count_of(STATS(), "unit"), 1);
}

static void racing_reallocs_add_up(void **state) {
    (void)state;
    assert_exit(RECORD(subject, "racing-reallocs"), 0);
    assert_clean();
    assert_memory("allocations,frees,live_bytes", "80004,80000,8000 ", "--json");
    assert_in_range(number(json_array_get(REPORT("memory", TRACE, "--json"), 0), "peak_bytes"),
                    29000, 4 * 29000);
}

static void a_fork_spoils_nothing(void **state) {
    (void)state;
    assert_exit(RECORD(subject, "inherited-block"), 0);
    assert_clean();
    assert_memory("live_bytes,unsure_bytes", "100,0 ", "--json", "--leaks");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(usage_by_pool_zone_and_site),
        TEST(live_blocks_leaks_and_steps),
        TEST(realloc_and_discard),
        TEST(a_late_free_is_put_in_its_place),
        TEST(mistakes_have_their_places),
        TEST(gaps_make_no_mistakes_and_no_leaks),
        TEST(processes_do_not_share_addresses),
        TEST(random_heaps_match_a_model),
        TEST_BOTH(a_program_with_a_known_heap),
        TEST_BOTH(recording_goes_on_after_mistakes),
        TEST_BOTH(racing_reallocs_add_up),
        TEST_UNDER_RUN(a_fork_spoils_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
