/* The routes about many zones: find, and the flame graph. */
#include "serve/routes_zones.h"

#include "query/find.h"
#include "query/flame.h"

#include <inttypes.h>

static bool read_find(tl_request *request, tl_find *find) {
    request->trace->skips_checks = true;
    *find = TL_FIND_ALL;
    find->search = tl_request_text(request, "search");
    find->name = tl_request_text(request, "name");
    find->function = tl_request_text(request, "function");
    find->file = tl_request_text(request, "file");
    return tl_request_number(request, "line", UINT32_MAX, &find->line) &&
           tl_request_number(request, "site", INT64_MAX, &find->site) &&
           tl_request_number(request, "thread", UINT32_MAX, &find->thread) &&
           tl_request_process(request, &find->filter.processes) &&
           tl_request_number(request, "from_ns", UINT64_MAX, &find->filter.from_ns) &&
           tl_request_number(request, "to_ns", UINT64_MAX, &find->filter.to_ns) &&
           (find->filter.from_ns <= find->filter.to_ns ||
            tl_request_fail(request, 400, "from_ns is later than to_ns"));
}

static void add_figures(tl_request *request, const tl_measure *all) {
    tl_buffer *out = &request->body;
    uint64_t count = tl_max(all->count, 1);
    tl_sums sums = tl_sums_of_measure(all);
    tl_json_sums(request, &sums);
    tl_text_format(out,
                   ",\"min_ns\":%" PRIu64 ",\"mean_ns\":%" PRIu64 ",\"p50_ns\":%" PRIu64
                   ",\"p99_ns\":%" PRIu64 ",\"histogram\":[",
                   all->min_ns, (all->total_ns + count / 2) / count, tl_measure_percentile(all, 50),
                   tl_measure_percentile(all, 99));
    tl_bin bins[TL_BIN_LIMIT];
    for (size_t i = 0, bin_count = tl_find_histogram(all, bins); i < bin_count; i++)
        tl_text_format(out,
                       "%s{\"min_ns\":%" PRIu64 ",\"max_ns\":%" PRIu64 ",\"count\":%" PRIu64 "}",
                       i ? "," : "", bins[i].band.min_ns, bins[i].band.max_ns, bins[i].count);
    tl_buffer_add_byte(out, ']');
}

bool tl_answer_find(tl_request *request) {
    tl_find find;
    uint64_t limit = TL_ROWS_BY_DEFAULT;
    if (!read_find(request, &find) || !tl_request_number(request, "limit", TL_GROUPS_KEPT, &limit))
        return false;
    tl_buffer *out = &request->body;
    tl_overview overview;
    bool ok = tl_find_overview(&overview, request->trace, &find);
    if (ok) {
        tl_buffer_add_byte(out, '{');
        add_figures(request, &overview.all);
        tl_buffer_add_string(out, ",\"sites\":{");
        ok = tl_json_groups(request, &overview.sites, TL_KEY_SITE, limit, false);
        tl_buffer_add_string(out, "},\"threads\":{");
        ok = ok && tl_json_groups(request, &overview.threads, TL_KEY_THREAD, limit, false);
        tl_buffer_add_string(out, "}}");
    }
    tl_overview_free(&overview);
    return tl_request_had_memory(request, ok);
}

bool tl_answer_find_values(tl_request *request) {
    tl_find find;
    uint64_t limit = TL_ROWS_BY_DEFAULT;
    if (!read_find(request, &find) || !tl_request_number(request, "limit", TL_GROUPS_KEPT, &limit))
        return false;
    tl_buffer *out = &request->body;
    tl_values values;
    tl_buffer_add_byte(out, '{');
    bool ok = tl_find_values(&values, request->trace, &find, tl_request_text(request, "key")) &&
              tl_json_groups(request, &values.groups, TL_KEY_VALUE, limit, true);
    tl_buffer_add_string(out, ",\"without\":{");
    tl_json_sums(request, &values.without);
    tl_buffer_add_string(out, "},\"keys\":[");
    for (uint32_t key = 0; key < tl_intern_count(&values.keys); key++) {
        tl_buffer_add_string(out, key ? "," : "");
        tl_text_json(out, tl_intern_get(&values.keys, key));
    }
    tl_buffer_add_string(out, "]}");
    tl_values_free(&values);
    return tl_request_had_memory(request, ok);
}

bool tl_answer_find_zones(tl_request *request) {
    tl_find find;
    tl_band band = TL_ANY_DURATION;
    uint64_t offset, most, began_before = 0;
    const char *key = tl_request_text(request, "key"), *value = tl_request_text(request, "value");
    if (!read_find(request, &find) || !tl_request_ranks(request, &offset, &most) ||
        !tl_request_number(request, "min_ns", UINT64_MAX, &band.min_ns) ||
        !tl_request_number(request, "max_ns", UINT64_MAX, &band.max_ns) ||
        !tl_request_number(request, "began_before", 1, &began_before))
        return false;
    find.began_before = began_before;
    if (key && !value)
        return tl_request_fail(request, 400, "key needs a value");
    tl_ranking ranking = tl_ranking_make(TL_SLOWEST_FIRST, most);
    bool ok =
        value ? tl_find_slowest_with(&ranking, request->trace, &find, band, key, tl_text_of(value))
              : tl_find_slowest(&ranking, request->trace, &find, band);
    if (tl_ranking_count(&ranking) < most)
        tl_text_format(&request->body, "{\"total\":%zu,", tl_ranking_count(&ranking));
    else
        tl_buffer_add_string(&request->body, "{\"total\":null,");
    tl_json_ranking(request, &ranking, offset);
    tl_buffer_add_byte(&request->body, '}');
    tl_ranking_free(&ranking);
    return tl_request_had_memory(request, ok);
}

