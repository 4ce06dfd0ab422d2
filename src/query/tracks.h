/* Everything on a timeline but the threads' zones: frames, plots, locks and the rest, each a track
 * of items on lanes. They need records to be paired across threads, so the file cannot hold them
 * ready. One thread builds them (query/tracks_build.h) while any number read. */
#ifndef TL_QUERY_TRACKS_H
#define TL_QUERY_TRACKS_H

#include "query/keyed.h"
#include "query/lanes.h"
#include "query/oncpu.h"
#include "query/series.h"

#include <pthread.h>

/* Symbol, name in routes, which item stands for several, whether they may overlap. */
#define TL_ITEM_KINDS(X)                                                                           \
    X(FRAMES, "frames", LONGEST, false)                                                            \
    X(IMAGES, "images", LONGEST, false)                                                            \
    X(ASYNC, "async", LONGEST, true)                                                               \
    X(CUSTOM, "custom", LONGEST, true)                                                             \
    X(GPU, "gpu", LONGEST, true)                                                                   \
    X(FIBERS, "fibers", LONGEST, false)                                                            \
    X(FLOWS, "flows", LONGEST, true)                                                               \
    X(MARKS, "marks", RANKED, false)                                                               \
    X(PROBLEMS, "problems", RANKED, true)                                                          \
    X(ABSENCES, "absences", LONGEST, true)                                                         \
    X(HOLDS, "holds", LONGEST, true)                                                               \
    X(WAITS, "waits", LONGEST, true)                                                               \
    X(SAMPLES, "samples", LONGEST, false)                                                          \
    X(STATES, "states", LONGEST, false) /* an item's lane is its state */                          \
    X(CORE, "core", LONGEST, false)                                                                \
    X(CRASHES, "crashes", LONGEST, false)                                                          \
    X(PLOT, "plot", VALUES, false)                                                                 \
    X(MEMORY, "memory", VALUES, false)
#define TL_AS_ITEM_KIND(symbol, name, order, overlap) TL_ITEMS_##symbol,
typedef enum { TL_ITEM_KINDS(TL_AS_ITEM_KIND) TL_ITEM_KIND_COUNT } tl_item_kind;

const char *tl_item_kind_name(tl_item_kind kind);

/* An item's flags, beside tl_zone_fate and TL_ZONE_OPEN. */
enum { TL_ITEM_FATE = 3, TL_ITEM_SHARED = 8, TL_ITEM_GAVE_UP = 16 };
/* The `number` of a problem. */
enum { TL_PROBLEM_IS_STALL, TL_PROBLEM_IS_GAP, TL_PROBLEM_IS_MISTAKE };
/* The last takes all that fit in no other. */
enum { TL_MOST_LANES = 32 };
/* Of a sample's outermost frames, so many are charted. */
enum { TL_CHARTED_FRAMES = 20 };

typedef struct {
    tl_item_kind kind;
    uint32_t process, thread;
    uint32_t name;            /* in the tracks' `names` */
    uint32_t lock;            /* the same for a lock's holds and waits */
    uint32_t color, settings; /* of a plot, as in its record; the second is also a GPU's API */
    tl_buffer lanes;          /* tl_series */
    tl_buffer busy;           /* tl_busy_lane for each, if items may overlap */
    tl_series images;         /* by frame, in the place of time */
    uint32_t number;          /* the CPU of a core, the counter of samples, or a GPU context */
    uint32_t depths;          /* of samples: the most frames that any has charted */
    bool has_current;         /* a thread or a core always has something under way */
    tl_item current;
} tl_item_track;

/* Something that has not ended yet, in a growing file. */
typedef struct {
    uint32_t track, lane;
    tl_item item;
} tl_open_item;

/* What a process's records say of when it ran, from the trace's start. */
typedef struct {
    tl_key key; /* the process */
    uint64_t first_ns, last_ns;
    uint64_t exited_ns; /* when the recorder noticed */
    bool has_exited;
} tl_life;

