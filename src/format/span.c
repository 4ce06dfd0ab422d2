#include "format/span.h"

void tl_span_start(tl_span_state *span, tl_allocator *allocator) {
    *span = (tl_span_state){.sites = tl_intern_make(allocator),
                            .sampled = tl_buffer_make(allocator),
                            .cells = tl_map_make(allocator),
                            .tallies = tl_map_make(allocator),
                            .pool = tl_pool_make(allocator)};
    static const char empty_site[5] = {0};
    (void)tl_span_site(span, (tl_text){empty_site, sizeof empty_site});
}

void tl_span_free(tl_span_state *span) {
    tl_intern_free(&span->sites);
    tl_buffer_free(&span->sampled);
    tl_map_free(&span->cells);
    tl_map_free(&span->tallies);
    tl_pool_free(&span->pool);
}

uint32_t tl_span_site(tl_span_state *span, tl_text encoded) {
    uint32_t site = tl_intern_add(&span->sites, encoded);
    span->failed |= site >= TL_SPAN_SITE_LIMIT;
    return span->failed ? 0 : site;
}

tl_cell *tl_span_cell(tl_span_state *span, uint32_t thread, uint32_t site) {
    tl_map_entry *entry = tl_map_put(&span->cells, (uint64_t)thread << 32 | site);
    if (entry && entry->pointer)
        return entry->pointer;
    tl_cell *cell = entry ? tl_pool_take(&span->pool, sizeof *cell) : NULL;
    if (!cell) {
        span->failed = true;
        return NULL;
    }
    cell->site = site;
    cell->thread = thread;
    cell->begin_code =
        TL_CODE_BEGIN + 2 * site < UINT8_MAX ? TL_CODE_BEGIN + 2 * site : TL_CODE_BEGIN_WIDE;
    *(span->last_cell ? &span->last_cell->next : &span->first_cell) = cell;
    return entry->pointer = span->last_cell = cell;
}

size_t tl_span_weight(const tl_span_state *span) {
    size_t entries = tl_intern_count(&span->sites) + span->cells.count + span->tallies.count;
    /* Names count twice: they are copied once more to be written. */
    return 2 * span->sites.bytes.size + span->pool.size + entries * 2 * sizeof(tl_map_entry);
}

static void add_tally(tl_buffer *out, tl_tally tally) {
    tl_buffer_add_number(out, tally.kind);
    tl_buffer_add_number(out, tally.cause);
    tl_buffer_add_number(out, tally.site);
    tl_buffer_add_number(out, tally.count);
}

void tl_span_summarise(const tl_span_state *span, tl_buffer *tallies, tl_buffer *cells,
                       tl_buffer *scratch) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&span->tallies, entry));)
        add_tally(tallies, tl_tally_from(entry->key, entry->number));
    for (uint32_t kind = 0; kind < TL_RECORD_KINDS; kind++)
        if (span->counts[kind])
            add_tally(tallies, (tl_tally){.kind = kind, .count = span->counts[kind]});
    for (const tl_cell *cell = span->first_cell; cell; cell = cell->next) {
        if (!cell->measure.count)
            continue;
        scratch->size = 0;
        tl_measure_encode(&cell->measure, scratch);
        tl_buffer_add_number(cells, cell->thread);
        tl_buffer_add_number(cells, cell->site);
        tl_buffer_add_text(cells, tl_buffer_text(scratch));
    }
}
