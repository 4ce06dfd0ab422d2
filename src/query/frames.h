/* Frame marks, begins and ends, paired into frames.
 *
 * A set's frames count from 0, so that a number is the program's own loop index. With marks, frame
 * 0 is what comes before the first, and has no known start or duration. */
#ifndef TL_QUERY_FRAMES_H
#define TL_QUERY_FRAMES_H

#include "query/filter.h"
#include "query/named.h"

#define TL_FRAME_KINDS (TL_KIND(FRAME) | TL_KIND(FRAME_BEGIN) | TL_KIND(FRAME_END))

/* What reports call the set with the empty name. */
#define TL_MAIN_FRAMES "(main)"

/* An item of a tl_named, or the first member of one. */
typedef struct {
    tl_named_key key;
    uint64_t number; /* of the frame under way; between an end and a begin, of the last */
    uint64_t start_ns;
    uint32_t site, thread; /* that started it */
    bool is_open;
    bool changes_thread;
    bool has_marks, has_brackets;
} tl_frame_set;

typedef enum {
    TL_FRAME_NONE,
    TL_FRAME_FINISHED,
    TL_FRAME_SPOILED, /* a gap lies in it, so it may really be several */
    /* The program's mistakes, at the event's site: */
    TL_FRAME_END_WITHOUT_BEGIN,
    TL_FRAME_BEGUN_TWICE, /* the open frame is dropped */
} tl_frame_outcome;

typedef struct {
    uint64_t number, start_ns, duration_ns;
    uint32_t thread; /* that started it */
} tl_frame;

/* Takes the set's next event of TL_FRAME_KINDS. `frame` is the one that was open, if any. */
tl_frame_outcome tl_frame_set_take(tl_frame_set *set, const tl_replay *replay,
                                   const tl_event *event, tl_frame *frame);

/* Whether events of the site's channel may be missing from the frame under way. */
bool tl_frame_set_has_gap(const tl_frame_set *set, const tl_replay *replay, uint32_t site);

/* The main set also answers to "main". */
bool tl_frame_set_is_kept(const tl_frame_set *set, const tl_replay *replay, tl_patterns names);

/* Calls `take` for each mistake in the range, with its encoded site, which lasts for the call.
 * False when out of memory, which is also what `take` returns then. */
typedef bool tl_frame_mistake_function(void *context, tl_frame_outcome mistake, tl_text site);
bool tl_frames_find_mistakes(tl_trace *trace, const tl_filter *range,
                             tl_frame_mistake_function *take, void *context);

#endif
