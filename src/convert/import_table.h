/* Numbers pairs of texts from 1, but only so many: what comes once it is full must be spelled out
 * wherever it is used. A pair that was refused once is always refused. */
#ifndef TL_CONVERT_IMPORT_TABLE_H
#define TL_CONVERT_IMPORT_TABLE_H

#include "base/buffer.h"

typedef struct {
    tl_text first, second;
} tl_pair;

typedef struct {
    uint32_t count, most;
    tl_buffer slots, entries, bytes;
} tl_import_table;

/* Out of memory, it refuses everything. */
tl_import_table tl_import_table_make(size_t most);
void tl_import_table_free(tl_import_table *self);

/* 0 if it is not there. With `may_add`, it is added if there is room. */
uint32_t tl_import_table_find(tl_import_table *self, tl_text first, tl_text second, bool may_add);

/* Valid until the next addition. */
tl_pair tl_import_table_get(const tl_import_table *self, uint32_t number);

/* Whether the texts, which may be short, are equal; quicker than a call for those. */
#define TL_IS(text, literal)                                                                       \
    ((text).size == sizeof(literal) - 1 && memcmp((text).data, literal, sizeof(literal) - 1) == 0)

#endif
