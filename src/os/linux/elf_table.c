/* What a file says without debug information: its symbol table, its stubs for calls to other
 * modules, and the ranges of its unwinding rules. */
#include "os/linux/elf_internal.h"

#include <stdlib.h>

typedef struct {
    tl_elf_range range;
    const char *name;
    bool is_local, is_sized;
} function;

/* Of several names for one address, the one that callers use comes first: malloc, not
 * __libc_malloc. */
static int compare_functions(const void *left, const void *right) {
    const function *a = left, *b = right;
    if (a->range.start != b->range.start)
        return a->range.start < b->range.start ? -1 : 1;
    const long differences[] = {b->is_sized - a->is_sized, a->is_local - b->is_local,
                                (long)strspn(a->name, "_") - (long)strspn(b->name, "_"),
                                (long)strcspn(a->name, "@") - (long)strcspn(b->name, "@")};
    for (size_t i = 0; i < TL_COUNT(differences); i++)
        if (differences[i])
            return differences[i] < 0 ? -1 : 1;
    return strcmp(a->name, b->name);
}

/* The vDSO's exported functions may be one jump to their nameless bodies. */
static void follow_jump(tl_os_elf *file, function found) {
    enum { JUMP = 0xe9, JUMP_SIZE = 5 };
    uint64_t at = found.range.start;
    if (!file->image || file->machine != EM_X86_64 || found.range.end - at != JUMP_SIZE ||
        at > file->image_size - JUMP_SIZE || (uint8_t)file->image[at] != JUMP)
        return;
    int32_t distance;
    memcpy(&distance, file->image + at + 1, sizeof distance);
    tl_os_place body;
    if (!tl_elf_find_unwind_range(file, found.range.end + (uint64_t)distance, &body))
        return;
    found.range = (tl_elf_range){body.start, body.start + body.size};
    tl_buffer_add(&file->functions, &found, sizeof found);
}

static void add_functions(tl_os_elf *file, Elf_Scn *section, const GElf_Shdr *table) {
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        const char *name = elf_strptr(file->elf, table->sh_link, symbol.st_name);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF || !name ||
            !*name)
            continue;
        uint64_t start = symbol.st_value;
        function found = {{start, start + symbol.st_size},
                          name,
                          GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
                          symbol.st_size != 0};
        /* One from assembly may have no size. Where all are listed, it lasts until the next. */
        GElf_Shdr home;
        if (!found.is_sized && table->sh_type == SHT_SYMTAB &&
            gelf_getshdr(elf_getscn(file->elf, symbol.st_shndx), &home))
            found.range.end = home.sh_addr + home.sh_size;
        tl_buffer_add(&file->functions, &found, sizeof found);
        follow_jump(file, found);
    }
    file->weight += 4 * table->sh_size; /* with the names */
}

static void read_table(tl_os_elf *file) {
    file->has_read_table = true;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) &&
            header.sh_type == (file->facts.has_table ? SHT_SYMTAB : SHT_DYNSYM))
            add_functions(file, section, &header);
    function *all = TL_ITEMS(function, &file->functions);
    size_t count = TL_LENGTH(function, &file->functions), kept = 0;
    if (count)
        qsort(all, count, sizeof *all, compare_functions);
    for (size_t i = 0; i < count; i++) {
        function *last = kept ? &all[kept - 1] : NULL;
        if (last && (last->range.start == all[i].range.start ||
                     (last->is_sized && all[i].range.end <= last->range.end)))
            continue;
        if (last && !last->is_sized)
            last->range.end = tl_min(last->range.end, all[i].range.start);
        all[kept++] = all[i];
    }
    file->functions.size = kept * sizeof *all;
}

bool tl_elf_find_in_table(tl_os_elf *file, uint64_t address, tl_os_place *place) {
    if (!file->has_read_table)
        read_table(file);
    const function *found = tl_elf_range_before(&file->functions, sizeof *found, address);
    if (!found || address >= found->range.end)
        return false;
    place->start = found->range.start;
    place->size = found->range.end - found->range.start;
    place->calls[0].function = tl_elf_readable_name(file, found->name);
    return true;
}

/* The contents of the first section whose name starts so and, unless it is 0, has this address. */
static tl_text section_bytes(tl_os_elf *file, const char *prefix, uint64_t address,
                             GElf_Shdr *header) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *name = tl_elf_section_name(file->elf, section, header);
        if (strncmp(name, prefix, strlen(prefix)) != 0 ||
            (address && address - header->sh_addr >= header->sh_size))
            continue;
        const Elf_Data *data = elf_rawdata(section, NULL);
        if (data && data->d_buf && data->d_size == header->sh_size)
            return (tl_text){data->d_buf, data->d_size};
    }
    return (tl_text){"", 0};
}

