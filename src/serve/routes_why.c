/* Why one frame or one zone was slow. docs/why.md describes the routes. */
#include "query/why.h"
#include "query/zone.h"
#include "serve/routes_zones.h"

#include <inttypes.h>

static void add_words(tl_request *request, const char *member, tl_buffer *words) {
    tl_text_format(&request->body, ",\"%s\":", member);
    tl_text_json(&request->body, tl_buffer_text(words));
    request->body.failed |= words->failed;
    words->size = 0;
}

static void add_causes(tl_request *request, const tl_why *why, const tl_why_slow *slow,
                       tl_buffer *scratch) {
    tl_buffer *out = &request->body;
    tl_buffer_add_string(out, ",\"rows\":[");
    for (const tl_why_cause *cause = slow->causes; cause < slow->causes + slow->cause_count;
         cause++) {
        tl_value row[TL_TABLE_COLUMN_LIMIT];
        tl_why_row(why, slow, cause, scratch, row);
        tl_buffer_add_string(out, cause > slow->causes ? ",{" : "{");
        tl_row_members_json(out, tl_why_columns, row);
        tl_text_format(out, ",\"is_zone\":%s,\"place\":{", cause->is_instance ? "true" : "false");
        tl_json_place(request, &cause->where);
        tl_buffer_add_string(out, "}}");
    }
    tl_buffer_add_byte(out, ']');
    out->failed |= scratch->failed;
}

static bool answer(tl_request *request, const tl_why_query *query, const char *missing) {
    tl_why why;
    request->trace->skips_checks = true;
    bool ok = (tl_why_explain(&why, request->trace, query) ||
               tl_request_fail(request, 500, "%s", why.error.message)) &&
              (why.slow.size || tl_request_fail(request, 404, "%s", missing));
    if (ok) {
        const tl_why_slow *slow = tl_why_slow_at(&why, 0);
        const tl_why_set *set = tl_why_set_at(&why, slow->set);
        tl_buffer words = tl_buffer_make(&tl_heap);
        tl_text_format(&request->body, "{\"slow\":%s,\"typical_ns\":%" PRIu64,
                       slow->frame.duration_ns > set->limit_ns ? "true" : "false", set->typical_ns);
        tl_why_say_frame(&words, &why, slow);
        add_words(request, "summary", &words);
        tl_why_say_rest(&words, &why, slow);
        add_words(request, "remark", &words);
        add_causes(request, &why, slow, &words);
        tl_buffer_add_byte(&request->body, '}');
        tl_buffer_free(&words);
    }
    tl_why_free(&why);
    return ok;
}

static bool answer_frame(tl_request *request) {
    tl_why_query query = TL_WHY_USUAL;
    uint64_t start_ns;
    if (!tl_request_required(request, "frame", UINT64_MAX, &query.only.number) ||
        !tl_request_required(request, "start_ns", UINT64_MAX, &start_ns) ||
        !tl_request_process(request, &query.filter.processes))
        return false;
    query.choice = TL_WHY_BY_TIME;
    query.only.start_ns = tl_on_file_clock(request->trace, start_ns);
    return answer(request, &query, "no whole frame of that number starts then");
}

static bool answer_zone(tl_request *request) {
    tl_lineage lineage;
    if (!tl_request_zone(request, &lineage))
        return false;
    const tl_zone *zone = &lineage.zones[0].zone;
    tl_why_query query = TL_WHY_USUAL;
    query.choice = TL_WHY_BY_ZONE;
    query.only = (tl_frame){0, zone->start_ns, zone->duration_ns, zone->thread};
    query.only_name = tl_site_decode(tl_intern_get(&lineage.sites, zone->site)).name;
    bool ok = answer(request, &query, "no zone of that name has finished");
    tl_lineage_free(&lineage);
    return ok;
}

const tl_route tl_why_routes[] = {
    {"/api/why/frame", "frame start_ns process", answer_frame, .is_long = true},
    {"/api/why/zone", "thread depth start_ns duration_ns", answer_zone, .is_long = true},
    {0}};
