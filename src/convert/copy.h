/* Copying traces into a new one, a block at a time: what merge and cut share.
 *
 *   tl_copy_open, and tl_source_start for each input
 *   for each span: tl_source_list, then tl_source_copy or tl_source_pass for each block in turn
 *   tl_source_finish for each input, and tl_copy_publish
 *
 * Events go through the reader and the writer, so summaries and outlines are made anew. Processes
 * and threads get new ids, and sites are written only where they are used. Times are the input's,
 * unless they are said to be the copy's. A failure is kept in the writer's `sink.error`, and
 * tl_copy_publish reports it. */
#ifndef TL_CONVERT_COPY_H
#define TL_CONVERT_COPY_H

#include "convert/copy_time.h"
#include "format/outline_read.h"
#include "format/wants.h"
#include "os/draft.h"

typedef struct tl_source tl_source;

/* An input's thread, or the no-thread of one of its processes. */
typedef struct tl_copy_thread {
    tl_track *track;             /* null while the writer has none for it */
    struct tl_copy_thread *next; /* among those that have one */
    uint32_t id;                 /* in the copy, once `is_defined` */
    uint32_t process, kind;      /* the same, and its tl_track_kind */
    uint32_t input_id;
    uint32_t clipped; /* how many of the outermost open zones began before the range */
    uint32_t beyond;  /* zones that are open in the input, and began after it */
    uint32_t gaps;    /* its source's, when its stack was last known to agree with the input's */
    bool is_defined, is_left_out;
    bool is_loose;    /* its events may go back in time */
    bool has_started; /* its stack has been brought over */
    bool is_present;  /* the caller's */
    bool runs_fiber;
    uint8_t state;  /* its tl_thread_state at its last switch in the copy */
    bool has_ended; /* a no-thread: its process has exited, or its recording was stopped */
} tl_copy_thread;

/* Zeros keep everything. */
typedef struct {
    bool without_source, without_code;
} tl_copy_stores;

typedef struct {
    tl_writer writer;
    tl_copy_stores stores; /* the caller's, after tl_copy_open */
    bool is_foreign;       /* as TL_FILE_FOREIGN */
    tl_map symbols;        /* copy_symbols.c's */
    tl_os_draft draft;
    const char *path;
    uint64_t end_ns; /* on the copy's clock */
    tl_pool threads;
    tl_source *reading; /* the one whose reader has the working memory */
    size_t name_bytes;  /* that all sources hold */
    size_t tracks, tracks_kept;
} tl_copy;

typedef struct {
    tl_events_block at;
    uint64_t earliest_ns; /* no event is before this, though a zone that ends in it may start so */
    uint64_t settled_ns;  /* 0 if it does not say */
    uint64_t kinds;       /* of its records; all, if it does not say */
} tl_source_block;

/* The caller's say in what is copied. All but the first may be null. */
typedef struct {
    /* A process has just been added to the copy, as `copied`. It is time for its facts. */
    void (*describe)(void *context, tl_source *source, uint32_t process, uint32_t copied);
    bool (*keeps_thread)(void *context, uint32_t thread);
    /* Sees the records of all threads in the range. It may write others meanwhile. */
    bool (*keeps_record)(void *context, const tl_copy_thread *thread, const tl_record *record);
    void *context;
} tl_source_hooks;

struct tl_source {
    /* Set these after tl_source_start, if at all. */
    const tl_time_map *map;  /* onto the copy's clock; null changes nothing */
    uint64_t from_ns, to_ns; /* the range; not together with a map */

    tl_copy *copy;
    tl_trace *trace;
    tl_source_hooks hooks;
    uint64_t end_ns;
    uint64_t events;    /* copied so far */
    tl_buffer blocks;   /* tl_source_block: those of the span last listed */
    uint64_t sure_ns;   /* all before this time has been passed or copied, as far as can be told */
    uint64_t whole_ns;  /* the same for the whole file */
    uint64_t broken_ns; /* `sure_ns` at the first damage; UINT64_MAX before that */

    tl_reader reader;
    const tl_span *named;      /* the span whose names the reader has */
    tl_buffer sites;           /* for those, what they are in the copy */
    tl_map threads, processes; /* by the input's id: a tl_copy_thread; the copy's id */
    tl_buffer facts;           /* tl_fact, sorted by process once some are asked for */
    tl_copy_thread *thread;    /* whose turn it is */
    tl_copy_thread *tracked;   /* those with a track */
    uint32_t gaps;             /* how often blocks were found to be missing */
    const tl_span *frayed;     /* the span last listed, if damage follows its last events */
    bool is_in_gap;
};

/* The times are the copy's. tl_copy_close is needed only after success, and after the sources'. */
bool tl_copy_open(tl_copy *copy, const char *path, uint64_t origin_ns, uint64_t wall_ns,
                  uint64_t end_ns, bool is_foreign, tl_error *error);
/* Completes the file, and only then gives it its name. */
bool tl_copy_publish(tl_copy *copy, tl_error *error);
void tl_copy_close(tl_copy *copy);

