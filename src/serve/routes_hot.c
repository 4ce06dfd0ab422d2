/* The routes about samples, source and machine code. docs/routes-hot.md describes them. */
#include "query/disassembly.h"
#include "query/find.h"
#include "query/flame_samples.h"
#include "query/source.h"
#include "serve/routes_reports_list.h"
#include "serve/routes_zones.h"

#include <inttypes.h>
#include <stdlib.h>

#define ANY_THREAD UINT64_MAX

/* It must not move. */
typedef struct {
    tl_sample_filter filter;
    uint64_t thread, inlined;
    const char *zone;
    tl_map threads;
    tl_hot hot;
} question;

static bool read_question(tl_request *request, question *asked) {
    *asked = (question){TL_ALL_SAMPLES, ANY_THREAD, .zone = tl_request_text(request, "zone")};
    tl_sample_filter *filter = &asked->filter;
    filter->zones = (tl_patterns){&asked->zone, asked->zone && *asked->zone};
    request->trace->skips_checks = true;
    const char *counter = tl_request_text(request, "counter");
    tl_error error;
    if (counter && !tl_counter_find(counter, &filter->counter, &error))
        return tl_request_fail(request, 400, "%s", error.message);
    return tl_request_number(request, "thread", UINT32_MAX, &asked->thread) &&
           tl_request_number(request, "inlined", 1, &asked->inlined) &&
           tl_request_process(request, &filter->processes) &&
           tl_request_number(request, "from_ns", UINT64_MAX, &filter->from_ns) &&
           tl_request_number(request, "to_ns", UINT64_MAX, &filter->to_ns) &&
           (filter->from_ns <= filter->to_ns ||
            tl_request_fail(request, 400, "from_ns is later than to_ns"));
}

/* False when out of memory; `finish` is needed either way. */
static bool start(question *asked, tl_trace *trace) {
    asked->threads = tl_map_make(&tl_heap);
    asked->filter.threads = asked->thread == ANY_THREAD ? NULL : &asked->threads;
    return tl_hot_start(&asked->hot, trace, asked->inlined) &&
           (!asked->filter.threads || tl_map_put(&asked->threads, asked->thread));
}

static void finish(question *asked) {
    tl_hot_free(&asked->hot);
    tl_map_free(&asked->threads);
}

static void add_text(tl_buffer *out, const char *before, tl_text text) {
    tl_buffer_add_string(out, before);
    tl_text_json(out, text);
}

static void add_amount(tl_buffer *out, const char *name, tl_amount amount) {
    tl_text_format(out, ",\"%s_samples\":%" PRIu64 ",\"%s_weight\":%" PRIu64, name, amount.samples,
                   name, amount.weight);
}

static void add_frame(tl_buffer *out, const tl_hot *hot, tl_stack_frame frame) {
    add_text(out, ",\"module\":", tl_hot_module_name(&hot->all, frame.module));
    tl_text_format(out, ",\"address\":\"0x%" PRIx64 "\"", frame.address);
}

/* ---- Functions ---- */

static bool gather_functions(const tl_list *list, tl_trace *trace, tl_listing *rows,
                             tl_buffer *members) {
    question *asked = list->context;
    bool ok = start(asked, trace) && tl_hot_gather(&asked->hot, &asked->filter, NULL);
    if (ok) {
        tl_hot_list(&asked->hot, (tl_patterns){0}, rows);
        tl_hot_totals_json(members, &asked->hot);
    }
    finish(asked);
    return ok;
}

static bool answer_functions(tl_request *request) {
    question asked;
    if (!read_question(request, &asked))
        return false;
    tl_text zone = tl_text_of(asked.zone);
    return tl_list_answer(request,
                          (tl_list){gather_functions,
                                    {asked.thread, asked.filter.counter << 1 | asked.inlined,
                                     tl_hash(zone.data, zone.size)},
                                    tl_hot_columns,
                                    .searched = "name",
                                    .context = &asked});
}

/* ---- The flame graph ---- */

static void add_node(tl_buffer *out, const tl_flame_tree *tree, const tl_flame_node *node) {
    tl_text_format(out, "{\"level\":%" PRIu32, node->level);
    if (node->level)
        tl_text_format(out, ",\"%s\":%" PRIu32,
                       tl_flame_has_site(tree, node) ? "function" : "thread", node->label);
    add_amount(out, "self", (tl_amount){node->count, node->self_ns});
    add_amount(out, "total", (tl_amount){node->total_count, node->total_ns});
    if (node->folded_count)
        add_amount(out, "folded", (tl_amount){node->folded_count, node->folded_ns});
    tl_buffer_add_byte(out, '}');
}

