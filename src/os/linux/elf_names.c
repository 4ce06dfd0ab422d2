/* Names as they are shown. Each is made once, since demangling is slower than finding. */
#include "os/library.h"
#include "os/linux/elf_internal.h"

#include <stdlib.h>

enum { TEXT_LIMIT = 4096 };

const char *tl_elf_text(const tl_os_elf *file, const void *origin) {
    const tl_map_entry *entry = tl_map_find(&file->texts, (uintptr_t)origin);
    return entry ? entry->pointer : NULL;
}

const char *tl_elf_keep_text(tl_os_elf *file, const void *origin, tl_buffer *text) {
    tl_map_entry *entry = text->failed ? NULL : tl_map_put(&file->texts, (uintptr_t)origin);
    if (entry && !entry->pointer) {
        entry->pointer = strndup(tl_buffer_text(text).data, tl_min(text->size, TEXT_LIMIT));
        file->weight += text->size + 4 * sizeof *entry;
    }
    tl_buffer_free(text);
    return entry ? entry->pointer : NULL;
}

typedef char *demangler(const char *name, char *room, size_t *size, int *status);

/* Linking the C++ library would cost every command a millisecond and a megabyte. */
static demangler *find_demangler(void) {
    static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1"};
    static size_t tried;
    static demangler *found;
    while (!found && tried < TL_COUNT(libraries))
        (void)tl_os_load(libraries[tried++], &(tl_os_wanted){"__cxa_demangle", &found}, 1);
    return found;
}

/* Without a symbol's version, and the marks of the pieces and variants that compilers make. */
static size_t bare_size(const char *name) {
    static const char *const marks[] = {"@",           ".cold",      ".part.",      ".isra.",
                                        ".constprop.", ".lto_priv.", ".localalias", ".llvm."};
    size_t size = strlen(name);
    for (size_t i = 0; i < TL_COUNT(marks); i++) {
        const char *found = strstr(name, marks[i]);
        size_t end = found ? (size_t)(found - name) + strlen(marks[i]) : 0;
        bool is_word_start = i == 1 && found && name[end] && name[end] != '.';
        if (found > name && !is_word_start)
            size = tl_min(size, (size_t)(found - name));
    }
    return size;
}

const char *tl_elf_readable_name(tl_os_elf *file, const char *name) {
    const char *known = tl_elf_text(file, name);
    if (known)
        return known;
    char *bare = strndup(name, bare_size(name));
    demangler *demangle = bare && strncmp(bare, "_Z", 2) == 0 ? find_demangler() : NULL;
    char *readable = demangle ? demangle(bare, NULL, NULL, &(int){0}) : NULL;
    tl_buffer text = tl_buffer_make(&tl_heap);
    tl_buffer_add_string(&text, readable ? readable : bare ? bare : name);
    free(readable);
    free(bare);
    return tl_elf_keep_text(file, name, &text);
}
