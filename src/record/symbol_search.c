/* Finding a module's binary and its debug file. Whatever its name or place, a file counts only if
 * it has the module's build id. */
#include "record/symbol_finder.h"

#include <stdio.h>
#include <stdlib.h>

#define SYSTEM_DEBUG "/usr/lib/debug"

typedef struct {
    tl_finder *finder;
    tl_finder_module *module;
    tl_text build_id;
} search;

static unsigned worth_of(const tl_os_elf *file) {
    const tl_os_elf_facts *facts = file ? tl_os_elf_about(file) : NULL;
    return !facts ? 0 : facts->has_lines ? 3 : facts->has_table ? 2 : 1;
}

static bool has_lines(const search *self) {
    return worth_of(self->module->debug) == 3;
}

static void replace_text(char **text, const char *with) {
    free(*text);
    *text = strdup(with);
}

/* It is of the module's build. */
static void accept_file(const search *self, tl_os_elf *file, const char *path) {
    tl_finder_module *module = self->module;
    if (!module->code && tl_os_elf_about(file)->has_code)
        module->code = file;
    if (worth_of(file) > worth_of(module->debug)) {
        if (module->debug != module->code)
            tl_os_elf_close(module->debug);
        module->debug = file;
        replace_text(&module->found, path);
    }
    if (module->code != file && module->debug != file)
        tl_os_elf_close(file);
}

static void refuse(const search *self, const char *path, tl_text build_id) {
    replace_text(&self->module->refused, path);
    self->module->refused_id.size = 0;
    tl_buffer_add(&self->module->refused_id, build_id.data, build_id.size);
}

/* With `is_meant`, it is worth saying if the file is of another build. */
static void offer(const search *self, tl_os_elf *file, const char *path, bool is_meant) {
    if (!file)
        return;
    tl_text build_id = tl_os_elf_about(file)->build_id;
    if (tl_text_equal(build_id, self->build_id)) {
        accept_file(self, file, path);
        return;
    }
    if (is_meant)
        refuse(self, path, build_id);
    tl_os_elf_close(file);
}

/* ---- Where the program had it ---- */

static void try_recorded_path(const search *self) {
    const tl_finder *finder = self->finder;
    tl_finder_module *module = self->module;
    int descriptor = module->descriptor;
    module->descriptor = -1;
    if (descriptor < 0 && (finder->trusts_sources || self->build_id.size || finder->until_wall_ns))
        descriptor = tl_os_regular_open(module->path, &finder->user);
    if (descriptor >= 0 && !self->build_id.size && finder->until_wall_ns &&
        tl_os_input_modified_ns(descriptor) > finder->until_wall_ns) {
        refuse(self, module->path, tl_text_of(""));
        tl_os_close(descriptor);
    } else {
        offer(self, tl_os_elf_open(descriptor), module->path, true);
    }
}

static void offer_from_process(void *context, int descriptor) {
    const search *self = context;
    offer(self, tl_os_elf_open(descriptor), self->module->path, false);
}

/* A system library is as likely to be this machine's, wherever the trace is from. */
static void try_system(const search *self) {
    const char *path = self->module->path;
    const char *inside = strncmp(path, "/usr/", 5) == 0 ? path + 5 : path + (*path == '/');
    if (strncmp(inside, "lib", 3) == 0 || strncmp(inside, "bin/", 4) == 0)
        offer(self, tl_os_elf_open(tl_os_regular_open_beneath("/usr", inside)), path, false);
}

/* ---- Debug files ---- */

static void try_by_build_id(const search *self, const char *folder) {
    char hex[2 * 64 + 1] = "", path[TL_OS_PATH_SIZE];
    for (size_t i = 0; i < self->build_id.size; i++)
        (void)snprintf(hex + 2 * i, 3, "%02x", (uint8_t)self->build_id.data[i]);
    for (int is_code = 0; is_code < 2 && self->build_id.size > 1; is_code++)
        if ((is_code ? !self->module->code : !has_lines(self)) &&
            snprintf(path, sizeof path, "%s/.build-id/%.2s/%s%s", folder, hex, hex + 2,
                     is_code ? "" : ".debug") < (int)sizeof path)
            offer(self, tl_os_elf_open(tl_os_regular_open(path, NULL)), path, true);
}

static void try_debug_link(const search *self) {
    static const char *const around[][2] = {{"", ""}, {"", ".debug/"}, {SYSTEM_DEBUG, ""}};
    const tl_finder_module *module = self->module;
    const tl_os_elf_facts *facts = tl_os_elf_about(module->code);
    int folder_size = (int)(tl_file_name_of(module->path) - module->path);
    for (size_t i = 0; i < TL_COUNT(around) && facts->debug_link[0] && !has_lines(self); i++) {
        char path[TL_OS_PATH_SIZE];
        if (snprintf(path, sizeof path, "%s%.*s%s%s", around[i][0], folder_size, module->path,
                     around[i][1], facts->debug_link) >= (int)sizeof path)
            continue;
        tl_os_elf *file = tl_os_elf_open(tl_os_regular_open(path, &self->finder->user));
        if (file && !self->build_id.size && tl_os_elf_checksum(file) != facts->debug_checksum)
            tl_os_elf_close(file);
        else
            offer(self, file, path, true);
    }
}

