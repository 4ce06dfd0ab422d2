/* The routes of docs/diff.md: the trace beside its baseline. A range, a process, a thread or a site
 * narrows only the trace, since it would mean something else in another run. */
#include "query/diff_histogram.h"
#include "serve/internal.h"
#include "serve/routes_reports_list.h"

#include <inttypes.h>

static size_t baseline_count(const tl_request *request) {
    return TL_LENGTH(tl_baseline, &request->exchange->server->baselines);
}

/* For this request alone, and cancelled with it. */
static tl_trace baseline_at(const tl_request *request, size_t run) {
    tl_trace trace = TL_ITEMS(tl_baseline, &request->exchange->server->baselines)[run].trace;
    trace.watch = request->trace->watch;
    return trace;
}

static bool check_baseline(tl_request *request) {
    return baseline_count(request) ||
           tl_request_fail(request, 409,
                           "there is no baseline; tickline view --baseline gives one");
}

static void add_words(tl_buffer *members, const tl_diff *diff) {
    tl_buffer words = tl_buffer_make(&tl_heap);
    tl_diff_headline(&words, diff);
    tl_buffer_add_string(members, ",\"headline\":");
    tl_text_json(members, tl_buffer_text(&words));
    words.size = 0;
    tl_diff_notes(&words, diff);
    tl_buffer_add_string(members, ",\"notes\":");
    tl_text_json(members, tl_buffer_text(&words));
    tl_text_format(members, ",\"has_frames\":%s", diff->has_frames ? "true" : "false");
    members->failed |= words.failed;
    tl_buffer_free(&words);
}

static bool gather_diff(const tl_list *list, tl_trace *trace, tl_listing *rows,
                        tl_buffer *members) {
    const tl_request *request = list->context;
    tl_diff diff;
    tl_diff_start(&diff);
    diff.measure = (tl_diff_measure)list->options[0];
    bool ok = true, is_whole = true;
    for (size_t run = 0; ok && run < baseline_count(request); run++) {
        tl_trace baseline = baseline_at(request, run);
        ok = tl_diff_add(&diff, TL_OLD, &baseline, &TL_KEEP_ALL);
        is_whole &= !baseline.damaged && baseline.end_block;
    }
    ok = ok && tl_diff_add(&diff, TL_NEW, trace, &list->filter) && tl_diff_finish(&diff);
    if (ok)
        tl_listing_add_table(rows, &diff.table);
    add_words(members, &diff);
    tl_text_format(members, ",\"baseline_complete\":%s", is_whole ? "true" : "false");
    tl_diff_free(&diff);
    return ok;
}

static bool answer_diff(tl_request *request) {
    const char *name = tl_request_text(request, "measure");
    tl_diff_measure measure = name ? tl_diff_measure_find(name) : TL_BY_MEDIAN;
    if (measure == TL_BY_LIMIT)
        return tl_request_fail(request, 400,
                               "measure must be median, mean, p99, total, per-frame or count");
    return check_baseline(request) && tl_list_answer(request, (tl_list){gather_diff,
                                                                        {measure},
                                                                        tl_diff_columns,
                                                                        .searched = "name",
                                                                        .name_number = "color",
                                                                        .context = request});
}

static bool add_run(tl_overlay *overlay, tl_diff_side side, tl_trace *trace, const tl_find *find,
                    const char *set) {
    trace->skips_checks = true;
    return set ? tl_overlay_add_frames(overlay, side, trace, &find->filter, set)
               : tl_overlay_add_zones(overlay, side, trace, find);
}

static void add_side(tl_buffer *out, const char *name, const tl_measure *measure) {
    tl_text_format(
        out, "\"%s\":{\"count\":%" PRIu64 ",\"p50_ns\":%" PRIu64 ",\"p99_ns\":%" PRIu64 "},", name,
        measure->count, tl_measure_percentile(measure, 50), tl_measure_percentile(measure, 99));
}

static bool add_overlay(tl_buffer *out, tl_overlay *overlay) {
    tl_overlay_bin bins[TL_BIN_LIMIT];
    size_t count;
    if (!tl_overlay_bins(overlay, bins, &count))
        return false;
    tl_buffer_add_byte(out, '{');
    add_side(out, "old", &overlay->sides[TL_OLD]);
    add_side(out, "new", &overlay->sides[TL_NEW]);
    tl_buffer_add_string(out, "\"bins\":[");
    for (size_t i = 0; i < count; i++)
        tl_text_format(out,
                       "%s{\"min_ns\":%" PRIu64 ",\"max_ns\":%" PRIu64 ",\"old_count\":%" PRIu64
                       ",\"new_count\":%" PRIu64 "}",
                       i ? "," : "", bins[i].band.min_ns, bins[i].band.max_ns,
                       bins[i].counts[TL_OLD], bins[i].counts[TL_NEW]);
    tl_buffer_add_string(out, "]}");
    return true;
}

static bool read_narrowing(tl_request *request, tl_find *find) {
    tl_filter *filter = &find->filter;
    return tl_request_number(request, "from_ns", UINT64_MAX, &filter->from_ns) &&
           tl_request_number(request, "to_ns", UINT64_MAX, &filter->to_ns) &&
           (filter->from_ns <= filter->to_ns ||
            tl_request_fail(request, 400, "from_ns is later than to_ns")) &&
           tl_request_process(request, &filter->processes) &&
           tl_request_number(request, "thread", UINT32_MAX, &find->thread) &&
           tl_request_number(request, "site", INT64_MAX, &find->site);
}

static bool answer_histogram(tl_request *request) {
    tl_find by_name = TL_FIND_ALL;
    by_name.search = tl_request_text(request, "search");
    by_name.name = tl_request_text(request, "name");
    tl_find find = by_name;
    if (!check_baseline(request) || !read_narrowing(request, &find))
        return false;
    const char *set = tl_request_text(request, "set");
    if (set && (find.search || find.name || find.site != TL_FIND_ANY || find.thread != TL_FIND_ANY))
        return tl_request_fail(request, 400, "set goes with none of search, name, site and thread");
    tl_overlay overlay = tl_overlay_make();
    bool ok = add_run(&overlay, TL_NEW, request->trace, &find, set);
    for (size_t run = 0; ok && run < baseline_count(request); run++) {
        tl_trace baseline = baseline_at(request, run);
        ok = add_run(&overlay, TL_OLD, &baseline, &by_name, set);
    }
    ok = ok && add_overlay(&request->body, &overlay);
    tl_overlay_free(&overlay);
    return ok || tl_request_fail(request, 500, "out of memory");
}

const tl_route tl_diff_routes[] = {
    {"/api/diff", TL_LIST_PARAMETERS " from_ns to_ns search measure", answer_diff, .is_long = true},
    {"/api/diff/histogram", "search name site thread set process from_ns to_ns", answer_histogram,
     .is_long = true},
    {0}};
