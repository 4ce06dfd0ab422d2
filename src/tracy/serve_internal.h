/* What the files of a feed share.
 *
 * Two readings of the trace take turns, a block at a time. One is in the file's order, and sends
 * what belongs to a single thread (serve_zones.c, serve_records.c). The other is a replay, for what
 * Tracy needs in order of time across threads. Both add items to one frame.
 *
 * Many items leave something with Tracy for the next: a text, a stack, a pool. So queries are only
 * answered between events, by tl_feed_answer. Once the connection is over or memory has run out,
 * items go nowhere, and the readings stop at their next look at `is_over`. */
#ifndef TL_TRACY_SERVE_INTERNAL_H
#define TL_TRACY_SERVE_INTERNAL_H

#include "base/pool.h"
#include "format/reader.h"
#include "format/symbols.h"
#include "query/flows_follow.h"
#include "query/gpu_follow.h"
#include "query/locks_follow.h"
#include "query/memory_blocks.h"
#include "query/messages.h"
#include "query/named.h"
#include "query/processes.h"
#include "query/spill.h"
#include "tracy/serve_feed.h"
#include "tracy/serve_limits.h"

/* A tick is a nanosecond, and this one is the start of the range. Tracy takes 0 for no time. */
#define TL_FEED_FIRST_TICK TL_SECOND

/* Tracy knows things by their addresses. Ours are a number, and what it counts. */
typedef enum {
    TL_FEED_STRING = 1, /* this and the next five: in the feed's `strings` */
    TL_FEED_FILE,
    TL_FEED_PLOT,
    TL_FEED_FRAMES,
    TL_FEED_POOL,
    TL_FEED_PARAMETER,
    TL_FEED_BRACKETS, /* a series of frames that have begins and ends; named as FRAMES */
    TL_FEED_LOCATION,
    TL_FEED_FIBER
} tl_feed_tag;

static inline uint64_t tl_feed_address(tl_feed_tag tag, uint32_t number) {
    return (uint64_t)tag << 32 | number;
}

/* Whose a message is, in the low bits of its sort. Its severity is above them. */
enum { TL_FEED_FROM_PROGRAM, TL_FEED_FROM_PROFILER };

static inline unsigned tl_feed_message_sort(uint32_t severity, unsigned source) {
    return (severity - TL_SEVERITY_TRACE) << 4 | source;
}

/* A location is its number, plus these. */
enum { TL_FEED_MADE = 1 << 16, TL_FEED_FOLDED = 1 << 17 };

/* A plot, a frame set, a pool or a parameter: a name within a process. */
typedef struct {
    uint64_t address; /* 0 for Tracy's own frame set, and its own pool */
    int64_t value;    /* this and the next two are a parameter's */
    bool is_boolean, is_sent;
} tl_feed_series;

/* One of Tracy's threads: a thread of the trace, a process's no-thread, or one that we make up. */
typedef struct tl_feed_row {
    uint32_t thread, process;
    uint32_t id;       /* Tracy's; 0 until it is admitted */
    const char *label; /* of one that is made up */
    bool is_chosen, is_fiber, is_loose, is_refused, is_revealed;
    uint64_t zone_tick, sample_tick, fiber_tick; /* the latest of each that was sent */
    uint32_t cpu;                                /* 1 + the one that it runs on, or 0 */

    struct tl_feed_row *partner;     /* as Tracy has it: a thread's fiber, or a fiber's thread */
    struct tl_feed_row *last_runner; /* a fiber's, as the trace has it */

    /* For what overlaps. A row is its own first lane. */
    struct tl_feed_row *first_lane, *next_lane;
    uint32_t ordinal;
    bool is_busy; /* with an async zone */

    tl_buffer open; /* serve_zones.c's, as is the next */
    bool is_listed;
} tl_feed_row;

