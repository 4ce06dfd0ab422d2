/* Frames: their symbols, and for sampled ones their functions' code and lines. */
#include "record/symbol_finder.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MODULE_LIMIT = 1 << 16,
    OPEN_LIMIT = 128,         /* modules with files open */
    WEIGHT_LIMIT = 256 << 20, /* of what has been read of them, but for the one in use */
    DONE_LIMIT = 1 << 18,
    FUNCTION_LIMIT = 1 << 20, /* bytes of one function's code */
    CODE_LIMIT = 32 << 20,
    LINE_LIMIT = 64 << 20, /* bytes of entries for the lines that no frame is at */
};

_Static_assert((int)TL_OS_PLACE_CALLS <= (int)TL_INLINE_LIMIT, "a place fits in a symbol");

void tl_finder_start(tl_finder *finder, const tl_symbol_options *options) {
    *finder = (tl_finder){.options = options, .program_folders = tl_intern_make(&tl_heap)};
    finder->programs = tl_intern_make(&tl_heap);
    finder->modules = finder->done = tl_map_make(&tl_heap);
    finder->out = finder->index = finder->entry = finder->bytes = finder->deferred =
        tl_buffer_make(&tl_heap);
}

void tl_finder_free(tl_finder *finder) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&finder->modules, entry));) {
        tl_finder_module *module = entry->pointer;
        tl_finder_close_module(finder, module);
        tl_os_close(module->descriptor);
        tl_buffer_free(&module->build_id);
        tl_buffer_free(&module->refused_id);
        free(module->path);
        free(module->found);
        free(module->refused);
        free(module);
    }
    tl_map_free(&finder->modules);
    tl_map_free(&finder->done);
    tl_intern_free(&finder->program_folders);
    tl_intern_free(&finder->programs);
    free(finder->newer_source);
    free(finder->older_binary);
    tl_buffer_free(&finder->out);
    tl_buffer_free(&finder->index);
    tl_buffer_free(&finder->entry);
    tl_buffer_free(&finder->bytes);
    tl_buffer_free(&finder->deferred);
}

void tl_finder_add_process(tl_finder *finder, uint32_t process_id, tl_text program) {
    enum { FOLDER_LIMIT = 16, PROGRAM_LIMIT = 64 };
    size_t others = TL_COUNT(finder->processes) - 1, count = finder->process_count;
    if (process_id) {
        finder->processes[count ? 1 + (count - 1) % others : 0] = process_id;
        finder->process_count++;
    }
    const char *slash = program.size ? memrchr(program.data, '/', program.size) : NULL;
    if (slash && tl_intern_count(&finder->program_folders) < FOLDER_LIMIT)
        (void)tl_intern_add(&finder->program_folders,
                            (tl_text){program.data, (size_t)(slash - program.data)});
    if (slash && tl_intern_count(&finder->programs) < PROGRAM_LIMIT)
        (void)tl_intern_add(&finder->programs, program);
}

void tl_finder_add_module(tl_finder *finder, const tl_module *module, int descriptor) {
    uint64_t key = tl_module_key(module);
    bool is_new = !tl_map_find(&finder->modules, key) && finder->modules.count < MODULE_LIMIT;
    tl_finder_module *kept = is_new ? malloc(sizeof *kept) : NULL;
    char *path = kept ? strndup(module->path.size ? module->path.data : "",
                                tl_min(module->path.size, TL_OS_PATH_SIZE))
                      : NULL;
    tl_map_entry *entry = path ? tl_map_put(&finder->modules, key) : NULL;
    if (!entry) {
        free(kept);
        free(path);
        tl_os_close(descriptor);
        return;
    }
    *kept = (tl_finder_module){key, path, .descriptor = descriptor};
    kept->build_id = kept->refused_id = tl_buffer_make(&tl_heap);
    tl_buffer_add(&kept->build_id, module->build_id.data, tl_min(module->build_id.size, 64));
    entry->pointer = kept;
}

bool tl_finder_gives_up(tl_finder *finder) {
    finder->has_given_up |= finder->heeds_interrupts && tl_os_interrupt_is_pending();
    return finder->has_given_up;
}

bool tl_finder_is_new(tl_finder *finder, uint64_t key, tl_want want) {
    tl_map_entry *entry = finder->done.count < DONE_LIMIT ? tl_map_put(&finder->done, key) : NULL;
    if (!entry || entry->number >= want)
        return false;
    entry->number = want;
    return true;
}

