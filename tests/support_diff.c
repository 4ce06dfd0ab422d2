#include "support_diff.h"

#include <math.h>

static double random_share(void) {
    return ((double)random_below(1 << 30) + 0.5) / (1 << 30);
}

double random_normal(void) {
    double radius = sqrt(-2 * log(random_share()));
    return radius * cos(2 * M_PI * random_share());
}

static uint64_t duration_of(const made_zone *zone) {
    double ns = zone->ns * exp(zone->variety * random_normal());
    if (random_share() < zone->share)
        ns += zone->extra_ns * (1 + random_share());
    return (uint64_t)(zone->tick_ns ? floor(ns / zone->tick_ns + random_share()) * zone->tick_ns
                                    : round(ns));
}

void make_run(const char *path, int frames, const made_zone *zones) {
    trace_start();
    tl_track *thread = trace_thread(10, "main");
    uint64_t now_ns = 1000;
    for (int frame = 0, turns = frames ? frames : 1; frame < turns; frame++) {
        if (frames)
            PUT(thread, now_ns, FRAME, site_at("", 1), .value = 0);
        for (const made_zone *zone = zones; zone->name; zone++) {
            int count = zone->count ? zone->count : turns;
            for (int i = count * frame / turns; i < count * (frame + 1) / turns; i++) {
                put_begin(thread, now_ns, site_at(zone->name, zone->line));
                put_end(thread, now_ns += duration_of(zone));
            }
        }
    }
    if (frames)
        PUT(thread, now_ns, FRAME, site_at("", 1), .value = 0);
    trace_finish(now_ns);
    assert_int_equal(rename(TRACE, path), 0);
}
