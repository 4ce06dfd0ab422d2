#include "convert/import_table.h"

enum { MOST_BYTES = 8 << 20, LONGEST = 1024, MOST_PROBES = 64 };

typedef struct {
    uint32_t offset, first_size, second_size;
    uint64_t first_ends, second_ends;
} entry;

tl_import_table tl_import_table_make(size_t most) {
    tl_import_table self = {0};
    self.slots = self.entries = self.bytes = tl_buffer_make(&tl_heap);
    size_t slots = 16;
    while (slots < 2 * most)
        slots *= 2;
    if (tl_buffer_extend(&self.slots, slots * sizeof(uint32_t)))
        self.most = (uint32_t)most;
    return self;
}

void tl_import_table_free(tl_import_table *self) {
    tl_buffer_free(&self->slots);
    tl_buffer_free(&self->entries);
    tl_buffer_free(&self->bytes);
}

tl_pair tl_import_table_get(const tl_import_table *self, uint32_t number) {
    const entry *found = &TL_ITEMS(entry, &self->entries)[number - 1];
    const char *start = tl_buffer_text(&self->bytes).data + found->offset;
    return (tl_pair){{start, found->first_size}, {start + found->first_size, found->second_size}};
}

/* The last 8 bytes; or for a shorter text, a number that no other of its size has. */
static inline uint64_t ends_of(tl_text text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    uint64_t last;
    uint32_t low, high;
    if (text.size >= 8) {
        memcpy(&last, bytes + text.size - 8, 8);
        return last;
    }
    if (text.size < 4)
        return text.size ? bytes[0] | (uint64_t)bytes[text.size / 2] << 8 |
                               (uint64_t)bytes[text.size - 1] << 16
                         : 0;
    memcpy(&low, bytes, 4);
    memcpy(&high, bytes + text.size - 4, 4);
    return (uint64_t)high << 32 | low;
}

static inline uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/* An event has several of these looked up, and tl_hash would take a fifth of an import's time. */
static inline uint64_t hash_of(tl_text text, uint64_t ends) {
    uint64_t hash = text.size;
    for (size_t at = 0; at + 8 < text.size; at += 8) {
        uint64_t word;
        memcpy(&word, text.data + at, 8);
        hash = mix(hash, word);
    }
    return mix(hash << 8 | hash >> 56, ends);
}

/* But for what ends_of covers. */
static inline bool has_same_start(const uint8_t *kept, tl_text text) {
    for (size_t at = 0; at + 8 < text.size; at += 8)
        if (memcmp(kept + at, text.data + at, 8) != 0)
            return false;
    return true;
}

uint32_t tl_import_table_find(tl_import_table *self, tl_text first, tl_text second, bool may_add) {
    size_t size = first.size + second.size;
    if (size > LONGEST || !self->slots.size)
        return 0;
    entry wanted = {(uint32_t)self->bytes.size, (uint32_t)first.size, (uint32_t)second.size,
                    ends_of(first), ends_of(second)};
    uint64_t hash = mix(hash_of(first, wanted.first_ends), 3 * hash_of(second, wanted.second_ends));
    size_t mask = TL_LENGTH(uint32_t, &self->slots) - 1;
    for (size_t probe = 0; probe < MOST_PROBES; probe++) {
        uint32_t *slot = &TL_ITEMS(uint32_t, &self->slots)[(hash + probe) & mask];
        if (*slot) {
            const entry *at = &TL_ITEMS(entry, &self->entries)[*slot - 1];
            if (at->first_ends == wanted.first_ends && at->second_ends == wanted.second_ends &&
                at->first_size == first.size && at->second_size == second.size &&
                has_same_start(self->bytes.data + at->offset, first) &&
                has_same_start(self->bytes.data + at->offset + first.size, second))
                return *slot;
            continue;
        }
        if (!may_add || self->count == self->most)
            return 0;
        if (self->bytes.size > MOST_BYTES || !tl_buffer_reserve(&self->bytes, size + 1) ||
            !tl_buffer_reserve(&self->entries, sizeof wanted)) {
            self->most = self->count;
            return 0;
        }
        tl_buffer_add(&self->bytes, first.data, first.size);
        tl_buffer_add(&self->bytes, second.data, second.size);
        tl_buffer_add(&self->entries, &wanted, sizeof wanted);
        return *slot = ++self->count;
    }
    return 0;
}
