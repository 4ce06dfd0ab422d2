/* Symbols and source for a trace of this machine's processes, while it is written.
 *
 *   the writer's thread:   watcher -> pending --+             +--> writer
 *                                               | at a poll   |
 *   a thread of its own:             posted -> working -> finder -> ready
 *
 * The writer's thread never waits for the other, until the finish. That one starts with the first
 * work that has waited a moment, so a short run does without it. */
#ifndef TL_RECORD_SYMBOLIZER_H
#define TL_RECORD_SYMBOLIZER_H

#include "base/error.h"
#include "record/symbol_queue.h"

#include <pthread.h>

/* Whose paths are being opened. */
typedef struct {
    tl_os_user user;
    bool has_other_root;
} tl_symbol_owners;

typedef struct {
    /* The writer's thread's. */
    tl_wants wants;
    tl_writer *writer;
    tl_symbol_queue pending;
    tl_symbol_owners owners;
    size_t descriptors;
    uint64_t post_at_ns;
    bool has_thread, has_skipped;
    pthread_t thread;

    pthread_mutex_t lock; /* of the next three */
    tl_symbol_queue posted;
    tl_symbol_owners posted_owners;
    tl_buffer ready;
    pthread_cond_t changed;
    _Atomic bool stops;

    /* The other thread's, while there is one. */
    tl_symbol_queue working;
    tl_finder finder;
} tl_symbolizer;

/* Comes just after tl_writer_start. The symbolizer must then stay where it is. */
void tl_symbolizer_start(tl_symbolizer *self, tl_writer *writer, const tl_symbol_options *options);

/* Gives the writer what has been found. Threads must be allowed by now. */
void tl_symbolizer_poll(tl_symbolizer *self);

/* After the last seal: finds the rest, unless Ctrl-C comes, and frees everything. `warning` says
 * what the user may want to put right, and is otherwise left alone. */
void tl_symbolizer_finish(tl_symbolizer *self, tl_error *warning);

#endif
