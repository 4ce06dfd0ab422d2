/* Turns what a Tracy client sends into a trace. It knows no socket and no clock: it is given the
 * stream's bytes, which it does not trust, and leaves its queries for the caller to send.
 *
 *   bytes -> frames -> items -> a queue for each thread and fiber -> the writer
 *
 * Events wait in those queues, in bounded memory and then on disk, for two things. One is their
 * names, which come only in answer to a query. The other is their order: a client sends a thread's
 * zones by one way, and its locks and allocations by another, and either may be far ahead. */
#ifndef TL_TRACY_CAPTURE_H
#define TL_TRACY_CAPTURE_H

#include "base/error.h"
#include "format/writer.h"
#include "tracy/protocol.h"

/* What does not reach the trace as it was sent. Each is said before its count. */
#define TL_CAPTURE_NOTES(X)                                                                        \
    X(NO_NAME, "names that never came, and are shown as their addresses")                          \
    X(NO_SYMBOL, "queries for symbols, source or code that went unanswered")                       \
    X(TOO_MANY, "names, symbols and stacks left out as over the limits")                           \
    X(FORGOTTEN, "locks and GPU queries forgotten as over the limits")                             \
    X(FRAME_THREAD, "frame marks that could not be put on a thread that --frames-on names")        \
    X(MOVED, "events that came out of order, and were moved up in time")                           \
    X(MALFORMED, "events that lacked their text, location, image or holder")                       \
    X(OTHER_SWITCH, "context switches and wakeups of other threads, left out")                     \
    X(UNTIMED_SWITCH, "context switches and wakeups without a time, left out")                     \
    X(UNTIMED_SAMPLE, "samples without a time, placed by when they came")                          \
    X(SWITCH_STACK, "call stacks of context switches, left out")                                   \
    X(KERNEL_STACK, "kernel halves of samples, left out")                                          \
    X(COUNTER, "samples of hardware counters, left out since they name no thread")                 \
    X(GPU_NOTE, "annotations of GPU zones, left out")                                              \
    X(EARLY_IMAGE, "images of frames from before the recording, left out")

#define TL_AS_NOTE(name, words) TL_CAPTURE_##name,
typedef enum { TL_CAPTURE_NOTES(TL_AS_NOTE) TL_CAPTURE_NOTE_COUNT } tl_capture_note;
#undef TL_AS_NOTE

typedef struct {
    uint32_t version;
    tl_tracy_welcome welcome;
    tl_tracy_on_demand on_demand; /* if the welcome says so */
    uint64_t wall_ns;             /* now */
    bool without_source, without_code;
    const char *frame_thread; /* the name of the one that marks frames; null for the main one */
    /* Bytes of waiting events that memory and the disk may hold; 0 for the defaults. */
    uint64_t memory_limit, disk_limit;
    tl_write_function *write;
    /* For each declaration of a parameter, once its name is known. May be null. */
    void (*parameter)(void *context, uint32_t index, tl_text name, bool is_boolean, int32_t value);
    void *context; /* of both */
} tl_capture_options;

typedef struct {
    tl_writer writer;
    tl_error fault; /* what was wrong with the stream; nothing is taken after that */
    bool is_exiting, has_crashed;
    bool is_caught_up; /* the last frame was short, as when the client has no more to send */
    uint64_t answers, samples;
    uint64_t notes[TL_CAPTURE_NOTE_COUNT];
} tl_capture_status;

typedef struct tl_capture tl_capture;

/* Whether the welcome makes sense. */
bool tl_capture_check(const tl_capture_options *options, tl_error *error);

/* Writes the file's header. Null if it does not, for another version, and when out of memory. */
tl_capture *tl_capture_start(const tl_capture_options *options);
void tl_capture_free(tl_capture *capture);
const tl_capture_status *tl_capture_status_of(const tl_capture *capture);

/* The first takes any piece of what follows the welcome. The second takes one frame, as it was
 * before compression. Both are false after a fault, or a failure of the writer. */
bool tl_capture_feed(tl_capture *capture, tl_text bytes);
bool tl_capture_take_frame(tl_capture *capture, tl_text frame);

/* Writes what need wait no longer, and flushes the file if that is due. Call it often. */
void tl_capture_attend(tl_capture *capture, uint64_t now_ns);

/* Adds the queries that are due, whole. Few enough are out at once that the client never waits. */
void tl_capture_queries(tl_capture *capture, tl_buffer *out);

/* Adds the query that sets a parameter, and records the change. */
void tl_capture_set_parameter(tl_capture *capture, uint32_t index, tl_text name, bool is_boolean,
                              int32_t value, tl_buffer *out);

typedef enum { TL_AWAITS_NOTHING, TL_AWAITS_SOURCE, TL_AWAITS_MORE } tl_capture_awaited;
tl_capture_awaited tl_capture_awaits(const tl_capture *capture);
bool tl_capture_has_open_zones(const tl_capture *capture);

/* From now on it takes only answers. */
void tl_capture_stop(tl_capture *capture);

/* Writes every event that is left, named or not. The file is then complete, unless `was_cut`. */
void tl_capture_finish(tl_capture *capture, bool was_cut);

#endif
