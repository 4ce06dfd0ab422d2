#include "query/hot_functions.h"

#include "base/text.h"
#include "query/calls.h"

typedef struct {
    tl_key key;
    uint64_t value; /* 1 more than it, so that 0 is none */
} numbered;

static uint32_t number_module(tl_hot_functions *self, uint64_t key) {
    tl_map_entry *entry = tl_map_put(&self->modules, tl_min(key, UINT64_MAX - 1));
    self->failed |= !entry;
    if (entry && !entry->number)
        entry->number = self->modules.count;
    return entry ? (uint32_t)entry->number : 0;
}

static void note_lowest(void *context, uint64_t kind, tl_text entry) {
    tl_hot_functions *self = context;
    if (kind != TL_SYMBOL_ADDRESS)
        return;
    tl_input input = tl_input_of(entry);
    uint32_t module = number_module(self, tl_input_number(&input));
    uint64_t address = tl_input_number(&input), start = address - tl_input_number(&input);
    numbered *lowest = tl_keyed_put(&self->lowest, module, start);
    self->failed |= !lowest;
    if (lowest && (!lowest->value || address < lowest->value))
        lowest->value = address + 1;
}

bool tl_hot_functions_start(tl_hot_functions *all, tl_trace *trace, bool inlined) {
    *all = (tl_hot_functions){.inlined = inlined,
                              .identities = tl_intern_make(&tl_heap),
                              .modules = tl_map_make(&tl_heap),
                              .known = TL_KEYED(numbered),
                              .lowest = TL_KEYED(numbered)};
    all->functions = all->frames = all->calls = all->scratch = tl_buffer_make(&tl_heap);
    tl_symbols_start(&all->symbols);
    return tl_symbols_load(&all->symbols, trace) && tl_symbols_visit(trace, note_lowest, all) &&
           !all->failed;
}

void tl_hot_functions_free(tl_hot_functions *all) {
    tl_symbols_free(&all->symbols);
    tl_intern_free(&all->identities);
    tl_buffer_free(&all->functions);
    tl_buffer_free(&all->frames);
    tl_buffer_free(&all->calls);
    tl_buffer_free(&all->scratch);
    tl_map_free(&all->modules);
    tl_keyed_free(&all->known);
    tl_keyed_free(&all->lowest);
}

/* The outermost call at the first known address of the function that starts there. */
static bool find_first_call(const tl_hot_functions *self, tl_stack_frame start, tl_call *call) {
    const tl_map_entry *module = tl_map_find(&self->modules, tl_min(start.module, UINT64_MAX - 1));
    const numbered *lowest =
        module ? tl_keyed_find(&self->lowest, (uint32_t)module->number, start.address) : NULL;
    tl_symbol symbol;
    if (!lowest || !tl_symbols_find(&self->symbols,
                                    (tl_stack_frame){start.module, lowest->value - 1}, &symbol))
        return false;
    *call = symbol.calls[symbol.count - 1];
    return true;
}

tl_text tl_hot_name_at(const tl_hot_functions *all, tl_stack_frame start) {
    tl_call first;
    return find_first_call(all, start, &first) ? first.function : tl_text_of("");
}

tl_text tl_hot_module_name(const tl_hot_functions *all, uint64_t key) {
    tl_described described;
    tl_frame_describe(&all->symbols, (tl_stack_frame){key, 0}, &described);
    return described.module;
}

static uint32_t add_function(tl_hot_functions *self, const tl_described *at, tl_call call) {
    uint64_t module = at->symbol.frame.module;
    self->scratch.size = 0;
    tl_site_encode(&self->scratch, &(tl_site){call.function, at->module, call.file,
                                              .channel = {(const char *)&module, sizeof module}});
    uint32_t id = tl_intern_add(&self->identities, tl_buffer_text(&self->scratch));
    self->failed |= id == TL_INTERN_FAILED || self->scratch.failed ||
                    (id == tl_hot_function_count(self) &&
                     !tl_buffer_extend(&self->functions, sizeof(tl_hot_function)));
    return id;
}

static bool is_in_file(const tl_described *at) {
    return at->module.size && at->module.data[0] != '[';
}

/* The function whose code it is. Its lines may be in several files, by #include or #line, so the
 * file that tells it from others is that of its start. */
static uint32_t add_host(tl_hot_functions *self, const tl_described *at) {
    const tl_symbol *symbol = &at->symbol;
    tl_call call = symbol->calls[symbol->count - 1], first;
    bool is_file = is_in_file(at);
    tl_buffer name = tl_buffer_make(&tl_heap);
    if (!at->is_named && !symbol->code_size) {
        tl_text module = at->module.size ? at->module : tl_text_of("[unknown]");
        tl_buffer_add_string(&name, is_file ? "[" : "");
        tl_buffer_add(&name, module.data, module.size);
        tl_buffer_add_string(&name, is_file ? "]" : "");
        call = (tl_call){tl_buffer_text(&name), tl_text_of(""), 0};
    } else if (find_first_call(self, (tl_stack_frame){symbol->frame.module, symbol->code_start},
                               &first)) {
        call.file = first.file;
    }
    uint32_t id = add_function(self, at, call);
    self->failed |= name.failed;
    tl_buffer_free(&name);
    if (!self->failed) {
        tl_hot_function_at(self, id)->has_own_code = true;
        tl_hot_function_at(self, id)->lacks_symbols = !at->is_named && is_file;
    }
    return id;
}

