/* What the files that build tracks share. All of it runs with the tracks' lock held to write. */
#ifndef TL_QUERY_TRACKS_INTERNAL_H
#define TL_QUERY_TRACKS_INTERNAL_H

#include "query/flows_follow.h"
#include "query/frames.h"
#include "query/gpu_follow.h"
#include "query/locks_follow.h"
#include "query/memory_blocks.h"
#include "query/processes.h"
#include "query/tracks_build.h"

typedef struct {
    tl_tracks *tracks;
    tl_replay replay;
    tl_replay_news (*wait)(void *context);
    void *context;
    tl_keyed ids; /* of the tracks */
    size_t counts[TL_ITEM_KIND_COUNT];
    tl_buffer labels; /* uint64_t, by the replay's site; 0 until it is needed */
    tl_buffer text, stack;
    tl_life *life;            /* of the last record's process, or null */
    bool is_pausing;          /* the items that come now are still open */
    bool is_quiet, is_ending; /* as the file was last found */

    tl_mistakes mistakes;
    tl_named frame_sets;
    tl_keyed fibers; /* what each thread is running */
    tl_flows flows, async_zones;
    tl_locks locks;
    tl_blocks blocks;
    tl_gpu gpu;
    tl_buffer gpu_zones; /* that are yet to go on a track */
    uint64_t given_up;   /* kinds that had too much under way at once */

    tl_switches switches;
    tl_processes processes;
    tl_buffer machines;
    tl_map machine_of; /* by process: the first on its machine */
} tl_builder;

/* Which track. A thread's own has no name, and a named one no thread. `name` and `site` are the
 * replay's; only locks have a site. `number` is the track's. */
typedef struct {
    tl_item_kind kind;
    uint32_t process, thread, name, site, number;
} tl_track_key;

/* Finds or adds it. 0 if there are too many of its kind, or after a failure. */
uint32_t tl_builder_track(tl_builder *self, tl_track_key key);

/* 0 if there is none. */
uint32_t tl_builder_known_track(tl_builder *self, tl_track_key key);

/* The item's start is on the file's clock. */
void tl_builder_add(tl_builder *self, tl_track_key key, tl_item item);

/* For one of the replay's sites. */
uint64_t tl_builder_label(tl_builder *self, uint32_t site);

/* An event's `stored_stack` is a label that has only the stack, under its number of charted frames.
 */
enum { TL_STORED_LABEL_BITS = 58 };

static inline uint64_t tl_stored_label(const tl_event *event) {
    return event->stored_stack % (UINT64_C(1) << TL_STORED_LABEL_BITS);
}

/* ---- tracks_moments.c: records that stand alone ---- */

void tl_builder_take_moment(tl_builder *self, const tl_event *event);
void tl_builder_add_mistake(void *builder, tl_blame blame);

/* ---- tracks_pairs.c: records that pair ---- */

#define TL_PAIRED_KINDS                                                                            \
    (TL_FRAME_KINDS | TL_KIND(FRAME_IMAGE) | TL_KIND(FIBER) | TL_FLOW_KINDS | TL_ASYNC_KINDS |     \
     TL_MEMORY_KINDS | TL_LOCK_KINDS | TL_GPU_KINDS)

void tl_builder_start_pairs(tl_builder *self);
void tl_builder_take_pair(tl_builder *self, const tl_event *event);
/* Adds what is open, and leaves it so. */
void tl_builder_show_open_pairs(tl_builder *self);
void tl_builder_finish_pairs(tl_builder *self);

/* ---- tracks_gpu.c, for those above ---- */

void tl_builder_start_gpu(tl_builder *self);
void tl_builder_take_gpu(tl_builder *self, const tl_event *event);
void tl_builder_flush_gpu(tl_builder *self);
void tl_builder_finish_gpu(tl_builder *self);

/* ---- tracks_kernel.c: samples, and the records of TL_SWITCH_KINDS ---- */

#define TL_KERNEL_KINDS (TL_KIND(SAMPLE) | TL_SWITCH_KINDS)

void tl_builder_start_kernel(tl_builder *self);
void tl_builder_take_kernel(tl_builder *self, const tl_event *event);
void tl_builder_finish_kernel(tl_builder *self);

#endif
