#include "serve/routes_timeline.h"

#include "query/calls.h"
#include "query/tracks.h"
#include "query/zone_stacks.h"

/* False if the tracks have met no context switch. */
static bool measure(const tl_request *request, const tl_place *place, tl_cpu_time *spent) {
    tl_tracks *tracks = request->snapshot->tracks;
    *spent = (tl_cpu_time){0};
    pthread_rwlock_rdlock(&tracks->lock);
    tl_schedule_cursor cursor = tl_schedule_cursor_make(&tracks->schedule);
    tl_schedule_measure(&cursor, place->thread, place->start_ns, place->duration_ns, spent);
    bool has_switches = !tl_schedule_is_empty(&tracks->schedule);
    pthread_rwlock_unlock(&tracks->lock);
    return has_switches;
}

bool tl_answer_schedule(tl_request *request) {
    uint64_t thread, start_ns, duration_ns;
    if (!tl_request_required(request, "thread", UINT32_MAX, &thread) ||
        !tl_request_required(request, "start_ns", INT64_MAX, &start_ns) ||
        !tl_request_required(request, "duration_ns", INT64_MAX, &duration_ns))
        return false;
    tl_place place = {tl_on_file_clock(request->trace, start_ns), duration_ns, (uint32_t)thread, 0};
    tl_cpu_time spent;
    (void)measure(request, &place, &spent);
    tl_buffer_add_byte(&request->body, '{');
    tl_cpu_time_json(&request->body, &spent);
    tl_buffer_add_byte(&request->body, '}');
    return true;
}

void tl_json_cpu_time(tl_request *request, const tl_place *place) {
    tl_cpu_time spent;
    if (!measure(request, place, &spent))
        return;
    tl_buffer_add_byte(&request->body, ',');
    tl_cpu_time_json(&request->body, &spent);
}

void tl_json_zone_stack(tl_request *request, const tl_place *place) {
    tl_buffer *out = &request->body;
    tl_zone_stacks stacks = tl_zone_stacks_make();
    tl_zone_stacks_want(&stacks, *place);
    out->failed |= !tl_zone_stacks_gather(&stacks, request->trace);
    tl_text stack = tl_zone_stacks_get(&stacks, *place);
    const tl_symbols *symbols = tl_snapshot_hold_symbols(request->snapshot, request->trace);
    tl_buffer_add_string(out, stack.size ? ",\"stack\":" : ",\"stack\":null");
    if (stack.size)
        tl_calls_json(out, symbols, stack);
    tl_snapshot_release_symbols(request->snapshot);
    tl_zone_stacks_free(&stacks);
}
