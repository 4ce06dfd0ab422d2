#include "arena/catalog.h"

void *tl_catalog_at(const tl_arena *arena, uint32_t id, size_t size) {
    uint64_t offset = (uint64_t)id * TL_CATALOG_UNIT;
    bool inside = id && offset + size <= arena->layout.catalog_size &&
                  arena->layout.catalog_offset + offset + size <= arena->mapped_size;
    return inside ? arena->base + arena->layout.catalog_offset + offset : NULL;
}

tl_text tl_catalog_bytes(const tl_arena *arena, uint32_t id) {
    const tl_entry *entry = tl_catalog_at(arena, id, sizeof *entry);
    size_t header_size = entry ? entry->header_size : 0, size = entry ? entry->size : 0;
    const char *whole = entry ? tl_catalog_at(arena, id, header_size + size) : NULL;
    return whole ? (tl_text){whole + header_size, size} : tl_text_of("");
}

void tl_catalog_link(_Atomic uint32_t *list, tl_entry *entry, uint32_t id) {
    uint32_t first = atomic_load(list);
    do
        atomic_store_explicit(&entry->next, first, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(list, &first, id));
}

void *tl_catalog_step(const tl_arena *arena, tl_catalog_walk *walk, uint8_t kind, size_t size) {
    tl_entry *entry = tl_catalog_at(arena, walk->next, size);
    /* More entries than would fit means a loop. */
    if (!entry || entry->kind != kind || ++walk->steps > arena->layout.catalog_size / size)
        return NULL;
    walk->id = walk->next;
    walk->next = atomic_load_explicit(&entry->next, memory_order_relaxed);
    return entry;
}