typedef struct {
    tl_trace *trace;
    const tl_tracy_offer *offer;
    tl_tracy_protocol protocol;
    tl_tracy_peer *peer;
    uint64_t base_ns; /* on the file's clock, where the range starts */
    tl_filter range;
    tl_processes processes;
    uint64_t ready_tick; /* where the start-up ends, which is the first frame of Tracy's own set */
    bool is_following, is_over, failed;
    bool has_crash;      /* that Tracy has been told of */
    bool is_told_to_end; /* by the peer */
    uint64_t grew_ns;    /* when the file was last seen to; 0 for never */
    uint64_t changes[TL_FEED_CHANGE_COUNT];
    tl_buffer scratch, fitted; /* the second is serve_wire.c's and serve_names.c's */

    /* serve_wire.c. Most times are sent as a step from the last on one of four clocks. */
    uint8_t *frame, *packed;
    size_t used;
    uint64_t flushed_ns;
    uint64_t thread_tick, serial_tick, kernel_tick, gpu_tick;
    uint64_t *recent; /* hashes of texts and stacks that Tracy has */
    uint64_t different_texts, different_stacks;

    /* serve_names.c */
    tl_intern strings, static_locations, made_locations, series_keys;
    tl_buffer series;
    tl_map taken_names;
    tl_buffer replay_locations; /* by the replay's site: 1 + its location, or 0 */
    uint32_t frame_names_unasked;
    bool has_main_frames, has_main_pool, has_unsent_parameters;
    size_t facts_sent;

    /* serve_rows.c */
    tl_pool row_memory;
    tl_map rows, rows_by_id, async_rows; /* the last by process */
    tl_feed_row *current, others, gpu_lanes;
    uint32_t admitted, lanes, spare_id;

    /* serve_survey.c */
    uint64_t surveyed, latest_open_ns, sampling_period_ns;
    tl_keyed fates, shared_locks;
    bool has_main_marks;
    uint32_t counter; /* whose samples are sent with their stacks; TL_COUNTER_COUNT for none */

    /* serve_zones.c */
    tl_reader reader;
    uint64_t offset, read_ns, wanted_ns;
    tl_buffer span_locations; /* as `replay_locations` */
    tl_feed_row *turn;
    uint64_t open_zones; /* that are in the range */
    tl_buffer holders, loose;
    struct tl_feed_extras *spare_extras;

    /* The replay, and its followers. */
    tl_replay replay;
    const tl_event *event; /* null once it has ended */
    tl_mistakes mistakes;
    tl_spill stacks;
    tl_named frame_sets;
    tl_buffer imaged, pixels; /* a bit for each main frame */
    tl_blocks blocks;
    tl_locks locks;
    uint32_t lock_count, gpu_count;
    struct {
        tl_lock *lock;
        tl_lock_turn wait;
    } obtaining;
    tl_flows async_zones;
    tl_map async_lanes;
    tl_gpu gpu;
    tl_keyed gpu_rows;
    uint64_t gpu_ticks[TL_FEED_GPU_CONTEXTS]; /* the last of each */
    tl_buffer gpu_zones;
    tl_feed_row *running[TL_FEED_CPUS];
    uint64_t switch_tick;
    uint32_t switch_host;

    /* serve_answers.c, serve_symbols.c */
    tl_buffer asked_text, postponed;
    tl_symbols symbols;
    tl_keyed regions, functions, inlines, stretches;
    tl_buffer region_list;
} tl_feed;

#define TL_FEED_COUNT(feed, change) ((feed)->changes[TL_FEED_CHANGE_##change]++)

/* Notes a failure unless `allocated`, which it returns. */
static inline bool tl_feed_require(tl_feed *feed, bool allocated) {
    if (!allocated)
        feed->failed = feed->is_over = true;
    return allocated;
}

/* As in reports, whatever starts in the range is whole. */
static inline bool tl_feed_keeps(const tl_feed *feed, uint64_t time_ns) {
    return tl_filter_keeps_time(&feed->range, feed->trace, time_ns);
}

static inline bool tl_feed_is_past(const tl_feed *feed, uint64_t time_ns) {
    return tl_trace_since_start(feed->trace, time_ns) >= feed->range.to_ns;
}

static inline uint64_t tl_feed_tick(const tl_feed *feed, uint64_t time_ns) {
    return TL_FEED_FIRST_TICK + tl_min(time_ns - tl_min(time_ns, feed->base_ns), TL_FEED_LARGEST);
}

/* Moves one of the clocks, and returns the step, as two's complement. */
static inline uint64_t tl_feed_step(uint64_t *clock, uint64_t tick) {
    uint64_t step = tick - *clock;
    *clock = tick;
    return step;
}

/* ---- serve_wire.c ---- */

bool tl_feed_start_wire(tl_feed *feed);
void tl_feed_free_wire(tl_feed *feed);
/* Sends the frame so far, and then waits for queries for up to `wait_ns`. */
void tl_feed_flush(tl_feed *feed, uint64_t wait_ns);

/* `sizes` has a digit for the bytes of each field. Those that the protocol lacks come last, and are
 * left off. Returns where `more` bytes are to follow. */
static inline uint8_t *tl_feed_put(tl_feed *feed, tl_tracy_item item, const char *sizes,
                                   const uint64_t *fields, size_t more) {
    size_t size = 1 + feed->protocol.size[item];
    if (TL_UNLIKELY(feed->used + size + more > TL_TRACY_FRAME_LIMIT))
        tl_feed_flush(feed, 0);
    uint8_t *start = feed->frame + feed->used, *at = start + 1;
    *start = feed->protocol.number[item];
    for (size_t i = 0; sizes[i]; at += sizes[i++] - '0')
        memcpy(at, &fields[i], sizeof *fields); /* the frame has room to spare */
    feed->used += size + more;
    return start + size;
}