static void add_tree(tl_buffer *out, const tl_flame_tree *tree, tl_hot *hot) {
    tl_buffer scratch = tl_buffer_make(&tl_heap);
    tl_buffer_add_string(out, "{\"functions\":[");
    for (uint32_t site = 0; site < tl_intern_count(&tree->sites); site++) {
        tl_hot_shown shown = tl_flame_function(tree, hot, site);
        tl_text_format(out, "%s{\"id\":%" PRIu64, site ? "," : "",
                       tl_site_number(tl_intern_get(&tree->sites, site)));
        add_text(out, ",\"name\":", shown.name);
        add_text(out, ",\"short_name\":", tl_hot_short_name(&scratch, shown.name));
        add_text(out, ",\"file\":", shown.file);
        tl_text_format(out, ",\"line\":%" PRIu32, shown.line);
        add_frame(out, hot, shown.frame);
        tl_buffer_add_byte(out, '}');
    }
    tl_buffer_free(&scratch);
    tl_buffer_add_string(out, "],\"nodes\":[");
    for (uint32_t node = 0; node < tl_flame_count(tree); node++) {
        tl_buffer_add_string(out, node ? "," : "");
        add_node(out, tree, tl_flame_at(tree, node));
    }
    tl_buffer_add_byte(out, ']');
    tl_hot_totals_json(out, hot);
    tl_buffer_add_byte(out, '}');
}

static bool answer_flame(tl_request *request) {
    question asked;
    uint64_t bottom_up = 0, by_thread = 0, fold_recursion = 0, limit = 20000;
    if (!read_question(request, &asked) ||
        !tl_request_number(request, "bottom_up", 1, &bottom_up) ||
        !tl_request_number(request, "by_thread", 1, &by_thread) ||
        !tl_request_number(request, "fold_recursion", 1, &fold_recursion) ||
        !tl_request_number(request, "limit", TL_FLAME_NODE_LIMIT, &limit))
        return false;
    bool ok = start(&asked, request->trace);
    if (ok) {
        tl_flame_tree tree;
        ok =
            tl_flame_gather_samples(&tree, &asked.hot, &asked.filter,
                                    &(tl_flame_shape){bottom_up, by_thread, fold_recursion, limit});
        if (ok)
            add_tree(&request->body, &tree, &asked.hot);
        tl_flame_tree_free(&tree);
    }
    finish(&asked);
    return tl_request_had_memory(request, ok);
}

/* ---- Source ---- */

static bool read_required(tl_request *request, const char *name, tl_text *text) {
    const char *given = tl_request_text(request, name);
    *text = tl_text_of(given);
    return given || tl_request_fail(request, 400, "%s is missing", name);
}

static bool answer_source(tl_request *request) {
    tl_text path;
    if (!read_required(request, "file", &path))
        return false;
    tl_buffer text = tl_buffer_make(&tl_heap);
    const tl_symbols *symbols = tl_snapshot_hold_symbols(request->snapshot, request->trace);
    bool is_stored = tl_symbols_source(symbols, request->trace, path, &text);
    tl_snapshot_release_symbols(request->snapshot);
    if (is_stored)
        add_text(&request->body, "{\"text\":", tl_buffer_text(&text));
    else
        tl_buffer_add_string(&request->body, "{\"text\":null");
    tl_buffer_add_byte(&request->body, '}');
    bool ok = !text.failed;
    tl_buffer_free(&text);
    return tl_request_had_memory(request, ok);
}

static void add_lines(tl_buffer *out, const tl_lines *source) {
    const char *before = "";
    add_text(out, "{\"file\":", source->sampled_path);
    tl_buffer_add_string(out, ",\"lines\":[");
    for (tl_sampled_line *line = NULL; (line = tl_keyed_next(&source->lines, line)); before = ",") {
        tl_text_format(out, "%s{\"line\":%" PRIu64, before, line->key.id);
        add_amount(out, "self", line->tallied.self);
        add_amount(out, "total", line->tallied.total);
        add_frame(out, source->hot, tl_hot_frame_at(&source->hot->all, line->frame)->frame);
        tl_buffer_add_byte(out, '}');
    }
    tl_buffer_add_byte(out, ']');
    tl_hot_totals_json(out, source->hot);
    tl_buffer_add_byte(out, '}');
}

