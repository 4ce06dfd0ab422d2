#include "serve/routes_zones.h"

#include "query/find.h"
#include "serve/routes_timeline.h"

#include <inttypes.h>

static void add_text(tl_buffer *out, const char *name, tl_text text) {
    tl_text_format(out, ",\"%s\":", name);
    tl_text_json(out, text);
}

void tl_json_site(tl_request *request, tl_text encoded, uint32_t run_time_color) {
    tl_buffer *out = &request->body;
    tl_site site = tl_site_decode(encoded);
    tl_text_format(out, "\"site\":%" PRIu64, tl_site_number(encoded));
    add_text(out, "name", site.name);
    add_text(out, "function", site.function);
    add_text(out, "file", site.file);
    tl_text_format(out, ",\"line\":%" PRIu32 ",\"color\":%" PRIu32, site.line,
                   run_time_color ? run_time_color : site.color);
    add_text(out, "channel", site.channel);
}

void tl_json_place(tl_request *request, const tl_place *place) {
    tl_text_format(&request->body,
                   "\"thread\":%" PRIu32 ",\"depth\":%" PRIu32 ",\"start_ns\":%" PRIu64
                   ",\"duration_ns\":%" PRIu64,
                   place->thread, place->depth,
                   tl_trace_since_start(request->trace, place->start_ns), place->duration_ns);
}

void tl_json_sums(tl_request *request, const tl_sums *sums) {
    tl_text_format(&request->body,
                   "\"count\":%" PRIu64 ",\"total_ns\":%" PRIu64 ",\"self_ns\":%" PRIu64
                   ",\"max_ns\":%" PRIu64,
                   sums->count, sums->total_ns, sums->self_ns, sums->longest.duration_ns);
}

void tl_json_longest(tl_request *request, uint64_t count, const tl_place *place) {
    tl_buffer_add_string(&request->body, count ? "\"longest\":{" : "\"longest\":null");
    if (count) {
        tl_json_place(request, place);
        tl_buffer_add_byte(&request->body, '}');
    }
}

void tl_json_ranked(tl_request *request, const tl_ranking *ranking, size_t place) {
    const tl_ranked *zone = tl_ranking_at(ranking, place);
    tl_buffer_add_byte(&request->body, '{');
    tl_json_site(request, tl_intern_get(&ranking->sites, zone->site), 0);
    tl_buffer_add_byte(&request->body, ',');
    tl_json_place(request, &zone->place);
    tl_json_cpu_time(request, &zone->place);
    tl_text_format(&request->body, ",\"self_ns\":%" PRIu64 "}", zone->self_ns);
}

void tl_json_ranking(tl_request *request, const tl_ranking *ranking, size_t offset) {
    tl_buffer_add_string(&request->body, "\"rows\":[");
    for (size_t place = offset; place < tl_ranking_count(ranking); place++) {
        tl_buffer_add_string(&request->body, place > offset ? "," : "");
        tl_json_ranked(request, ranking, place);
    }
    tl_buffer_add_byte(&request->body, ']');
}

static void add_key(tl_request *request, tl_group_key kind, tl_text key) {
    uint32_t thread;
    if (kind == TL_KEY_SITE) {
        tl_json_site(request, key, 0);
    } else if (kind == TL_KEY_THREAD) {
        memcpy(&thread, key.data, sizeof thread);
        tl_text_format(&request->body, "\"thread\":%" PRIu32, thread);
    } else {
        tl_buffer_add_string(&request->body, "\"value\":");
        tl_text_json(&request->body, key);
    }
}

bool tl_json_groups(tl_request *request, tl_groups *groups, tl_group_key key, size_t limit,
                    bool with_longest) {
    tl_buffer *out = &request->body;
    if (groups->folded.count)
        tl_buffer_add_string(out, "\"total\":null");
    else
        tl_text_format(out, "\"total\":%" PRIu32, tl_groups_count(groups));
    tl_groups_keep(groups, limit);
    tl_buffer_add_string(out, ",\"folded\":{");
    tl_json_sums(request, &groups->folded);
    tl_buffer_add_string(out, "},\"rows\":[");
    for (uint32_t row = 0; row < tl_groups_count(groups); row++) {
        const tl_sums *sums = tl_groups_at(groups, row);
        tl_buffer_add_string(out, row ? ",{" : "{");
        add_key(request, key, tl_intern_get(&groups->keys, row));
        tl_buffer_add_byte(out, ',');
        tl_json_sums(request, sums);
        if (with_longest) {
            tl_buffer_add_byte(out, ',');
            tl_json_longest(request, sums->count, &sums->longest);
        }
        tl_buffer_add_byte(out, '}');
    }
    tl_buffer_add_byte(out, ']');
    return !groups->failed;
}

bool tl_request_ranks(tl_request *request, uint64_t *offset, uint64_t *most) {
    uint64_t limit = TL_ROWS_BY_DEFAULT;
    *offset = 0;
    if (!tl_request_number(request, "offset", TL_RANKING_LIMIT - 1, offset) ||
        !tl_request_number(request, "limit", TL_RANKING_LIMIT, &limit))
        return false;
    *most = tl_min(*offset + limit, TL_RANKING_LIMIT);
    return limit || tl_request_fail(request, 400, "limit must be at least 1");
}

bool tl_request_had_memory(tl_request *request, bool ok) {
    return ok || tl_request_fail(request, 500, "out of memory; a shorter range would need less");
}
