#include "query/modules.h"

#include "query/keyed.h"
#include "query/spans.h"

#include <stdlib.h>

typedef struct {
    tl_modules *modules;
    tl_map places; /* by a module's key: 1 + its place in the list */
    tl_keyed seen; /* by that and an address */
} gatherer;

static bool add_frame(gatherer *self, tl_stack_frame frame) {
    tl_modules *modules = self->modules;
    tl_map_entry *place = tl_map_put(&self->places, frame.module);
    if (place && !place->number) {
        tl_module_use use = {.module = {tl_text_of(""), tl_text_of(""), 0}};
        (void)tl_symbols_module(&modules->symbols, frame.module, &use.module);
        tl_buffer_add(&modules->list, &use, sizeof use);
        place->number = TL_LENGTH(tl_module_use, &modules->list);
    }
    size_t count = self->seen.count;
    if (!place || modules->list.failed ||
        !tl_keyed_put(&self->seen, (uint32_t)place->number, frame.address))
        return false;
    if (self->seen.count == count)
        return true;
    tl_module_use *use = &TL_ITEMS(tl_module_use, &modules->list)[place->number - 1];
    tl_symbol symbol;
    bool is_known = tl_symbols_find(&modules->symbols, frame, &symbol);
    use->addresses++;
    use->named += is_known && symbol.calls[symbol.count - 1].function.size;
    use->with_lines += is_known && symbol.calls[0].line;
    return true;
}

static bool gather_span(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    bool ok = true;
    pthread_mutex_lock(lock);
    /* The last stands for those that were lost. */
    for (uint32_t site = 0; ok && site + 1 < reader->site_count; site++) {
        tl_stack_frame frames[TL_STACK_LIMIT];
        size_t count = tl_stack_decode(tl_site_decode(tl_reader_site(reader, site)).stack, frames);
        for (size_t i = 0; ok && i < count; i++)
            if (frames[i].module >= TL_FIRST_MODULE_KEY && frames[i].module != UINT64_MAX)
                ok = add_frame(context, frames[i]);
    }
    pthread_mutex_unlock(lock);
    return ok;
}

static int compare_paths(const void *left, const void *right) {
    const tl_module *a = &((const tl_module_use *)left)->module;
    const tl_module *b = &((const tl_module_use *)right)->module;
    int order = tl_text_compare(a->path, b->path);
    return order ? order : tl_text_compare(a->build_id, b->build_id);
}

tl_modules tl_modules_make(void) {
    tl_modules modules = {.list = tl_buffer_make(&tl_heap)};
    tl_symbols_start(&modules.symbols);
    return modules;
}

bool tl_modules_gather(tl_modules *modules, tl_trace *trace) {
    if (!trace->symbol_blocks.size)
        return true;
    gatherer self = {modules, tl_map_make(&tl_heap), TL_KEYED(tl_key)};
    bool ok = tl_symbols_load(&modules->symbols, trace) &&
              tl_spans_run(&(tl_span_job){trace, 0, UINT64_MAX, gather_span, &self});
    if (ok && modules->list.size)
        qsort(modules->list.data, TL_LENGTH(tl_module_use, &modules->list), sizeof(tl_module_use),
              compare_paths);
    tl_map_free(&self.places);
    tl_keyed_free(&self.seen);
    return ok;
}

void tl_modules_free(tl_modules *modules) {
    tl_buffer_free(&modules->list);
    tl_symbols_free(&modules->symbols);
}