static inline bool tl_copy_failed(const tl_copy *copy) {
    return copy->writer.sink.error != 0;
}

/* Notes a failure unless `allocated`, which it returns. */
static inline bool tl_copy_require(tl_copy *copy, bool allocated) {
    if (!allocated)
        tl_sink_out_of_memory(&copy->writer.sink);
    return allocated;
}

/* The time at which the trace's unfinished zones end. */
uint64_t tl_trace_end(tl_trace *trace);

/* ---- Blocks (copy.c) ---- */

/* The source must not move afterwards. */
void tl_source_start(tl_source *source, tl_copy *copy, tl_trace *trace, tl_source_hooks hooks);
void tl_source_free(tl_source *source);

static inline size_t tl_source_span_count(const tl_source *source) {
    return TL_LENGTH(tl_span, &source->trace->spans);
}

static inline const tl_span *tl_source_span(const tl_source *source, size_t place) {
    return &TL_ITEMS(tl_span, &source->trace->spans)[place];
}

/* The source's reader, in this span. Its sites are good only `with_names`. */
tl_reader *tl_source_reader(tl_source *source, const tl_span *span, bool with_names);

/* Fills `blocks`, and returns how many there are. */
size_t tl_source_list(tl_source *source, const tl_span *span);

static inline const tl_source_block *tl_source_listed(const tl_source *source, size_t place) {
    return &TL_ITEMS(tl_source_block, &source->blocks)[place];
}

/* Both take the next of the span's blocks. */
void tl_source_copy(tl_source *source, const tl_span *span, const tl_source_block *block);
void tl_source_pass(tl_source *source, const tl_source_block *block);
/* After a span's last block, or in place of all of them. */
void tl_source_end_span(tl_source *source, const tl_span *span);
/* Whether blocks may be missing between its last and the next span's first. */
bool tl_source_ends_in_gap(const tl_source *source, const tl_span *span);

/* Ends the zones that are still open, and says what is missing at the end. */
void tl_source_finish(tl_source *source);

/* ---- Processes and threads (copy_roster.c) ---- */

/* Each is added to the copy when it is first needed. This adds all now, in the input's order. */
void tl_source_define_all(tl_source *source);

/* A process's facts, in the order written. */
const tl_fact *tl_source_facts(tl_source *source, uint32_t process, size_t *count);

/* The copy's id for it. */
uint32_t tl_source_process(tl_source *source, uint32_t process);
/* Null when out of memory. */
tl_copy_thread *tl_source_thread(tl_source *source, uint32_t id);
bool tl_source_define(tl_source *source, tl_copy_thread *thread);
/* Makes it the writer's track. False after a failure. */
bool tl_source_select(tl_source *source, tl_copy_thread *thread);
/* Lets go of the tracks that have no zone open. */
void tl_source_retire(tl_source *source);

/* ---- Symbols (copy_symbols.c) ---- */

void tl_copy_all_symbols(tl_copy *copy, tl_trace *trace);

/* After the last event. `wants` has watched the writer. `modules` has the keys of those to keep,
 * and is used up. */
void tl_copy_used_symbols(tl_copy *copy, tl_trace *trace, const tl_wants *wants, tl_map *modules);

/* ---- Events (copy_events.c) ---- */

static inline uint64_t tl_source_time(const tl_source *source, uint64_t time_ns) {
    if (!source->map)
        return time_ns;
    int64_t moved_ns = tl_time_map_at(source->map, tl_time_of(time_ns));
    return moved_ns < 0 ? 0 : (uint64_t)moved_ns;
}

/* Whether its value is the thread that it is about. */
static inline bool tl_record_names_thread(const tl_record *record) {
    return record->kind == TL_RECORD_SAMPLE || record->kind == TL_RECORD_SWITCH;
}

/* That thread; null if it can be none, or when out of memory. */
static inline tl_copy_thread *tl_source_named_thread(tl_source *source, uint64_t value) {
    return value && value < TL_PROCESS_THREADS ? tl_source_thread(source, (uint32_t)value) : NULL;
}

/* Copies the EVENTS block that the reader has loaded. False if it is not sound. */
bool tl_source_decode(tl_source *source);

/* Brings over a thread's open zones, whose sites are of the span that the reader has named. */
void tl_source_take_turn(tl_source *source, const tl_turn *turn);

/* Writes a record of the caller's on the input's thread `id`, with this encoded site. An empty one
 * is no site. */
void tl_source_put(tl_source *source, uint32_t id, tl_text site, tl_record record);

/* `time_ns` is on the copy's clock. */
void tl_source_close_zones(tl_source *source, tl_copy_thread *thread, uint32_t kept_depth,
                           uint64_t time_ns, tl_abandon why);

/* What the copy knows of an input's site. */
typedef struct {
    uint64_t span_stamp, cell_stamp; /* the writer's, when each of these was looked up */
    tl_cell *cell;
    uint32_t id;
} tl_source_site;

#endif