static void add_frame(tl_hot_functions *self, tl_stack_frame frame) {
    tl_described at;
    tl_frame_describe(&self->symbols, frame, &at);
    tl_hot_frame added = {frame, (uint32_t)TL_LENGTH(tl_hot_call, &self->calls),
                          (uint32_t)at.symbol.count, .is_in_file = is_in_file(&at)};
    for (size_t i = 0; i < at.symbol.count; i++) {
        tl_call call = at.symbol.calls[i];
        tl_hot_call own = {call.file, call.line, TL_NO_FUNCTION};
        if (i + 1 == at.symbol.count)
            own.function = add_host(self, &at);
        else if (self->inlined && call.function.size)
            own.function = add_function(self, &at, call);
        tl_buffer_add(&self->calls, &own, sizeof own);
    }
    tl_buffer_add(&self->frames, &added, sizeof added);
    self->failed |= self->calls.failed || self->frames.failed;
}

size_t tl_hot_resolve(tl_hot_functions *all, tl_text stack, uint32_t *frames) {
    tl_stack_frame decoded[TL_STACK_LIMIT];
    size_t count = tl_stack_decode(stack, decoded);
    if (!count)
        decoded[count++] = (tl_stack_frame){TL_NO_MODULE, 0};
    uint32_t module = 0;
    tl_symbol unused;
    for (size_t i = 0; i < count; i++) {
        tl_stack_frame frame = decoded[i];
        if (!i || frame.module != decoded[i - 1].module)
            module = number_module(all, frame.module);
        /* Generated code and broken chains have no end of addresses, and nothing to say of them. */
        if (frame.module == TL_NO_MODULE && !tl_symbols_find(&all->symbols, frame, &unused))
            frame.address = 0;
        numbered *known = tl_keyed_put(&all->known, module, frame.address);
        if (known && !known->value) {
            add_frame(all, frame);
            known->value = TL_LENGTH(tl_hot_frame, &all->frames);
        }
        if (!known || all->failed)
            return 0;
        frames[i] = (uint32_t)known->value - 1;
    }
    return count;
}

/* ---- Each function's hottest line ---- */

typedef struct {
    tl_key key; /* the function, and a hash of the file and the line */
    uint64_t weight;
    uint32_t frame, call; /* of its hottest address */
} line_sum;

/* Addresses settle ties, so that the choice does not depend on which core was the quicker. */
static bool is_hotter(const tl_hot_functions *self, uint64_t weight, uint32_t frame,
                      uint64_t other_weight, uint32_t other) {
    return weight != other_weight ? weight > other_weight
                                  : tl_hot_frame_at(self, frame)->frame.address <
                                        tl_hot_frame_at(self, other)->frame.address;
}

static bool sum_lines(const tl_hot_functions *self, uint32_t place, tl_keyed *lines) {
    const tl_hot_frame *frame = tl_hot_frame_at(self, place);
    for (uint32_t i = frame->first_call; i < frame->first_call + frame->call_count; i++) {
        const tl_hot_call *call = tl_hot_call_at(self, i);
        if (call->function == TL_NO_FUNCTION)
            continue;
        line_sum *line = tl_keyed_put(lines, call->function,
                                      tl_hash(call->file.data, call->file.size) + call->line);
        if (!line)
            return false;
        if (!line->weight || is_hotter(self, frame->weight, place,
                                       tl_hot_frame_at(self, line->frame)->weight, line->frame)) {
            line->frame = place;
            line->call = i;
        }
        line->weight += frame->weight;
    }
    return true;
}

bool tl_hot_find_places(tl_hot_functions *all) {
    tl_keyed lines = TL_KEYED(line_sum);
    size_t size = (tl_hot_function_count(all) + 1) * sizeof(uint64_t);
    uint64_t *best = tl_allocate_zeroed(&tl_heap, size);
    bool ok = best;
    for (uint32_t i = 0; ok && i < TL_LENGTH(tl_hot_frame, &all->frames); i++)
        ok = sum_lines(all, i, &lines);
    for (line_sum *line = NULL; ok && (line = tl_keyed_next(&lines, line));) {
        tl_hot_function *function = tl_hot_function_at(all, line->key.scope);
        uint64_t *weight = &best[line->key.scope];
        if (*weight && !is_hotter(all, line->weight, line->frame, *weight, function->frame))
            continue;
        *weight = line->weight;
        function->frame = line->frame;
        function->call = line->call;
    }
    tl_release(&tl_heap, best, size);
    tl_keyed_free(&lines);
    return ok;
}

tl_hot_shown tl_hot_show(const tl_hot_functions *all, uint32_t function) {
    const tl_hot_function *own = tl_hot_function_at(all, function);
    const tl_hot_call *call = tl_hot_call_at(all, own->call);
    tl_site identity = tl_site_decode(tl_intern_get(&all->identities, function));
    return (tl_hot_shown){identity.name, identity.function, call->file, call->line,
                          tl_hot_frame_at(all, own->frame)->frame};
}
