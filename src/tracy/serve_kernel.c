/* Samples and context switches. */
#include "tracy/serve_internal.h"

/* Tracy's words for why a thread left its CPU, and for its state then, as on Linux. */
enum { NO_REASON = 100, NO_STATE = 100, RUNNABLE = 103, SLEEPING = 104, DEAD = 108 };

_Static_assert(TL_TRACY_ITEM_COUNTED_BRANCH_MISS - TL_TRACY_ITEM_COUNTED_CYCLE ==
                   TL_COUNTER_BRANCH_MISSES - TL_COUNTER_CYCLES,
               "both list the hardware's counters in one order");

/* Null unless it is a real thread that has a row of its own. */
static tl_feed_row *row_named_by(tl_feed *feed, const tl_record *record) {
    const tl_member *member = record->value < TL_PROCESS_THREADS
                                  ? tl_roster_find(&feed->trace->threads, (uint32_t)record->value)
                                  : NULL;
    tl_feed_row *row = member ? tl_feed_row_of(feed, member->id) : NULL;
    return row && tl_feed_admit(feed, row) == row ? row : NULL;
}

/* Tracy has stacks for one counter, and for the hardware's only the instruction. */
void tl_feed_take_sample(tl_feed *feed, const tl_record *record, tl_text stack) {
    unsigned counter = TL_SAMPLE_COUNTER(record->extra);
    uint64_t tick = tl_feed_tick(feed, record->time_ns);
    tl_input frames = tl_input_of(stack);
    uint64_t address =
        stack.size && counter >= TL_COUNTER_CYCLES && counter <= TL_COUNTER_BRANCH_MISSES
            ? tl_feed_frame_address(feed, tl_frame_decode(&frames))
            : 0;
    if (address)
        TL_FEED_PUT_AS(feed, TL_TRACY_ITEM_COUNTED_CYCLE + counter - TL_COUNTER_CYCLES, "88",
                       address, tick);
    tl_feed_row *row = counter == feed->counter ? row_named_by(feed, record) : NULL;
    /* It merges two at one time, and complains of one that goes back. */
    uint64_t later = row ? tl_max(tick, row->sample_tick + 1) : 0;
    if (row && later <= TL_FEED_FIRST_TICK + TL_FEED_LARGEST && tl_feed_offer_stack(feed, stack)) {
        feed->changes[TL_FEED_CHANGE_MOVED] += later != tick;
        row->sample_tick = later;
        tl_feed_put_timed(feed, TL_TRACY_ITEM_SAMPLE, tl_feed_step(&feed->kernel_tick, later),
                          row->id);
    } else if (!address) {
        TL_FEED_COUNT(feed, SAMPLE);
    }
}

static void put_switch(tl_feed *feed, uint32_t from, uint32_t to, uint32_t cpu, unsigned state) {
    TL_FEED_PUT(feed, SWITCH, "8441113", tl_feed_step(&feed->kernel_tick, feed->switch_tick), from,
                to, cpu, NO_REASON, state, 0);
}

static void take_off_cpu(tl_feed *feed, tl_feed_row *row, unsigned state) {
    if (!row || !row->cpu)
        return;
    put_switch(feed, row->id, 0, row->cpu - 1, state);
    feed->running[row->cpu - 1] = NULL;
    row->cpu = 0;
}

/* Tracy needs each CPU to run one thread at a time, and each thread to be on one CPU. */
void tl_feed_take_switch(tl_feed *feed, const tl_event *event) {
    const tl_record *record = &event->record;
    uint32_t state = TL_SWITCH_STATE(record->extra), cpu = TL_SWITCH_CPU(record->extra);
    if (tl_feed_is_past(feed, record->time_ns))
        tl_feed_finish_switches(feed, record->time_ns);
    if (!tl_feed_keeps(feed, record->time_ns))
        return;
    uint32_t host = tl_processes_kinship(&feed->processes, event->process)->host;
    feed->switch_host = feed->switch_host ? feed->switch_host : host;
    tl_feed_row *row = !host || host == feed->switch_host ? row_named_by(feed, record) : NULL;
    feed->switch_tick = tl_max(feed->switch_tick, tl_feed_tick(feed, record->time_ns));
    take_off_cpu(feed, row,
                 state == TL_STATE_PREEMPTED ? RUNNABLE
                 : state == TL_STATE_BLOCKED ? SLEEPING
                 : state == TL_STATE_ENDED   ? DEAD
                                             : NO_STATE);
    if (!row || cpu >= TL_FEED_CPUS) {
        TL_FEED_COUNT(feed, SWITCH);
    } else if (state == TL_STATE_RUNNING) {
        take_off_cpu(feed, feed->running[cpu], NO_STATE);
        put_switch(feed, 0, row->id, cpu, NO_STATE);
        feed->running[cpu] = row;
        row->cpu = cpu + 1;
    }
}

void tl_feed_finish_switches(tl_feed *feed, uint64_t time_ns) {
    time_ns = tl_min(time_ns, tl_on_file_clock(feed->trace, feed->range.to_ns));
    feed->switch_tick = tl_max(feed->switch_tick, tl_feed_tick(feed, time_ns));
    for (size_t cpu = 0; cpu < TL_FEED_CPUS; cpu++)
        take_off_cpu(feed, feed->running[cpu], NO_STATE);
}
