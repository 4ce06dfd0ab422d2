#include "base/intern.h"

#include "base/hash.h"

tl_intern tl_intern_make(tl_allocator *allocator) {
    return (tl_intern){tl_buffer_make(allocator), tl_buffer_make(allocator),
                       tl_map_make(allocator)};
}

void tl_intern_free(tl_intern *set) {
    tl_buffer_free(&set->bytes);
    tl_buffer_free(&set->offsets);
    tl_map_free(&set->ids);
}

/* If it is not there, `key` is where it would go. */
static inline uint32_t find(const tl_intern *set, tl_text text, uint64_t *key) {
    *key = tl_hash(text.data, text.size) >> 1;
    for (tl_map_entry *entry; (entry = tl_map_find(&set->ids, *key)); ++*key)
        if (tl_text_equal(tl_intern_get(set, (uint32_t)entry->number), text))
            return (uint32_t)entry->number;
    return TL_INTERN_FAILED;
}

uint32_t tl_intern_find(const tl_intern *set, tl_text text) {
    uint64_t key;
    return find(set, text, &key);
}

uint32_t tl_intern_add(tl_intern *set, tl_text text) {
    uint64_t key;
    uint32_t id = find(set, text, &key);
    if (id != TL_INTERN_FAILED)
        return id;

    id = tl_intern_count(set);
    if (id == TL_INTERN_FAILED || !tl_buffer_reserve(&set->offsets, sizeof(size_t)) ||
        !tl_buffer_reserve(&set->bytes, TL_NUMBER_MAX_SIZE + text.size))
        return TL_INTERN_FAILED;
    tl_map_entry *entry = tl_map_put(&set->ids, key);
    if (!entry)
        return TL_INTERN_FAILED;
    entry->number = id;
    tl_buffer_add(&set->offsets, &set->bytes.size, sizeof(size_t));
    tl_buffer_add_text(&set->bytes, text);
    return id;
}

tl_text tl_intern_get(const tl_intern *set, uint32_t id) {
    tl_input input = tl_input_of(tl_buffer_text(&set->bytes));
    input.at += TL_ITEMS(size_t, &set->offsets)[id];
    return tl_input_text(&input);
}
