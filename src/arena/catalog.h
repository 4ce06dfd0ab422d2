/* The arena's catalog: what events refer to, and what must be there for a reader that comes late.
 * Only the program adds entries, and none is ever removed. An entry is complete before an event or
 * a list names it. */
#ifndef TL_ARENA_CATALOG_H
#define TL_ARENA_CATALOG_H

#include "arena/arena.h"

enum {
    TL_ENTRY_SITE = 1,
    TL_ENTRY_CHANNEL = 2,
    TL_ENTRY_PARAMETER = 3,
    TL_ENTRY_DECLARATION = 4,
    TL_ENTRY_ARGUMENTS = 5,
    TL_ENTRY_MODULE = 6,
};

/* It never changes. */
typedef struct {
    uint8_t kind;
    uint8_t header_size; /* name, function and file follow after this many bytes */
    uint16_t flags;      /* TL_DETAIL_CUT */
    uint32_t line, color;
    uint16_t sizes[3];
    uint16_t reserved;
    uint32_t channel; /* its entry; 0 for the default one */
} tl_site_entry;

typedef struct {
    tl_entry entry; /* its bytes are the name */
    _Atomic int64_t value;
    _Atomic uint32_t requests; /* how often a recorder has set it */
    uint32_t is_boolean;
} tl_parameter_entry;

/* A module at one address. Its times are when the program last noticed each change; 0 for never. */
typedef struct {
    tl_entry entry; /* its bytes are the build id, then the path */
    uint64_t bias;
    _Atomic uint64_t loaded_ns, unloaded_ns;
    uint16_t machine, build_id_size;
    uint32_t reserved;
} tl_module_entry;

/* A slot for one declaration, as the bytes of a DETAIL event. It is reused, so readers copy it and
 * check that `sequence` stayed the same even number. */
typedef struct {
    tl_entry entry;
    _Atomic uint32_t sequence;
    _Atomic uint32_t tag;  /* the site's */
    _Atomic uint32_t size; /* 0 while the slot is free */
    uint32_t next_free, size_class;
    uint32_t reserved;
    uint64_t key; /* the program's, for a forked child to find it by; 0 if it is a thread's */
} tl_declaration_entry;

/* `size` bytes of the catalog, from entry `id`; null if they are not all there. */
void *tl_catalog_at(const tl_arena *arena, uint32_t id, size_t size);

/* The bytes after an entry's header; empty if they are not all there. */
tl_text tl_catalog_bytes(const tl_arena *arena, uint32_t id);

void tl_catalog_link(_Atomic uint32_t *list, tl_entry *entry, uint32_t id);

/* A place in a list. Start with its first id in `next`. */
typedef struct {
    uint32_t next, id, steps;
} tl_catalog_walk;

/* The next entry, newest first, which must have this kind and size; null at the end, or where the
 * list has been overwritten. */
void *tl_catalog_step(const tl_arena *arena, tl_catalog_walk *walk, uint8_t kind, size_t size);

#endif