void tl_finder_give(tl_finder *finder, tl_symbol_kind kind) {
    tl_buffer *entry = &finder->entry;
    if (!entry->failed && tl_buffer_reserve(&finder->out, entry->size + 1 + TL_NUMBER_MAX_SIZE)) {
        tl_buffer_add_number(&finder->out, kind);
        tl_buffer_add_text(&finder->out, tl_buffer_text(entry));
    }
    entry->size = 0;
    if (entry->failed || entry->capacity > TL_SYMBOL_BLOCK_SIZE)
        tl_buffer_free(entry);
}

/* ---- Frames ---- */

static size_t weight_of(const tl_finder_module *module) {
    return tl_os_elf_weight(module->code) +
           (module->debug == module->code ? 0 : tl_os_elf_weight(module->debug));
}

/* Before a module is read anew. */
static void make_room(tl_finder *finder) {
    size_t weight = 0;
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&finder->modules, entry));)
        weight += weight_of(entry->pointer);
    bool has_too_many = finder->open_modules >= OPEN_LIMIT;
    for (tl_map_entry *entry = NULL; (has_too_many || weight > WEIGHT_LIMIT) &&
                                     (entry = tl_map_next(&finder->modules, entry));) {
        tl_finder_module *module = entry->pointer;
        tl_os_elf_rest(module->code);
        tl_os_elf_rest(module->debug);
        if (has_too_many && (module->code || module->debug))
            tl_finder_close_module(finder, module);
    }
}

