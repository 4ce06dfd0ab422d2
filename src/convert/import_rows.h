/* The processes and threads of an import, as they are written. Each enters the file only once it
 * has an event, by when the sort has brought all its metadata. */
#ifndef TL_CONVERT_IMPORT_ROWS_H
#define TL_CONVERT_IMPORT_ROWS_H

#include "convert/import_internal.h"

typedef struct tl_import_row_state {
    struct tl_import_row_state *process; /* itself, for a process's own row */
    uint32_t number;                     /* in the table, or 0 */
    tl_buffer pid, tid, name, group;     /* a process's labels are its group */
    tl_track_kind kind;
    uint64_t system_id; /* 1 + it, if the metadata gave one */
    int64_t sort_index;
    uint32_t process_id; /* a process's in the file; 0 until it is there */
    tl_track *track;
    tl_track *overlaps; /* for the zones that do not nest */
    /* import_write.c's: */
    tl_buffer open, waiting;
    int64_t last_start_ns;
} tl_row_state;

typedef struct {
    tl_importer *importer;
    tl_writer *writer;
    tl_buffer numbered; /* tl_row_state *, by number less 1 */
    tl_buffer others;   /* the same, for those of the present group, and their process's */
    uint32_t spare_pids;
} tl_import_rows;

tl_import_rows tl_import_rows_make(tl_importer *importer, tl_writer *writer);
void tl_import_rows_free(tl_import_rows *self);

/* These give null, or 0, only after a failure. */
tl_row_state *tl_import_rows_find(tl_import_rows *self, const tl_import_ref *row);
uint32_t tl_import_rows_process(tl_import_rows *self, tl_row_state *row);
tl_track *tl_import_rows_track(tl_import_rows *self, tl_row_state *row);
tl_track *tl_import_rows_overlaps(tl_import_rows *self, tl_row_state *row);

/* Takes a name, labels or a sort index. */
void tl_import_rows_describe(tl_import_rows *self, tl_row_state *row, const tl_import_item *item);

/* Writes the numbered rows that are in use, in the order that their metadata asks for. */
void tl_import_rows_list(tl_import_rows *self);

/* Forgets the threads that have no number, and perhaps such processes too. */
void tl_import_rows_drop_others(tl_import_rows *self, bool with_processes);

#endif
