/* The one way that a trace is made. It takes each thread's events in order of time, keeps the
 * threads' stacks, and writes blocks and summaries as they fill. One thread uses it at a time.
 *
 * Events go to the track last given to tl_writer_select. That call may end a span, and with it the
 * site ids and cells handed out before; `stamp` then changes. So: select, look sites up, write.
 *
 * A failure (disk or memory) is kept in `sink.error`. Calls stay safe after it, and write nothing.
 */
#ifndef TL_FORMAT_WRITER_H
#define TL_FORMAT_WRITER_H

#include "format/outline.h"
#include "format/sink.h"
#include "format/span.h"
#include "format/stack.h"

/* The most events in one run. Blocks and spans end only between runs. */
enum { TL_RUN_EVENTS = 2048 };

typedef struct {
    uint64_t start_ns, child_ns;
    tl_cell *cell;
    uint32_t end_tag; /* the caller's, to pair an end with it */
    uint32_t skipped; /* the caller's too, and 0 at the begin */
    uint32_t color;
    /* These belong to the place on the stack, and outlast the zone: the outline's cell for the
     * zones one deeper that start before a time, which is 0 where there is no cell. */
    tl_outline_cell *inner;
    uint64_t inner_until_ns;
} tl_open_zone;

/* A thread, a fiber or a custom track. */
typedef struct tl_track {
    uint32_t id, process, thread_id;
    tl_track_kind kind;
    uint32_t depth, capacity;
    tl_open_zone *stack; /* from 1 to `depth`; 0 is a floor, whose end_tag is 0 */
    uint64_t last_ns;
    uint64_t block; /* the last that it entered, and its place among that block's threads */
    uint32_t place;
    uint32_t outlined;      /* no place on the stack from this one up has an `inner` */
    uint64_t outline_stamp; /* the outline's, when those were given out */
    struct tl_track *previous, *next;
} tl_track;

typedef struct {
    uint32_t id;
    const tl_track *track; /* null once it has ended, or entered again */
} tl_entrant;

typedef struct {
    uint64_t first_ns, last_ns;
} tl_interval;

/* Is told what the trace names, so that symbols and source can be found for it. The first two may
 * be null, and may add symbols; the others must not call the writer. */
typedef struct tl_watcher {
    void (*process)(struct tl_watcher *self, uint32_t process_id, tl_text program);
    void (*module)(struct tl_watcher *self, const tl_module *module);
    /* Each of a span's sites, encoded, as it goes to the file. */
    void (*site)(struct tl_watcher *self, tl_text site);
    /* A crash's stack, and a sampled one at its first sample in the span. */
    void (*stack)(struct tl_watcher *self, tl_text stack, tl_record_kind kind);
} tl_watcher;

typedef struct {
    tl_sink sink;
    tl_watcher *watcher; /* the caller's, after tl_writer_start; may be null */
    tl_allocator *allocator;
    uint64_t stamp;      /* changes with the span and with the selected track; never 0 */
    uint64_t span_stamp; /* the first of this span */
    uint64_t zones, lost_events, problems, stalls, crashes;
    uint32_t threads, processes, last_track;
    uint64_t settled_ns;  /* the caller's word that it has no event left from before then */
    bool has_system_plot; /* the callers': one of them plots the machine's CPU use */
    struct {
        uint32_t
            process_id;   /* the caller's, after tl_writer_start: whose exit status it will get */
        uint32_t process; /* the last in the file that has that id; or 0 */
        bool has_crashed;
    } child;
    /* Where blocks and spans end. Tests lower them. */
    size_t block_events, span_events, span_weight;

    tl_track *track, *tracks;
    tl_track *no_thread; /* the first process's, which is never ended */
    tl_buffer columns[TL_COLUMNS], roster, symbols, scratch;
    tl_map modules;         /* the keys of those written */
    uint64_t block;         /* counts EVENTS blocks from 1 */
    tl_buffer block_tracks; /* tl_entrant, for each time that a track has entered this one */
    bool entered;           /* whether `track` is the one that the block's last codes were for */
    uint64_t last_address;  /* in this block */
    tl_interval block_times, span_times;

    tl_outline outline;
    tl_buffer outline_columns[TL_OUTLINE_COLUMNS];
    tl_span_state span;
    uint32_t span_number, sites_written;
    size_t events_in_span, weight_carried;
    uint64_t sealed_ns, sealed_blocks; /* the last END's time, and the sink's count after it */
} tl_writer;