/* What the macros expand to. The line that counts is the macro's own. */
static bool is_ticklines(const char *function) {
    static const char *const prefixes[] = {"tickline_", "tickline::", "___tracy_",
                                           "tracy::ScopedZone::", "tracy::Profiler::"};
    for (size_t i = 0; function && i < TL_COUNT(prefixes); i++)
        if (strncmp(function, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* libdw opens the further files that debug information names, so it gets no more rights than their
 * maker has. */
static bool describe(tl_finder *finder, const tl_finder_module *module, uint64_t address,
                     tl_symbol *symbol) {
    tl_os_place place;
    bool is_found = tl_os_user_assume(&finder->user) &&
                    tl_os_elf_describe(module->code, module->debug, address, &place);
    tl_os_user_resume(&finder->user);
    if (!is_found)
        return false;
    symbol->frame = (tl_stack_frame){module->key, address};
    symbol->code_start = place.size ? place.start : address;
    symbol->code_size = place.size;
    const tl_os_call *call = place.calls, *end = call + place.count;
    while (call + 1 < end && is_ticklines(call->function))
        call++;
    symbol->count = 0;
    do
        symbol->calls[symbol->count++] =
            (tl_call){tl_text_of(call->function), tl_text_of(call->file), call->line};
    while (++call < end);
    return true;
}

static bool look_up_known(const tl_finder *finder, tl_stack_frame frame, tl_symbol *symbol) {
    return finder->known && tl_symbols_find(finder->known, frame, symbol);
}

/* Returns the bytes that it took. */
static size_t give_symbol(tl_finder *finder, const tl_symbol *symbol) {
    tl_symbol known;
    if (look_up_known(finder, symbol->frame, &known) &&
        tl_symbol_worth(&known) >= tl_symbol_worth(symbol))
        return 0;
    tl_symbol_encode(&finder->entry, symbol);
    size_t size = finder->entry.size;
    tl_finder_give(finder, TL_SYMBOL_ADDRESS);
    return size;
}

static void give_code(tl_finder *finder, const tl_finder_module *module, tl_stack_frame start,
                      uint64_t size) {
    finder->bytes.size = 0;
    if ((finder->known && tl_symbols_has_code(finder->known, start)) ||
        finder->code_bytes + size > CODE_LIMIT ||
        !tl_os_elf_read_code(module->code, start.address, size, &finder->bytes))
        return;
    tl_buffer_add_number(&finder->entry, start.module);
    tl_buffer_add_number(&finder->entry, start.address);
    tl_buffer_add_text(&finder->entry, tl_buffer_text(&finder->bytes));
    tl_finder_give(finder, TL_SYMBOL_CODE);
    finder->code_bytes += size;
    finder->functions_stored++;
}

/* So that a disassembly can give every instruction its line. */
static void give_lines(tl_finder *finder, const tl_finder_module *module, uint64_t start,
                       uint64_t size) {
    tl_buffer starts = tl_buffer_make(&tl_heap);
    tl_buffer_add(&starts, &start, sizeof start);
    if (tl_os_user_assume(&finder->user))
        tl_os_elf_line_starts(module->debug, start + 1, size - 1, &starts);
    tl_os_user_resume(&finder->user);
    tl_symbol symbol;
    for (size_t i = 0; i < TL_LENGTH(uint64_t, &starts) && finder->line_bytes < LINE_LIMIT; i++)
        if (describe(finder, module, TL_ITEMS(uint64_t, &starts)[i], &symbol))
            finder->line_bytes += give_symbol(finder, &symbol);
    tl_buffer_free(&starts);
}

static void give_function(tl_finder *finder, const tl_finder_module *module,
                          const tl_symbol *symbol, tl_want want) {
    tl_stack_frame start = {module->key, symbol->code_start};
    uint64_t size = symbol->code_size, key = tl_frame_key(start);
    if (want < TL_WANT_CALLER || finder->options->without_code || !size || size > FUNCTION_LIMIT)
        return;
    if (tl_finder_is_new(finder, key, TL_WANT_CALLER))
        give_code(finder, module, start, size);
    if (want >= TL_WANT_HOT && tl_finder_is_new(finder, key, TL_WANT_HOT))
        give_lines(finder, module, start.address, size);
}

void tl_finder_take_frame(tl_finder *finder, tl_stack_frame frame, tl_want want) {
    const tl_map_entry *entry =
        frame.module == UINT64_MAX ? NULL : tl_map_find(&finder->modules, frame.module);
    if (!entry)
        return;
    tl_finder_module *module = entry->pointer;
    if (!module->is_searched || ((module->code || module->debug) && !weight_of(module)))
        make_room(finder);
    tl_finder_search(finder, module);
    tl_symbol found, known, *best = NULL;
    if (describe(finder, module, frame.address, &found)) {
        (void)give_symbol(finder, &found);
        give_function(finder, module, &found, want);
        best = &found;
    }
    if (look_up_known(finder, frame, &known) &&
        (!best || tl_symbol_worth(&known) >= tl_symbol_worth(best)))
        best = &known;
    module->frames++;
    if (!best)
        return;
    module->named += best->calls[best->count - 1].function.size > 0;
    module->with_lines += best->calls[0].file.size > 0;
    for (size_t i = 0; i < best->count; i++)
        tl_finder_take_file(finder, best->calls[i].file, want, module);
}

/* ---- Words ---- */

static void add_build_id(tl_buffer *out, const tl_buffer *id) {
    tl_buffer_add_string(out, id->size ? "" : "none");
    for (size_t i = 0; i < id->size; i++)
        tl_text_format(out, "%02x", id->data[i]);
}

void tl_finder_explain(const tl_finder *finder, const tl_finder_module *module, tl_buffer *out) {
    size_t start = out->size;
    if (module->with_lines) {
        tl_buffer_add_string(out, module->build_id.size || !module->found
                                      ? ""
                                      : "it has no build id, so the match is by name alone");
        return;
    }
    if (module->refused && !module->build_id.size && !module->refused_id.size) {
        tl_text_format(out, "refused %s: it has no build id, and has changed since",
                       module->refused);
    } else if (module->refused) {
        tl_text_format(out, "refused %s: its build id is ", module->refused);
        add_build_id(out, &module->refused_id);
        tl_buffer_add_string(out, ", and the recorded one is ");
        add_build_id(out, &module->build_id);
    } else if (module->found) {
        tl_buffer_add_string(out, module->named < module->frames ? "it is stripped, and no debug "
                                                                   "file was found"
                                                                 : "it has no debug information");
    } else if (!module->named) {
        tl_buffer_add_string(out, "no file was found with its build id, ");
        add_build_id(out, &module->build_id);
        tl_buffer_add_string(
            out, finder->trusts_modules
                     ? ""
                     : "; the paths in a trace of another machine or user are not opened");
    }
    int error = module->server_error;
    if (error)
        tl_text_format(out, "%sdebuginfod: %s", out->size > start ? "; " : "",
                       error == -ELIBACC  ? "libdebuginfod is not installed"
                       : error == -ENOENT ? "no server has it"
                                          : tl_os_error_text(error));
}
