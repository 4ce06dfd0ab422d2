/* The probe: what the macros call when the inline path cannot finish an event.
 *
 * Everything here runs on the program's threads, perhaps in a signal handler or inside its malloc.
 * It takes no lock and never calls the C library's allocator. Callers preserve errno. */
#ifndef TL_PROBE_PROBE_H
#define TL_PROBE_PROBE_H

#include "arena/arena.h"

#include <tickline/inline.h>

/* The process's one probe. It reads as zeros in a forked child, which so records nothing. */
typedef struct {
    tl_arena arena;
    tl_os_file arena_file;
    /* Told of a site's first use (null) and of a thread's, with a word that is kept for whichever
     * thread has this pen. May be null. */
    void (*on_first_use)(void **thread_word);

    _Atomic uint64_t threads_met;
    _Atomic uint32_t pens_made, pens_checked;
    _Atomic uint32_t waiting; /* threads, for a chunk */
    _Atomic uint64_t collect_after_ns;
    _Atomic uint64_t stuck_at; /* 1 + freed_bytes, when a wait for the drain last timed out */
    struct tl_pen *_Atomic slabs[4096];
} tl_probe;

/* A thread's whole state. Pens are private to the process, and read as zeros in a forked child: no
 * room, so the inline path comes here rather than write into the parent's chunk. */
typedef struct tl_pen {
    _Alignas(128) tickline_thread abi;
    _Atomic uint32_t owner; /* a thread id; 0 while the pen changes hands */
    uint32_t epoch;         /* the timer's high half at the last word */
    uint32_t chunks_taken;
    uint32_t chunk_size;
    tl_timer timer;
    uint64_t thread;
    tl_chunk *chunk;
    uint64_t *end;
    void *thread_word;
} tl_pen;

/* An event in its general form. */
typedef struct {
    uint32_t tag, zone;
    uint64_t value;
    const char *name; /* null unless it was made at run time */
    tl_text text;
} tl_probe_event;

/* Registers the site if the probe is recording. Returns its tag, or 0 if it is not to record now.
 */
uint32_t tl_site_bind(tl_probe *probe, tickline_site *site);

/* Records the event. Returns its site's tag, or 0 if it was dropped and counted. */
uint32_t tl_event_put(tl_probe *probe, tl_pen *pen, const tl_probe_event *event);

/* A pen for the calling thread, which keeps it for life; null when out of memory. */
tl_pen *tl_pen_acquire(tl_probe *probe);

/* Tells the drain of the chunks that dead threads left, so that it can free them. It costs a
 * system call a pen, so of all the threads that call it, one a tenth of a second does it. */
void tl_pen_collect_dead(tl_probe *probe, uint64_t now_ns);

/* Moves the pen to a new chunk, waiting for the drain if need be. */
bool tl_chunk_advance(tl_probe *probe, tl_pen *pen, bool may_exceed_backlog);

static inline void tl_probe_count_drop(tl_probe *probe, tl_drop cause, uint64_t events) {
    atomic_fetch_add_explicit(&probe->arena.header->dropped[cause], events, memory_order_relaxed);
}

#endif