static uint64_t signed_word(const char *bytes) {
    int32_t word;
    memcpy(&word, bytes, sizeof word);
    return (uint64_t)word;
}

/* ---- Stubs ---- */

static const char *name_of_relocation(tl_os_elf *file, const GElf_Shdr *header,
                                      const GElf_Rela *relocation) {
    tl_os_place chooser;
    if (GELF_R_TYPE(relocation->r_info) == R_X86_64_IRELATIVE)
        return tl_elf_find_in_table(file, (uint64_t)relocation->r_addend, &chooser)
                   ? chooser.calls[0].function
                   : NULL;
    Elf_Scn *table = elf_getscn(file->elf, header->sh_link);
    GElf_Shdr table_header;
    GElf_Sym symbol;
    const char *name =
        gelf_getshdr(table, &table_header) &&
                gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol)
            ? elf_strptr(file->elf, table_header.sh_link, symbol.st_name)
            : NULL;
    return name && *name ? tl_elf_readable_name(file, name) : NULL;
}

/* The function whose address the loader puts at `slot`. */
static const char *name_of_slot(tl_os_elf *file, uint64_t slot) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA
                             ? elf_getdata(section, NULL)
                             : NULL;
        GElf_Rela relocation;
        for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
            if (relocation.r_offset == slot)
                return name_of_relocation(file, &header, &relocation);
    }
    return NULL;
}

/* Whatever comes before it, each stub has a jump through its slot. */
bool tl_elf_find_stub(tl_os_elf *file, uint64_t address, tl_os_place *place) {
    enum { JUMP_SIZE = 6 };
    GElf_Shdr header;
    tl_text stubs = section_bytes(file, ".plt", address, &header);
    if (file->machine != EM_X86_64 || !stubs.size || !address)
        return false;
    uint64_t size = header.sh_entsize == 8 ? 8 : 16;
    uint64_t offset = (address - header.sh_addr) / size * size;
    const char *stub = stubs.data + offset, *name = tl_elf_text(file, stub);
    const char *jump = name || size > stubs.size - offset
                           ? NULL
                           : memmem(stub, size - JUMP_SIZE + 2, "\xff\x25", 2);
    const char *target = jump ? name_of_slot(file, header.sh_addr + (uint64_t)(jump - stubs.data) +
                                                       JUMP_SIZE + signed_word(jump + 2))
                              : NULL;
    if (target) {
        tl_buffer text = tl_buffer_make(&tl_heap);
        tl_buffer_add_string(&text, target);
        tl_buffer_add_string(&text, "@plt");
        name = tl_elf_keep_text(file, stub, &text);
    }
    place->start = header.sh_addr + offset;
    place->size = size;
    place->calls[0].function = name;
    return true;
}

/* ---- Unwinding rules ----
 *
 * .eh_frame_hdr is four bytes of version and encodings, a pointer, a count, and then in order a
 * function's start and the place of its rules, both counted from the section. Linkers all choose
 * 32 bits for these, as compilers do for the function's size, 12 bytes into its rules. */

bool tl_elf_find_unwind_range(tl_os_elf *file, uint64_t address, tl_os_place *place) {
    enum { HEAD = 12, ROW = 8, SIZE_AT = 12 };
    GElf_Shdr header, rules_header;
    tl_text index = section_bytes(file, ".eh_frame_hdr", 0, &header);
    if (index.size < HEAD || memcmp(index.data, "\x01\x1b\x03\x3b", 4) != 0)
        return false;
    const char *rows = index.data + HEAD;
    size_t low = 0;
    for (size_t high = tl_min(signed_word(index.data + 8), (index.size - HEAD) / ROW);
         low < high;) {
        size_t middle = (low + high) / 2;
        if (header.sh_addr + signed_word(rows + middle * ROW) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;
    const char *row = rows + (low - 1) * ROW;
    uint64_t start = header.sh_addr + signed_word(row);
    uint64_t size_at = header.sh_addr + signed_word(row + 4) + SIZE_AT;
    tl_text rules = section_bytes(file, ".eh_frame", size_at, &rules_header);
    uint64_t offset = rules.size ? size_at - rules_header.sh_addr : 0;
    uint64_t size = rules.size >= 4 && offset <= rules.size - 4
                        ? (uint32_t)signed_word(rules.data + offset)
                        : 0;
    if (address - start >= size)
        return false;
    place->start = start;
    place->size = size;
    return true;
}
