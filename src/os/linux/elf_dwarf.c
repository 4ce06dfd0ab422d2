/* Files, lines and inlined calls.
 *
 * libdw's own searches by address need .debug_aranges, which Clang leaves out, and walk a whole
 * unit each time. So units are indexed here, and a unit's functions at its first use. */
#include "os/linux/elf_internal.h"

#include <dwarf.h>
#include <stdlib.h>

enum { DEPTH_LIMIT = 256 }; /* of entries inside each other */

typedef struct {
    tl_elf_range range;
    Dwarf_Die entry;
} ranged;

static int compare_ranges(const void *left, const void *right) {
    uint64_t a = ((const tl_elf_range *)left)->start, b = ((const tl_elf_range *)right)->start;
    return (a > b) - (a < b);
}

static void sort_ranges(tl_os_elf *file, tl_buffer *ranges) {
    if (ranges->size)
        qsort(ranges->data, TL_LENGTH(ranged, ranges), sizeof(ranged), compare_ranges);
    file->weight += ranges->capacity;
}

/* Linkers move the code that they drop to address 0 or 1. */
static void add_ranges(tl_buffer *ranges, Dwarf_Die *entry) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end)
            tl_buffer_add(ranges, &(ranged){{start, end}, *entry}, sizeof(ranged));
}

static const ranged *find_range(const tl_buffer *ranges, uint64_t address) {
    const ranged *found = tl_elf_range_before(ranges, sizeof *found, address);
    return found && address < found->range.end ? found : NULL;
}

/* libdw reads and expands every section that it knows, and passes over one with no contents. */
static void hide_unused_sections(Elf *elf) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        static const char *const unused[] = {".debug_loc", ".debug_mac", ".debug_pub",
                                             ".debug_frame", ".debug_aranges"};
        GElf_Shdr header;
        const char *name = tl_elf_section_name(elf, section, &header);
        header.sh_type = SHT_NOBITS;
        for (size_t i = 0; i < TL_COUNT(unused); i++)
            if (strncmp(name, unused[i], strlen(unused[i])) == 0)
                (void)gelf_update_shdr(section, &header);
    }
}

static bool find_unit(tl_os_elf *file, uint64_t address, Dwarf_Die *unit) {
    if (!file->has_read_units) {
        file->has_read_units = true;
        hide_unused_sections(file->elf);
        file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
        file->weight += file->section_bytes;
        for (Dwarf_CU *at = NULL;
             file->dwarf && dwarf_get_units(file->dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
            if (unit->addr)
                add_ranges(&file->units, unit);
        sort_ranges(file, &file->units);
    }
    const ranged *found = find_range(&file->units, address);
    if (found)
        *unit = found->entry;
    return found;
}

void tl_elf_free_dwarf(tl_os_elf *file) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&file->unit_functions, entry));) {
        tl_buffer_free(entry->pointer);
        free(entry->pointer);
    }
    tl_map_free(&file->unit_functions);
    tl_buffer_free(&file->units);
    (void)dwarf_end(file->dwarf);
    file->dwarf = NULL;
}

/* ---- Functions ---- */

static bool is_type(int tag) {
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

/* A lambda's code may be under its class, inside another function. */
static void gather_functions(tl_buffer *ranges, Dwarf_Die *parent, unsigned depth) {
    Dwarf_Die entry;
    for (int result = depth < DEPTH_LIMIT ? dwarf_child(parent, &entry) : 1; result == 0;
         result = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_subprogram)
            add_ranges(ranges, &entry);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_lexical_block || is_type(tag))
            gather_functions(ranges, &entry, depth + 1);
    }
}