static bool answer_nearest(tl_request *request, tl_zone_order order) {
    tl_find find;
    /* No zone is on thread 0, so without `at_thread` one that starts at that very time is next. */
    uint64_t start_ns, thread = TL_NO_THREAD, depth = 0, duration_ns = 0;
    if (!read_find(request, &find) ||
        !tl_request_required(request, "start_ns", UINT64_MAX, &start_ns) ||
        !tl_request_number(request, "at_thread", UINT32_MAX, &thread) ||
        !tl_request_number(request, "at_depth", TL_DEPTH_LIMIT - 1, &depth) ||
        !tl_request_number(request, "at_duration_ns", UINT64_MAX, &duration_ns))
        return false;
    tl_place from = {tl_on_file_clock(request->trace, start_ns), duration_ns, (uint32_t)thread,
                     (uint32_t)depth};
    tl_ranking ranking = tl_ranking_make(order, 1);
    bool ok = tl_find_beyond(&ranking, request->trace, &find, from);
    if (tl_ranking_count(&ranking))
        tl_json_ranked(request, &ranking, 0);
    else
        tl_buffer_add_string(&request->body, "null");
    tl_ranking_free(&ranking);
    return tl_request_had_memory(request, ok);
}

bool tl_answer_find_next(tl_request *request) {
    return answer_nearest(request, TL_EARLIEST_FIRST);
}

bool tl_answer_find_previous(tl_request *request) {
    return answer_nearest(request, TL_LATEST_FIRST);
}

static void add_node(tl_request *request, const tl_flame_tree *tree, const tl_flame_node *node) {
    tl_buffer *out = &request->body;
    tl_text_format(out, "{\"level\":%" PRIu32, node->level);
    if (tl_flame_has_site(tree, node))
        tl_text_format(out, ",\"site\":%" PRIu32 ",\"thread\":null", node->label);
    else if (node->level)
        tl_text_format(out, ",\"site\":null,\"thread\":%" PRIu32, node->label);
    else
        tl_buffer_add_string(out, ",\"site\":null,\"thread\":null");
    tl_text_format(out,
                   ",\"count\":%" PRIu64 ",\"total_ns\":%" PRIu64 ",\"self_ns\":%" PRIu64
                   ",\"folded_count\":%" PRIu64 ",\"folded_ns\":%" PRIu64 ",",
                   node->count, node->total_ns, node->self_ns, node->folded_count, node->folded_ns);
    tl_json_longest(request, node->count, &node->longest);
    tl_buffer_add_byte(out, '}');
}

static void add_tree(tl_request *request, const tl_flame_tree *tree) {
    tl_buffer *out = &request->body;
    tl_buffer_add_string(out, "{\"sites\":[");
    for (uint32_t site = 0; site < tl_intern_count(&tree->sites); site++) {
        tl_buffer_add_string(out, site ? ",{" : "{");
        tl_json_site(request, tl_intern_get(&tree->sites, site), 0);
        tl_buffer_add_byte(out, '}');
    }
    tl_buffer_add_string(out, "],\"nodes\":[");
    for (uint32_t node = 0; node < tl_flame_count(tree); node++) {
        tl_buffer_add_string(out, node ? "," : "");
        add_node(request, tree, tl_flame_at(tree, node));
    }
    tl_buffer_add_string(out, "]}");
}

bool tl_answer_flame(tl_request *request) {
    tl_find find;
    uint64_t by_thread = 0, fold_recursion = 0, limit = 20000;
    if (!read_find(request, &find) || !tl_request_number(request, "by_thread", 1, &by_thread) ||
        !tl_request_number(request, "fold_recursion", 1, &fold_recursion) ||
        !tl_request_number(request, "limit", TL_FLAME_NODE_LIMIT, &limit))
        return false;
    tl_map threads = tl_map_make(&tl_heap);
    if (find.thread != TL_FIND_ANY && !tl_map_put(&threads, find.thread))
        return tl_request_had_memory(request, false);
    tl_flame_options options = {find.filter.from_ns,
                                find.filter.to_ns,
                                threads.count ? &threads : NULL,
                                by_thread,
                                fold_recursion,
                                limit,
                                find.filter.processes};
    tl_flame_tree tree;
    bool ok = tl_flame_gather(&tree, request->trace, &options);
    if (ok)
        add_tree(request, &tree);
    tl_flame_tree_free(&tree);
    tl_map_free(&threads);
    return tl_request_had_memory(request, ok);
}