/* False if it failed already; tl_writer_free is needed either way. */
bool tl_writer_start(tl_writer *writer, tl_allocator *allocator, tl_write_function *write,
                     void *context, uint64_t origin_ns, uint64_t wall_ns);
void tl_writer_free(tl_writer *writer);

/* Returns the process's id in the file. */
uint32_t tl_writer_add_process(tl_writer *writer, uint32_t process_id, tl_text program);

void tl_writer_add_fact(tl_writer *writer, uint32_t process, tl_fact_kind kind, tl_text text);

/* Returns its key. It is written only the first time. */
uint64_t tl_writer_add_module(tl_writer *writer, const tl_module *module);
/* Takes an encoded entry of a SYMBOLS block. */
void tl_writer_add_symbol(tl_writer *writer, tl_symbol_kind kind, tl_text entry);
/* Takes any number, each after its kind and size. A file that was complete stays so. */
void tl_writer_add_symbols(tl_writer *writer, tl_text entries);

/* Both return null when out of memory. The first adds a thread. */
tl_track *tl_writer_add_track(tl_writer *writer, uint32_t process, uint32_t thread_id);
tl_track *tl_writer_add_named_track(tl_writer *writer, uint32_t process, tl_track_kind kind,
                                    tl_text name);
/* For the records of a process that belong to no thread. Once for each process. */
tl_track *tl_writer_add_process_track(tl_writer *writer, uint32_t process);
/* For more events of a thread that was added and ended. */
tl_track *tl_writer_reopen_track(tl_writer *writer, uint32_t id, uint32_t process,
                                 tl_track_kind kind);
void tl_writer_name_track(tl_writer *writer, const tl_track *track, tl_text name);
void tl_writer_group_track(tl_writer *writer, const tl_track *track, tl_text group);
/* The thread is gone. Zones still open on it are recorded as unfinished. */
void tl_writer_end_track(tl_writer *writer, tl_track *track);

/* False after a failure: nothing below may be called then. */
bool tl_writer_select(tl_writer *writer, tl_track *track);

uint32_t tl_writer_site(tl_writer *writer, const tl_site *site);
/* The site that is this call stack; 0 for an empty one. */
uint32_t tl_writer_stack(tl_writer *writer, const tl_stack_frame *frames, size_t count);
/* Null when out of memory. */
tl_cell *tl_writer_cell(tl_writer *writer, uint32_t site);
/* Valid until the next tl_writer_site. */
tl_site tl_writer_site_of(const tl_writer *writer, uint32_t site);

/* These write one event, and move a time before the track's last up to it. format/run.h is the fast
 * way to write many. `begin` returns false at TL_DEPTH_LIMIT; `end` needs an open zone. */
bool tl_writer_begin(tl_writer *writer, tl_cell *cell, uint32_t end_tag, uint64_t time_ns);
void tl_writer_end(tl_writer *writer, uint64_t time_ns);
void tl_writer_record(tl_writer *writer, const tl_record *record);

/* Within src/format: tells the watcher of a sample or a crash. */
void tl_writer_show_stack(tl_writer *writer, const tl_record *record);

/* Within src/format: the track's next event must enter the block anew. */
void tl_writer_leave_block(tl_writer *writer, tl_track *track);

/* Moves the open zone at `depth`, from 1, to another site. */
void tl_writer_rename(tl_writer *writer, uint32_t depth, tl_cell *cell, uint64_t time_ns);

/* Both need a track with no zone open. The first lets its next event be as early as `time_ns`; the
 * second writes a whole zone, at any time at all. */
void tl_writer_rewind(tl_writer *writer, uint64_t time_ns);
void tl_writer_place_zone(tl_writer *writer, tl_cell *cell, uint64_t start_ns, uint64_t end_ns);

/* Takes the innermost zone off the stack without counting it. */
void tl_writer_abandon(tl_writer *writer, uint64_t time_ns, tl_abandon why);

/* Puts everything so far into the file. */
void tl_writer_flush(tl_writer *writer);

/* Makes the file complete as of `time_ns`, with the open zones listed as unfinished. Writing may go
 * on, which takes that back. `for_good` also summarises the last span. */
void tl_writer_seal(tl_writer *writer, uint64_t time_ns, bool for_good);

#endif
