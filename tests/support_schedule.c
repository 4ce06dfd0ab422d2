#include "support_schedule.h"

#define US TL_MICROSECOND
#define MS TL_MILLISECOND

void put_state(tl_track *own, const tl_track *thread, uint64_t time_ns, tl_thread_state state,
               uint32_t cpu) {
    assert_true(tl_writer_select(&trace_writer, own ? own : trace_writer.no_thread));
    tl_writer_rewind(&trace_writer, time_ns);
    PUT(own, time_ns, SWITCH, (tl_site){0}, .value = thread->id,
        .extra = tl_switch_extra(state, cpu));
}

void put_stacked_begin(tl_track *track, uint64_t time_ns, tl_site site, const char *calls) {
    put_begin(track, time_ns, site);
    put_stacked(track, (tl_site){0},
                (tl_record){TL_RECORD_ZONE_STACK, .time_ns = time_ns, .extra = track->depth - 1},
                calls);
}

static void write_main(tl_track *main) {
    put_stacked_begin(main, 10 * MS, site_at("half", 3), "nap:3 step+update:20 ? main:40");
    put_end(main, 30 * MS);
    put_stacked(main, site_at("", 5),
                (tl_record){TL_RECORD_MESSAGE, .time_ns = 40 * MS, .text = tl_text_of("disk full")},
                "<b>warn</b>:5 main:41");
    put_stacked(main, site_at("saved", 6), (tl_record){TL_RECORD_INSTANT, .time_ns = 43 * MS},
                "save:6 main:42");
    put_begin(main, 45 * MS, site_at("mixed", 4));
    put_end(main, 75 * MS);
    put_stacked(main, (tl_site){0},
                (tl_record){TL_RECORD_CRASH, .time_ns = 98 * MS, .value = 0x10,
                            .extra = tl_crash_extra(SIGSEGV, SEGV_MAPERR)},
                "poke:9 main:43");
    PUT_STATE(main, 0, RUNNING, 0);
    PUT_STATE(main, 20 * MS, BLOCKED, 0);
    PUT_STATE(main, 30 * MS, RUNNING, 1);
    PUT_STATE(main, 50 * MS, PREEMPTED, 1);
    PUT_STATE(main, 55 * MS, RUNNING, 2);
    PUT_STATE(main, 60 * MS, UNKNOWN, 0);
    PUT_STATE(main, 70 * MS, RUNNING, 0);
}

void write_scheduled(void) {
    trace_fact(TL_FACT_TOPOLOGY, "0:1 0:0 0:1 0:0");
    write_main(trace_thread(10, "main"));
    tl_track *worker = trace_thread(11, "worker");
    for (uint64_t ms = 5; ms < 45; ms++)
        put_sample(NULL, worker, ms * MS,
                   ms < 25 ? "hash:7 mix+pack:8 work:9" : "flush:11 work:10");
    PUT_STATE(worker, 4 * MS, RUNNING, 3);
    PUT_STATE(worker, 45 * MS, BLOCKED, 3);
    for (uint64_t ns = 50 * MS; ns < 90 * MS; ns += 10 * US) {
        PUT_STATE(worker, ns, RUNNING, 3);
        PUT_STATE(worker, ns + 2500, BLOCKED, 3);
    }
    PUT_STATE(worker, 90 * MS, ENDED, 3);
    trace_finish(100 * MS);
}
