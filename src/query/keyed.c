#include "query/keyed.h"

#include <stdlib.h>

static tl_key *slot(const tl_keyed *table, size_t at) {
    return (tl_key *)(void *)(table->entries + at * table->entry_size);
}

/* The capacity is mixed in so that one table, walked in order, does not pile up in another. */
static size_t home(const tl_keyed *table, uint32_t scope, uint64_t id) {
    uint64_t hash = (id + table->capacity) * 0x9e3779b97f4a7c15;
    hash = ((hash ^ hash >> 32) + scope) * 0xd6e8feb86659fd93;
    return (hash ^ hash >> 32) & (table->capacity - 1);
}

static tl_key *probe(const tl_keyed *table, uint32_t scope, uint64_t id) {
    for (size_t at = home(table, scope, id);; at = (at + 1) & (table->capacity - 1)) {
        tl_key *key = slot(table, at);
        if (!key->used || (key->id == id && key->scope == scope))
            return key;
    }
}

static bool grow(tl_keyed *table) {
    tl_keyed larger = *table;
    larger.capacity = table->capacity ? table->capacity * 2 : 4;
    if (!(larger.entries = calloc(larger.capacity, larger.entry_size)))
        return false;
    for (tl_key *key = NULL; (key = tl_keyed_next(table, key));)
        memcpy(probe(&larger, key->scope, key->id), key, table->entry_size);
    free(table->entries);
    *table = larger;
    return true;
}

void tl_keyed_free(tl_keyed *table) {
    free(table->entries);
    *table = (tl_keyed){.entry_size = table->entry_size};
}

void *tl_keyed_find(const tl_keyed *table, uint32_t scope, uint64_t id) {
    tl_key *key = table->count ? probe(table, scope, id) : NULL;
    return key && key->used ? key : NULL;
}

void *tl_keyed_put(tl_keyed *table, uint32_t scope, uint64_t id) {
    if (table->count * 4 >= table->capacity * 3 && !grow(table))
        return NULL;
    tl_key *key = probe(table, scope, id);
    if (!key->used) {
        memset(key, 0, table->entry_size);
        *key = (tl_key){id, scope, true};
        table->count++;
    }
    return key;
}

void tl_keyed_remove(tl_keyed *table, void *entry) {
    /* An entry further on fills the hole unless that would put it before its home. */
    size_t mask = table->capacity - 1;
    size_t hole = (size_t)((uint8_t *)entry - table->entries) / table->entry_size;
    for (size_t ahead = 1; slot(table, (hole + ahead) & mask)->used; ahead++) {
        size_t at = (hole + ahead) & mask;
        const tl_key *key = slot(table, at);
        if (((at - home(table, key->scope, key->id)) & mask) >= ahead) {
            memcpy(slot(table, hole), key, table->entry_size);
            hole = at;
            ahead = 0;
        }
    }
    slot(table, hole)->used = false;
    table->count--;
}

void *tl_keyed_next(const tl_keyed *table, void *entry) {
    size_t at = entry ? (size_t)((uint8_t *)entry - table->entries) / table->entry_size + 1 : 0;
    for (; at < table->capacity; at++)
        if (slot(table, at)->used)
            return slot(table, at);
    return NULL;
}

void tl_keyed_sort(tl_keyed *table, int (*compare)(const void *, const void *)) {
    size_t count = 0;
    for (tl_key *key = NULL; (key = tl_keyed_next(table, key));)
        memmove(slot(table, count++), key, table->entry_size);
    table->capacity = count;
    if (count)
        qsort(table->entries, count, table->entry_size, compare);
}