/* ---- The folders to search ---- */

static bool add_to_index(void *context, const char *path) {
    enum { INDEX_LIMIT = 32 << 20 };
    tl_buffer *index = &((tl_finder *)context)->index;
    tl_os_elf *file =
        index->size < INDEX_LIMIT ? tl_os_elf_open(tl_os_regular_open(path, NULL)) : NULL;
    if (file) {
        tl_buffer_add_text(index, tl_os_elf_about(file)->build_id);
        tl_buffer_add_text(index, (tl_text){path, strlen(path) + 1});
    }
    tl_os_elf_close(file);
    return !tl_finder_gives_up(context);
}

/* The module's own name, or that with ".debug", or its debug link. */
static bool is_named_alike(const search *self, const char *path) {
    const tl_finder_module *module = self->module;
    const char *name = tl_file_name_of(path), *own = tl_file_name_of(module->path);
    size_t size = strlen(own);
    return (strncmp(name, own, size) == 0 && (!name[size] || strcmp(name + size, ".debug") == 0)) ||
           (module->code && strcmp(name, tl_os_elf_about(module->code)->debug_link) == 0);
}

static void try_index(const search *self) {
    tl_finder *finder = self->finder;
    const tl_folders *folders = &finder->options->search;
    for (size_t i = 0; !finder->has_index && i < folders->count; i++)
        tl_os_folder_walk(folders->items[i], add_to_index, finder);
    finder->has_index = true;
    for (tl_input input = tl_input_of(tl_buffer_text(&finder->index));
         !finder->index.failed && tl_input_more(&input) &&
         !(self->module->code && has_lines(self));) {
        tl_text build_id = tl_input_text(&input);
        const char *path = tl_input_text(&input).data;
        bool is_alike = is_named_alike(self, path);
        if (tl_text_equal(build_id, self->build_id) && (build_id.size || is_alike))
            offer(self, tl_os_elf_open(tl_os_regular_open(path, NULL)), path, true);
        else if (is_alike)
            refuse(self, path, build_id);
    }
}

static void ask_servers(const search *self) {
    tl_finder_module *module = self->module;
    for (int is_code = 0; is_code < 2; is_code++) {
        if (is_code ? module->code || self->finder->options->without_code : has_lines(self))
            continue;
        int descriptor = tl_os_debuginfod_open(self->build_id, is_code);
        if (descriptor < 0 && !is_code)
            module->server_error = descriptor;
        offer(self, tl_os_elf_open(descriptor), "a debuginfod server's file", true);
    }
}

void tl_finder_search(tl_finder *finder, tl_finder_module *module) {
    if (module->is_searched || strcmp(module->path, "[kernel]") == 0)
        return;
    module->is_searched = true;
    search self = {finder, module, tl_buffer_text(&module->build_id)};
    const tl_folders *folders = &finder->options->search;
    bool has_id = self.build_id.size;
    tl_os_elf *vdso = strstr(module->path, "vdso") ? tl_os_elf_open_vdso() : NULL;
    if (vdso && !has_id && finder->trusts_sources && strcmp(module->path, "[vdso]") == 0)
        accept_file(&self, vdso, module->path);
    else
        offer(&self, vdso, module->path, false);

    if (module->path[0] != '[' && finder->trusts_modules)
        try_recorded_path(&self);
    else if (has_id)
        try_system(&self);
    for (size_t i = 0;
         has_id && !module->code && i < finder->process_count && i < TL_COUNT(finder->processes);
         i++)
        tl_os_process_offer_module(finder->processes[i], module->path, &finder->user,
                                   offer_from_process, &self);
    if (module->code) { /* so the file at its path is merely a later build */
        free(module->refused);
        module->refused = NULL;
    }
    for (size_t i = 0; i <= folders->count; i++)
        try_by_build_id(&self, i < folders->count ? folders->items[i] : SYSTEM_DEBUG);
    if (module->code && finder->trusts_modules)
        try_debug_link(&self);
    if (!module->code || !has_lines(&self))
        try_index(&self);
    if (has_id && finder->options->asks_servers)
        ask_servers(&self);
    finder->open_modules += module->debug != NULL;
}

void tl_finder_close_module(tl_finder *finder, tl_finder_module *module) {
    finder->open_modules -= module->debug != NULL;
    if (module->debug != module->code)
        tl_os_elf_close(module->debug);
    tl_os_elf_close(module->code);
    module->code = module->debug = NULL;
    module->is_searched = false;
}