static bool answer_lines(tl_request *request) {
    question asked;
    tl_text path;
    if (!read_question(request, &asked) || !read_required(request, "file", &path))
        return false;
    bool ok = start(&asked, request->trace);
    tl_lines source = tl_lines_make(&asked.hot, path);
    ok = ok && tl_lines_count(&source, &asked.hot, &asked.filter);
    if (ok)
        add_lines(&request->body, &source);
    tl_lines_free(&source);
    finish(&asked);
    return tl_request_had_memory(request, ok);
}

/* ---- Machine code ---- */

static void add_calls(tl_buffer *out, const tl_symbol *symbol) {
    tl_buffer_add_string(out, ",\"calls\":[");
    for (size_t i = 0; i < symbol->count; i++) {
        add_text(out, i ? ",{\"function\":" : "{\"function\":", symbol->calls[i].function);
        add_text(out, ",\"file\":", symbol->calls[i].file);
        tl_text_format(out, ",\"line\":%" PRIu32 "}", symbol->calls[i].line);
    }
    tl_buffer_add_byte(out, ']');
}

static void add_code(tl_buffer *out, const tl_disassembly *code) {
    tl_buffer scratch = tl_buffer_make(&tl_heap);
    size_t count = tl_instruction_count(code);
    add_text(out, "{\"name\":", code->name);
    if (count)
        tl_buffer_add_string(out, ",\"missing\":null");
    else
        add_text(out, ",\"missing\":", tl_text_of(code->why.message));
    tl_buffer_add_string(out, ",\"rows\":[");
    for (size_t i = 0; i < count; i++) {
        const tl_instruction *own = tl_instruction_at(code, i);
        tl_tallied_row row;
        tl_instruction_row(code, own, &row, &scratch);
        tl_buffer_add_string(out, i ? ",\n{" : "\n{");
        tl_row_members_json(out, tl_disassembly_columns, row.values);
        tl_symbol symbol;
        symbol.count = 0;
        if (!i || own->has_line != own[-1].has_line ||
            (own->has_line && own->line_address != own[-1].line_address)) {
            (void)tl_instruction_calls(code, own, &symbol);
            add_calls(out, &symbol);
        }
        tl_buffer_add_byte(out, '}');
    }
    tl_buffer_add_byte(out, ']');
    tl_hot_totals_json(out, code->hot);
    tl_buffer_add_byte(out, '}');
    out->failed |= scratch.failed;
    tl_buffer_free(&scratch);
}

static bool read_address(tl_request *request, uint64_t *address) {
    tl_text text;
    if (!read_required(request, "address", &text))
        return false;
    *address = strtoull(text.data, NULL, 16);
    return (text.size > 2 && text.size <= 18 && strncmp(text.data, "0x", 2) == 0 &&
            strspn(text.data + 2, "0123456789abcdefABCDEF") == text.size - 2) ||
           tl_request_fail(request, 400, "address must be like 0x1a40, not '%.64s'", text.data);
}

static bool answer_code(tl_request *request) {
    question asked;
    tl_text module;
    uint64_t address, att = 0;
    if (!read_question(request, &asked) || !read_required(request, "module", &module) ||
        !read_address(request, &address) || !tl_request_number(request, "att", 1, &att))
        return false;
    tl_hot *hot = &asked.hot;
    bool ok = start(&asked, request->trace);
    if (ok) {
        tl_stack_frame inside = {tl_disassembly_find_module(hot, module, address), address};
        tl_disassembly code;
        ok = tl_disassemble(&code, hot, inside, att) &&
             (!tl_instruction_count(&code) || tl_disassembly_count(&code, hot, &asked.filter));
        if (ok)
            add_code(&request->body, &code);
        tl_disassembly_free(&code);
    }
    finish(&asked);
    return tl_request_had_memory(request, ok);
}

#define SAMPLES "from_ns to_ns thread zone counter inlined"

const tl_route tl_hot_routes[] = {
    {"/api/hot", SAMPLES " search " TL_LIST_PARAMETERS, answer_functions, .is_long = true},
    {"/api/hot/flame", SAMPLES " process bottom_up by_thread fold_recursion limit", answer_flame,
     .is_long = true},
    {"/api/hot/lines", SAMPLES " process file", answer_lines, .is_long = true},
    {"/api/hot/code", SAMPLES " process module address att", answer_code, .is_long = true},
    {"/api/source", "file", .answer = answer_source},
    {0}};