#define TL_FEED_PUT_AS(feed, item, sizes, ...)                                                     \
    (void)tl_feed_put(feed, item, sizes, (const uint64_t[]){__VA_ARGS__}, 0)
#define TL_FEED_PUT(feed, name, ...) TL_FEED_PUT_AS(feed, TL_TRACY_ITEM_##name, __VA_ARGS__)

/* For BEGIN, BEGIN_STACK, END and SAMPLE, which have shorter forms. `other` is their other field.
 */
void tl_feed_put_timed(tl_feed *feed, tl_tracy_item item, uint64_t step, uint64_t other);
/* For the items from STRING on. The data must fit. */
void tl_feed_put_data(tl_feed *feed, tl_tracy_item item, uint64_t address, tl_text data);
/* TEXT or SECOND_TEXT, fitted to `limit`. */
void tl_feed_put_text(tl_feed *feed, tl_tracy_item item, tl_text text, size_t limit);
/* A TEXT of which there may be any number. False, with nothing sent, if Tracy has too many. */
bool tl_feed_offer_text(tl_feed *feed, tl_text text, size_t limit);
/* The same for a site's `stack`, which may be empty. */
bool tl_feed_offer_stack(tl_feed *feed, tl_text stack);
/* Appends text that has no null byte, and at most `limit` bytes. */
void tl_feed_fit(tl_feed *feed, tl_buffer *out, tl_text text, size_t limit);

/* ---- serve_names.c ---- */

void tl_feed_start_names(tl_feed *feed);
void tl_feed_free_names(tl_feed *feed);
uint64_t tl_feed_string(tl_feed *feed, tl_feed_tag tag, tl_text text);
/* Empty for an address that we never gave. */
tl_text tl_feed_string_at(const tl_feed *feed, uint64_t address);
uint32_t tl_feed_locate(tl_feed *feed, tl_site site, bool must_be_static);
uint32_t tl_feed_locate_replayed(tl_feed *feed, uint32_t site);
/* For one that is TL_FEED_MADE, before each item that is at it. */
void tl_feed_put_made_location(tl_feed *feed, uint32_t location);
void tl_feed_answer_location(tl_feed *feed, uint64_t address);
/* Valid until the next call. Null if there are too many. */
tl_feed_series *tl_feed_series_of(tl_feed *feed, tl_feed_tag tag, uint32_t process, tl_text name);
/* Empty unless the series of that number is a parameter. */
tl_text tl_feed_parameter_name(const tl_feed *feed, uint32_t number);
/* Null if none is chosen. The names of the others' things say whose they are. */
const tl_member *tl_feed_first_process(const tl_feed *feed);
void tl_feed_add_owner(const tl_feed *feed, tl_buffer *name, uint32_t process);

/* ---- serve_rows.c. No row is null: without memory, it is `others`. ---- */

void tl_feed_start_rows(tl_feed *feed);
void tl_feed_free_rows(tl_feed *feed);
tl_feed_row *tl_feed_row_of(tl_feed *feed, uint32_t thread);
tl_feed_row *tl_feed_async_row(tl_feed *feed, uint32_t process);
/* Gives it an id, or else returns `others`. */
tl_feed_row *tl_feed_admit(tl_feed *feed, tl_feed_row *row);
/* The id for an item that names its thread. */
uint32_t tl_feed_id_of(tl_feed *feed, uint32_t thread, uint32_t process);
/* Null if there can be no more. */
tl_feed_row *tl_feed_next_lane(tl_feed *feed, tl_feed_row *lane);
/* Makes the items that name no thread this row's, which has been admitted. */
void tl_feed_select(tl_feed *feed, tl_feed_row *row, uint64_t tick);
/* For a row that has been admitted; `fiber` is null for none. */
void tl_feed_run_fiber(tl_feed *feed, tl_feed_row *runner, tl_feed_row *fiber, uint64_t tick);
/* Makes Tracy ask for its name, as a thread. */
void tl_feed_introduce(tl_feed *feed, tl_feed_row *row);
/* For a thread that uses a lock. The window hides one that has neither a zone nor a message. */
void tl_feed_reveal(tl_feed *feed, uint32_t id, uint64_t tick);
void tl_feed_leave_fibers(tl_feed *feed, uint64_t tick);
void tl_feed_answer_thread(tl_feed *feed, const tl_tracy_query *query);
/* Its file, without the folder. */
tl_text tl_feed_program(const tl_feed *feed, uint32_t process);

/* ---- serve_survey.c ---- */

/* Calls `take` for each EVENTS block from `*offset` on that may hold some of the range, once the
 * reader has entered its span, until that returns false. */