static const ranged *find_function(tl_os_elf *file, Dwarf_Die *unit, uint64_t address) {
    tl_map_entry *known = tl_map_find(&file->unit_functions, (uintptr_t)unit->addr);
    if (known)
        return find_range(known->pointer, address);
    tl_buffer *ranges = malloc(sizeof *ranges);
    if (!ranges || !(known = tl_map_put(&file->unit_functions, (uintptr_t)unit->addr))) {
        free(ranges);
        return NULL;
    }
    *ranges = tl_buffer_make(&tl_heap);
    known->pointer = ranges;
    /* With -gsplit-dwarf, the entries are in a file of their own. */
    uint8_t type;
    Dwarf_Die split;
    bool is_split = dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                    type == DW_UT_skeleton && split.addr;
    gather_functions(ranges, is_split ? &split : unit, 0);
    sort_ranges(file, ranges);
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(unit, &lines, &count) == 0)
        file->weight += 48 * count;
    return find_range(ranges, address);
}

/* Moves to the call that is inlined in `scope` at the address, if there is one. */
static bool enter_inlined(Dwarf_Die *scope, uint64_t address, unsigned depth) {
    Dwarf_Die entry;
    for (int result = depth < DEPTH_LIMIT ? dwarf_child(scope, &entry) : 1; result == 0;
         result = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block)
            continue;
        bool is_placed = dwarf_hasattr(&entry, DW_AT_low_pc) || dwarf_hasattr(&entry, DW_AT_ranges);
        Dwarf_Die inner = entry;
        if (is_placed ? dwarf_haspc(&entry, address) <= 0 : tag == DW_TAG_inlined_subroutine)
            continue;
        if (tag == DW_TAG_inlined_subroutine || enter_inlined(&inner, address, depth + 1)) {
            *scope = inner;
            return true;
        }
    }
    return false;
}

/* ---- Names ---- */

static const char *text_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name, Dwarf_Word otherwise) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : otherwise;
}

static Dwarf_Die declaration_of(Dwarf_Die entry) {
    Dwarf_Attribute attribute;
    Dwarf_Die next;
    for (int step = 0; step < 8 &&
                       (dwarf_attr(&entry, DW_AT_abstract_origin, &attribute) ||
                        dwarf_attr(&entry, DW_AT_specification, &attribute)) &&
                       dwarf_formref_die(&attribute, &next);
         step++)
        entry = next;
    return entry;
}

/* Entries do not name their parents, but each lies between its parent and that one's sibling. */
static void add_scopes(tl_buffer *out, Dwarf_Die *entry) {
    Dwarf_Die scope, next;
    if (!dwarf_diecu(entry, &scope, NULL, NULL))
        return;
    int language = dwarf_srclang(&scope);
    if (language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
        language == DW_LANG_C11)
        return;
    for (unsigned depth = 0; depth < DEPTH_LIMIT && dwarf_child(&scope, &next) == 0; depth++) {
        do
            scope = next;
        while (dwarf_siblingof(&scope, &next) == 0 && next.addr <= entry->addr);
        if (scope.addr >= entry->addr)
            return;
        int tag = dwarf_tag(&scope);
        const char *name = text_of(&scope, DW_AT_name);
        if (!name)
            name = tag == DW_TAG_namespace ? "(anonymous namespace)"
                   : is_type(tag)          ? "{unnamed}"
                                           : NULL;
        tl_buffer_add_string(out, name ? name : "");
        tl_buffer_add_string(out, name ? "::" : "");
    }
}

/* GCC gives no linker's name to a function that other files cannot call. */
static const char *name_of(tl_os_elf *file, Dwarf_Die *function) {
    const char *name = text_of(function, DW_AT_linkage_name);
    name = name ? name : text_of(function, DW_AT_MIPS_linkage_name);
    if (name && strncmp(name, "_Z", 2) == 0)
        return tl_elf_readable_name(file, name);
    Dwarf_Die declaration = declaration_of(*function);
    const char *known = tl_elf_text(file, declaration.addr);
    if (known || !(name = text_of(function, DW_AT_name)))
        return known;
    tl_buffer text = tl_buffer_make(&tl_heap);
    add_scopes(&text, &declaration);
    tl_buffer_add_string(&text, name);
    return tl_elf_keep_text(file, declaration.addr, &text);
}

