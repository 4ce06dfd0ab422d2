/* What the files of a cut share. */
#ifndef TL_CONVERT_CUT_INTERNAL_H
#define TL_CONVERT_CUT_INTERNAL_H

#include "convert/copy.h"
#include "query/keyed.h"

/* ---- What was declared (cut_declared.c) ----
 *
 * Masks, channels, parameters and modules are written with their process. Locks and plot settings
 * are written when something in the cut first uses them, so that the names of the others stay out
 * of it. */

#define TL_LATER_DECLARATIONS                                                                      \
    (TL_KIND(PLOT_SETTINGS) | TL_KIND(LOCK_CREATE) | TL_KIND(LOCK_NAME) | TL_KIND(LOCK_DESTROY))
#define TL_DECLARATIONS                                                                            \
    (TL_LATER_DECLARATIONS | TL_KIND(MASK) | TL_KIND(CHANNEL) | TL_KIND(PARAMETER) |               \
     TL_KIND(MODULE) | TL_KIND(SWITCH))

typedef struct {
    tl_source *source;
    tl_keyed masks, channels, parameters, modules, states, plots, locks,
        lock_names; /* by process */
} tl_declared;

static inline bool tl_cut_kinds_have(uint64_t kinds, const tl_record *record) {
    return record->kind < TL_RECORD_KINDS && (kinds >> record->kind & 1);
}

tl_declared tl_declared_make(tl_source *source);
void tl_declared_free(tl_declared *self);

/* These take records of the span that the source's reader has named. The first is for those of
 * TL_DECLARATIONS that are not copied, in any order; the second for all that are about to be. */
void tl_declared_note(tl_declared *self, uint32_t process, const tl_record *record);
void tl_declared_use(tl_declared *self, uint32_t process, const tl_record *record);

void tl_declared_write_settings(tl_declared *self, uint32_t process);

/* The scheduler's state of each thread that is alive. The first marks those as `is_present`. */
void tl_declared_mark_alive(tl_declared *self);
void tl_declared_write_states(tl_declared *self);

/* ---- How things stood when the range began (cut_past.c) ---- */

typedef struct {
    tl_source *source;
    tl_declared *declared;
    tl_keyed threads; /* those with zones open, or that have run fibers */
    uint64_t offset;  /* of the block being read */
} tl_past;

/* Reads outlines, and of the events only those that have declarations or a thread's last fiber.
 * It marks the threads that are sure to have zones open as `is_present`. */
void tl_past_survey(tl_past *self, tl_source *source, tl_declared *declared);
void tl_past_free(tl_past *self);

/* Whether the block may have a thread that is not left out, and passes the test. */
bool tl_past_block_has(tl_source *source, const tl_span *span, const tl_source_block *block,
                       bool (*test)(const tl_copy_thread *));

/* Before the range's events are copied. */
void tl_past_write_fibers(tl_past *self);
/* After: the open zones of the threads that had no event in it. */
void tl_past_write_resting(tl_past *self);

/* ---- cut_gpu.c ---- */

/* After the range is copied, but for its TL_RECORD_GPU_CONTEXTs: writes those that it needs, and
 * the timestamps that it lacks. */
void tl_cut_complete_gpu(tl_source *source, uint64_t start_ns);

/* ---- cut_order.c ---- */

/* Adds the processes and threads that the cut will have, in the input's order. After the survey. */
void tl_cut_define_in_order(tl_source *source);

#endif