typedef bool tl_feed_block_function(tl_feed *feed, uint64_t offset, const tl_block_header *header);
void tl_feed_read_blocks(tl_feed *feed, uint64_t *offset, tl_feed_block_function *take);
void tl_feed_start_survey(tl_feed *feed);
void tl_feed_free_survey(tl_feed *feed);
/* Looks ahead, to the end of what the file has now. */
void tl_feed_survey(tl_feed *feed);
/* As far as is known. A zone of no length gets that of the next, if that starts with it. */
tl_zone_fate tl_feed_fate(const tl_feed *feed, uint32_t thread, size_t depth, uint64_t start_ns);
void tl_feed_forget_fate(tl_feed *feed, uint32_t thread, size_t depth, uint64_t start_ns);
bool tl_feed_may_be_shared(const tl_feed *feed, uint64_t lock);

/* ---- serve_zones.c, serve_records.c ---- */

void tl_feed_start_zones(tl_feed *feed);
/* Sends blocks until one goes past this time. */
void tl_feed_zones_until(tl_feed *feed, uint64_t time_ns);
/* A zone's begin is held back, for the stack or the name that may follow it. These send it. */
void tl_feed_release_begin(tl_feed *feed, tl_feed_row *row);
void tl_feed_release_begins(tl_feed *feed, uint64_t until_ns);
/* Ends those that are open, and frees all. */
void tl_feed_finish_zones(tl_feed *feed);
/* On the row that is selected. */
void tl_feed_put_begin(tl_feed *feed, uint32_t location, uint64_t tick, tl_text stack);
/* For any but those of TL_ZONE_DETAIL_KINDS. Its sites are the reader's. */
void tl_feed_take_record(tl_feed *feed, tl_feed_row *row, const tl_record *record);
/* A message of our own, with the scratch buffer's text. */
void tl_feed_put_note(tl_feed *feed, tl_feed_row *row, uint64_t time_ns, uint32_t severity);

/* ---- The replay's events ---- */

void tl_feed_start_frames(tl_feed *feed); /* serve_frames.c */
void tl_feed_take_frame(tl_feed *feed, const tl_event *event);
void tl_feed_finish_frames(tl_feed *feed);
/* serve_image.c: IMAGE_DATA, and the size in pixels that it has. False if it is no sound image. */
bool tl_feed_put_image(tl_feed *feed, tl_image *image);

void tl_feed_start_pairs(tl_feed *feed); /* serve_pairs.c: memory and async zones */
void tl_feed_finish_pairs(tl_feed *feed);
void tl_feed_take_setting(tl_feed *feed, const tl_event *event); /* serve_settings.c */
void tl_feed_put_parameters(tl_feed *feed);
void tl_feed_welcome(tl_feed *feed);
void tl_feed_put_facts(tl_feed *feed); /* those that the trace has gained */
void tl_feed_take_switch(tl_feed *feed, const tl_event *event); /* serve_kernel.c */
void tl_feed_finish_switches(tl_feed *feed, uint64_t time_ns);
void tl_feed_take_sample(tl_feed *feed, const tl_record *record, tl_text stack);

void tl_feed_start_locks(tl_feed *feed); /* serve_locks.c */
void tl_feed_take_lock(tl_feed *feed, const tl_event *event);

void tl_feed_start_gpu(tl_feed *feed); /* serve_gpu.c */
/* Sends the zones that start before this time. */
void tl_feed_release_gpu(tl_feed *feed, uint64_t time_ns);
void tl_feed_finish_gpu(tl_feed *feed);

/* ---- serve_answers.c, serve_symbols.c ---- */

/* Answers the whole queries in the peer's inbox. */
void tl_feed_answer(tl_feed *feed);
/* Those that the trace now has an answer to, or that can wait no longer. */
void tl_feed_answer_postponed(tl_feed *feed, bool has_grown);
void tl_feed_start_symbols(tl_feed *feed);
void tl_feed_free_symbols(tl_feed *feed);
/* 0 if Tracy can have none for it. */
uint64_t tl_feed_frame_address(tl_feed *feed, tl_stack_frame frame);
/* At that very address, which is far quicker to tell than whether one before it holds there. */
bool tl_feed_has_entry(const tl_feed *feed, uint64_t address);
/* Where the trace lacks the answer, they send nothing and return false if they `may_wait`. */
bool tl_feed_answer_frame(tl_feed *feed, uint64_t address, bool may_wait);
bool tl_feed_answer_code(tl_feed *feed, uint64_t address, uint32_t size, bool may_wait);
bool tl_feed_answer_source(tl_feed *feed, uint32_t number, tl_text path, bool may_wait);
void tl_feed_answer_symbol(tl_feed *feed, uint64_t address);

#endif
