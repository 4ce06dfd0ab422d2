#include "record/remote_internal.h"

#include <inttypes.h>
#include <stdio.h>

/* Facts come often at first, so that a short trace shows the drift too. */
#define FIRST_PERIOD_NS TL_SECOND
#define LAST_PERIOD_NS (32 * TL_SECOND)

void tl_remote_clock_start(tl_remote_clock *clock) {
    tl_os_machine machine;
    tl_os_machine_describe(&machine);
    *clock = (tl_remote_clock){.period_ns = FIRST_PERIOD_NS};
    (void)snprintf(clock->name, sizeof clock->name, "%s", machine.clock);
}

void tl_remote_clock_ping(tl_link *link) {
    tl_link_put(link, TL_WIRE_PING, &(uint64_t){tl_os_monotonic_ns()}, 1);
    (void)tl_link_send(link);
}

void tl_remote_clock_hear(tl_remote_clock *clock, tl_input pong, uint64_t heard_ns) {
    uint64_t sent_ns = tl_input_number(&pong), theirs_ns = tl_input_number(&pong);
    if (pong.failed || sent_ns > heard_ns || theirs_ns > INT64_MAX)
        return;
    uint64_t round_trip_ns = tl_max(heard_ns - sent_ns, 1);
    if (clock->round_trip_ns && clock->round_trip_ns < round_trip_ns)
        return;
    clock->round_trip_ns = round_trip_ns;
    clock->theirs_ns = theirs_ns;
    clock->ours_ns = sent_ns + round_trip_ns / 2;
}

void tl_remote_clock_report(tl_remote_clock *clock, tl_link *link) {
    if (!clock->round_trip_ns || !clock->name[0])
        return;
    char fact[160];
    (void)snprintf(fact, sizeof fact, "%s %" PRIu64 " %" PRId64 " %" PRIu64, clock->name,
                   clock->theirs_ns, (int64_t)clock->ours_ns - (int64_t)clock->theirs_ns,
                   (clock->round_trip_ns + 1) / 2);
    tl_buffer_add_text(tl_link_begin(link, TL_WIRE_OFFSET), tl_text_of(fact));
    tl_link_end(link);
    clock->round_trip_ns = 0;
    clock->due_ns = tl_os_monotonic_ns() + clock->period_ns;
    clock->period_ns = tl_min(2 * clock->period_ns, LAST_PERIOD_NS);
}
