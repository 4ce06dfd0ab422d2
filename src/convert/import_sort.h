/* Sorts any amount of records in bounded memory. Each time that its memory is full it writes a
 * sorted run to a scratch file, and in the end it merges the runs. Add all, then read all.
 *
 * A failure is kept in `error`. Calls stay safe after it, and do nothing. */
#ifndef TL_CONVERT_IMPORT_SORT_H
#define TL_CONVERT_IMPORT_SORT_H

#include "query/spill.h"

/* Compared in this order. */
typedef struct {
    uint64_t group;
    int64_t time_ns;
    uint64_t rank, order;
} tl_sort_key;

typedef struct {
    size_t run_size;
    int error; /* a negative errno */
    bool is_reading;
    /* The run that is being filled. */
    tl_buffer records, entries, spare;
    bool has_groups;
    /* Those before it. Each is a stretch of `chunks`. */
    tl_spill spill;
    tl_buffer chunk, chunks, runs;
    tl_buffer cursors; /* a heap, whose first is at the record last given */
    bool has_given;
} tl_sorter;

tl_sorter tl_sorter_make(size_t run_size);
void tl_sorter_free(tl_sorter *self);

/* Room for a record of up to `most` bytes; null after a failure. The second call adds it. */
uint8_t *tl_sorter_reserve(tl_sorter *self, size_t most);
void tl_sorter_add(tl_sorter *self, const tl_sort_key *key, const uint8_t *end);

/* False at the end. The bytes last until the next call. */
bool tl_sorter_next(tl_sorter *self, tl_sort_key *key, tl_text *bytes);

#endif