/* A track's id is its place, from 1. */
typedef struct tl_tracks {
    pthread_rwlock_t lock; /* for all that is not atomic: a builder may be slow to let go of it */
    tl_buffer tracks;      /* tl_item_track */
    tl_buffer open;        /* tl_open_item */
    tl_keyed lives;        /* tl_life */
    uint64_t covered_from_ns; /* as tl_info has it */
    tl_intern names;
    tl_spill spill;
    tl_schedule schedule; /* as far as they have come */
    tl_intern recent_labels;
    tl_buffer recent_places, label; /* uint64_t for each of those; the one being added */
    _Atomic uint64_t layout_version, items_version;
    _Atomic uint64_t built_ns;            /* from the trace's start */
    _Atomic bool building, has_shortfall; /* the first: they are well behind the file */
    uint64_t settled_size;                /* they have every record in this much of the file */
    bool has_ended;                       /* and nothing more will come */
    _Atomic bool are_inexact; /* having ended; building them again would put that right */
    tl_error shortfall;       /* why something is missing; empty if nothing is */
} tl_tracks;

void tl_tracks_start(tl_tracks *tracks);
void tl_tracks_free(tl_tracks *tracks);

/* ---- Reading, with the lock held ---- */

/* Null if there is none. */
static inline tl_item_track *tl_tracks_find(const tl_tracks *tracks, uint64_t id) {
    return id - 1 < TL_LENGTH(tl_item_track, &tracks->tracks)
               ? &TL_ITEMS(tl_item_track, &tracks->tracks)[id - 1]
               : NULL;
}

static inline uint32_t tl_item_track_lanes(const tl_item_track *track) {
    return (uint32_t)TL_LENGTH(tl_series, &track->lanes);
}

static inline bool tl_item_track_has_values(const tl_item_track *track) {
    return track->kind >= TL_ITEMS_PLOT;
}

/* Open items last until `end_ns`. False if the spill cannot be read. */
bool tl_tracks_tile(const tl_tracks *tracks, uint32_t id, uint32_t lane, tl_tile_place place,
                    uint64_t end_ns, tl_item_row *row);

/* As tl_series_pick, over all lanes. False if there is none. */
bool tl_tracks_pick(const tl_tracks *tracks, uint32_t id, tl_pick pick, uint64_t time_ns,
                    tl_item *item, uint32_t *lane);

/* Both lie in `storage`, and are empty if they cannot be read. The site may have a stack too. */
void tl_tracks_label(const tl_tracks *tracks, uint64_t label, tl_buffer *storage, tl_site *site,
                     tl_text *text);

/* That frame's image, or the nearest before it, as JPEG. False if there is none. */
bool tl_tracks_image(const tl_tracks *tracks, uint32_t id, uint64_t frame, tl_buffer *jpeg);

/* ---- Building, with the lock held to write. Failure is 0 or false. ---- */

/* Where to say why. */
static inline tl_error *tl_tracks_fall_short(tl_tracks *tracks) {
    tracks->has_shortfall = true;
    return &tracks->shortfall;
}

uint32_t tl_tracks_add_track(tl_tracks *tracks, tl_item_kind kind, uint32_t process,
                             uint32_t thread, tl_text name);
bool tl_tracks_add_item(tl_tracks *tracks, uint32_t id, const tl_item *item);
/* The same, on no lane before this one. */
bool tl_tracks_add_item_from(tl_tracks *tracks, uint32_t id, const tl_item *item, size_t lane);
/* Stays until `open` is emptied. */
bool tl_tracks_add_open_item(tl_tracks *tracks, uint32_t id, const tl_item *item);
/* Stays until it is replaced, or the track's `has_current` is cleared. */
bool tl_tracks_set_current(tl_tracks *tracks, uint32_t id, const tl_item *item);
bool tl_tracks_add_image(tl_tracks *tracks, uint32_t id, uint64_t frame, const tl_image *image);
/* Label 0 is the empty one. One that came lately is not stored again. */
uint64_t tl_tracks_add_label(tl_tracks *tracks, const tl_site *site, tl_text text);

#endif
