/* A hash table of structs that start with a tl_key. Unlike tl_map it takes every 64-bit id, as
 * programs may use any, within a scope such as a process, and it keeps the structs in place. */
#ifndef TL_QUERY_KEYED_H
#define TL_QUERY_KEYED_H

#include "base/bytes.h"

typedef struct {
    uint64_t id;
    uint32_t scope;
    bool used;
} tl_key;

typedef struct {
    size_t entry_size;
    uint8_t *entries;
    size_t count, capacity;
} tl_keyed;

#define TL_KEYED(type) ((tl_keyed){.entry_size = sizeof(type)})

/* Leaves it empty, and fit for use. */
void tl_keyed_free(tl_keyed *table);

/* An entry stays valid until the next put or remove. */
void *tl_keyed_find(const tl_keyed *table, uint32_t scope, uint64_t id);
/* Finds the entry, or adds one that is zero but for its key. Null when out of memory. */
void *tl_keyed_put(tl_keyed *table, uint32_t scope, uint64_t id);
void tl_keyed_remove(tl_keyed *table, void *entry);

/* The entry after `entry`, or the first for null; null at the end. The order is arbitrary. */
void *tl_keyed_next(const tl_keyed *table, void *entry);

/* Puts the entries in the order of `compare`. Only tl_keyed_next
 * and tl_keyed_free may follow. */
void tl_keyed_sort(tl_keyed *table, int (*compare)(const void *, const void *));

#endif