/* A relative path is from the folder in which the unit was compiled. */
static const char *path_of(tl_os_elf *file, Dwarf_Die *unit, const char *path) {
    const char *known = path ? tl_elf_text(file, path) : NULL, *rest = path;
    if (known || !path)
        return known;
    const char *folder = *path == '/' ? NULL : text_of(unit, DW_AT_comp_dir);
    size_t size = folder && *folder == '/' ? strlen(folder) : 0;
    for (const char *slash;;) {
        if (strncmp(rest, "./", 2) == 0) {
            rest += 2;
        } else if (size && strncmp(rest, "../", 3) == 0 && (slash = memrchr(folder, '/', size)) &&
                   slash > folder) {
            size = (size_t)(slash - folder);
            rest += 3;
        } else {
            break;
        }
    }
    tl_buffer text = tl_buffer_make(&tl_heap);
    tl_buffer_add(&text, folder, size);
    tl_buffer_add_string(&text, size ? "/" : "");
    tl_buffer_add_string(&text, rest);
    return tl_elf_keep_text(file, path, &text);
}

static const char *calling_file(tl_os_elf *file, Dwarf_Die *unit, Dwarf_Die *call) {
    Dwarf_Die own_unit;
    Dwarf_Files *files;
    return dwarf_diecu(call, &own_unit, NULL, NULL) &&
                   dwarf_getsrcfiles(&own_unit, &files, NULL) == 0
               ? path_of(
                     file, unit,
                     dwarf_filesrc(files, number_of(call, DW_AT_call_file, SIZE_MAX), NULL, NULL))
               : NULL;
}

/* ---- Looking up ---- */

void tl_elf_find_in_dwarf(tl_os_elf *file, uint64_t address, tl_os_place *place) {
    Dwarf_Die unit, scopes[TL_OS_PLACE_CALLS];
    if (!find_unit(file, address, &unit))
        return;
    const ranged *function = find_function(file, &unit, address);
    Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
    int line = 0;
    if (row && dwarf_lineno(row, &line) == 0) {
        place->calls[0].file = path_of(file, &unit, dwarf_linesrc(row, NULL, NULL));
        place->calls[0].line = (uint32_t)line;
    }
    if (!function)
        return;
    if (!place->size) {
        place->start = function->range.start;
        place->size = function->range.end - function->range.start;
    }
    size_t count = 0;
    Dwarf_Die scope = function->entry;
    do
        scopes[count++] = scope;
    while (count < TL_COUNT(scopes) && enter_inlined(&scope, address, 0));
    place->count = count;
    for (tl_os_call *call = place->calls; count--; call++) {
        call->function = name_of(file, &scopes[count]);
        if (count)
            call[1] = (tl_os_call){NULL, calling_file(file, &unit, &scopes[count]),
                                   (uint32_t)number_of(&scopes[count], DW_AT_call_line, 0)};
    }
}

static uint64_t address_of(Dwarf_Lines *lines, size_t index) {
    Dwarf_Addr address;
    return dwarf_lineaddr(dwarf_onesrcline(lines, index), &address) == 0 ? address : UINT64_MAX;
}

void tl_elf_list_lines(tl_os_elf *file, tl_elf_range range, tl_buffer *addresses) {
    Dwarf_Die unit;
    Dwarf_Lines *lines;
    size_t count, at = 0;
    if (!find_unit(file, range.start, &unit) || dwarf_getsrclines(&unit, &lines, &count) != 0)
        return;
    for (size_t high = count; at < high;) {
        size_t middle = (at + high) / 2;
        if (address_of(lines, middle) < range.start)
            at = middle + 1;
        else
            high = middle;
    }
    const char *last_path = NULL;
    for (int last_line = 0, line; at < count && address_of(lines, at) < range.end; at++) {
        uint64_t address = address_of(lines, at);
        Dwarf_Line *row = dwarf_onesrcline(lines, at);
        const char *path = dwarf_linesrc(row, NULL, NULL);
        /* Of the rows for one address, the last counts. */
        if (address_of(lines, at + 1) == address || dwarf_lineno(row, &line) != 0 ||
            (line == last_line && path == last_path))
            continue;
        tl_buffer_add(addresses, &address, sizeof address);
        last_line = line;
        last_path = path;
    }
}
