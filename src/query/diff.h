/* Two builds compared, a row for each name of a zone or a frame set. Each build is one run or
 * several. Zones come from the summaries, and memory follows the number of names and runs.
 *
 *   tl_diff_start, the options, tl_diff_add for each run (the old ones first), tl_diff_finish */
#ifndef TL_QUERY_DIFF_H
#define TL_QUERY_DIFF_H

#include "query/diff_noise.h"
#include "query/diff_runs.h"
#include "query/table.h"

typedef enum { TL_OLD, TL_NEW } tl_diff_side;

/* In the order of the rows. */
typedef enum {
    TL_VERDICT_SLOWER,
    TL_VERDICT_UNCLEAR, /* beyond the limit, either way, but within the noise */
    TL_VERDICT_FASTER,
    TL_VERDICT_NEW,
    TL_VERDICT_VANISHED,
    TL_VERDICT_SAME,
    TL_VERDICTS
} tl_verdict;

#define TL_DIFF_USUAL_LIMIT 10.0

/* A row's name has the colour of its site as its `number`. */
extern const tl_columns tl_diff_columns;
extern const char *const tl_diff_measure_names[TL_BY_LIMIT];

/* TL_BY_LIMIT if there is none of that name. */
tl_diff_measure tl_diff_measure_find(const char *name);

typedef struct {
    /* The options. The gate takes those of the rows that `gated` names, or else every zone. */
    tl_diff_measure measure;
    double limit_percent;
    bool has_gate;
    tl_patterns names;
    tl_patterns gated[2]; /* by tl_diff_kind */

    /* The result. */
    tl_table table;
    size_t runs[2]; /* by tl_diff_side */
    size_t verdicts[TL_VERDICTS];
    size_t judged, failed; /* by the gate */
    size_t doubted;        /* of those judged: above the limit, but within the noise */
    size_t scant;          /* and those with too few instances to tell their noise */
    bool at_face_value;    /* that was all of them, so they got no allowance */
    bool is_restless;      /* the zones changed shape, as they do on a busy machine */
    bool has_frames, gaps;
    double common_percent; /* three quarters of the zones changed by at least this; or 0 */

    tl_intern keys; /* a byte for the kind, and the name */
    tl_intern files;
    tl_buffer entries, records, samples, rows, shown;
    bool out_of_memory;
} tl_diff;

/* `diff` must not move, and tl_diff_free is needed whatever follows. */
void tl_diff_start(tl_diff *diff);
/* At most TL_DIFF_RUN_LIMIT for each side. It uses the filter's range and processes, and keeps
 * nothing of the trace. This and the next return false when out of memory. */
bool tl_diff_add(tl_diff *diff, tl_diff_side side, tl_trace *trace, const tl_filter *filter);
bool tl_diff_finish(tl_diff *diff);
void tl_diff_free(tl_diff *diff);

typedef enum { TL_IN_NEITHER, TL_IN_OLD, TL_IN_NEW, TL_IN_BOTH } tl_presence;

/* The last of those that holds for any row of this kind and pattern. */
tl_presence tl_diff_presence(const tl_diff *diff, tl_diff_kind kind, const char *pattern);

/* Tables for people have room for the total or for the total per frame. */
static inline bool tl_diff_shows_total(const tl_diff *diff) {
    return !diff->has_frames || diff->measure == TL_BY_TOTAL;
}

/* ---- In words (diff_words.c) ---- */

/* One sentence: what the gate found, or without one what changed. */
void tl_diff_headline(tl_buffer *out, const tl_diff *diff);
/* What else a reader must know, a sentence on each line. */
void tl_diff_notes(tl_buffer *out, const tl_diff *diff);
/* Those and the first `limit` rows, for a pull request. `problem` may be null; otherwise it is why
 * the gate has no answer. */
void tl_diff_markdown(tl_buffer *out, const tl_diff *diff, size_t limit, const char *problem);

#endif
