/* The arena: the memory that a program's threads fill and one drain empties.
 *
 *   +--------+---------+-----------------------+-----------------------+
 *   | header | catalog | small chunks (4 KiB)  | large chunks (64 KiB) |
 *   +--------+---------+-----------------------+-----------------------+
 *
 * It is one sparse file in memory, so it outlives the program, and it holds offsets, never
 * pointers. The header gives every region's place and every structure's size; fields are only ever
 * added, in the space left for them. Program and recorder may be of different versions.
 *
 * A chunk's life:
 *
 *    fresh or free --take--> owned --announce--> being filled --+--> the thread announces its next
 *          ^     (a thread)          (a thread)  and read       |    chunk, or is found dead
 *          +------------------- give_back (the drain) <---------+
 *
 * A thread keeps a full chunk until it has the next one. So the drain knows a chunk is finished
 * when it sees the next, and a thread that can get none has a place to count what it drops.
 *
 * Neither side trusts what it reads here: each works from its own copy of the layout, in tl_arena.
 */
#ifndef TL_ARENA_ARENA_H
#define TL_ARENA_ARENA_H

#include "base/error.h"
#include "os/os.h"

#include <tickline/abi.h>

#define TL_ARENA_MAGIC UINT64_C(0x616e6572614c4b54) /* "TKLarena" */
#define TL_ARENA_RECORDER_VARIABLE "TICKLINE_RECORDER"

enum {
    TL_ARENA_VERSION = 1, /* rises only for a change that an older drain cannot skip */
    TL_ARENA_HEADER_SIZE = 4096,
    TL_CHUNK_UNIT = 4096, /* a chunk's id is its offset in these; 0 is no chunk */
    TL_CATALOG_UNIT = 16, /* an entry's id is its offset into the catalog in these; 0 is none */
    TL_TAG_SHIFT = 8,     /* a tag is an entry's id, shifted past the event's kind */
    TL_KIND_MASK = 0xff,
    TL_NAME_LIMIT = 4096,    /* bytes of a name, function or file; more is cut */
    TL_TEXT_LIMIT = 1 << 20, /* bytes of a message or other text; more is cut */
};

typedef enum { TL_POOL_SMALL, TL_POOL_LARGE, TL_POOLS } tl_pool_kind;
typedef enum { TL_TIMER_MONOTONIC, TL_TIMER_COUNTER } tl_timer;

/* Drops that have no chunk to be counted in. */
typedef enum { TL_DROP_NO_CHUNK, TL_DROP_NESTED, TL_DROP_NO_SITE, TL_DROPS } tl_drop;

/* Fixed when the arena is made. */
typedef struct {
    uint64_t magic;
    uint32_t version;
    uint32_t chunk_header_size;
    uint64_t size;
    uint64_t catalog_offset, catalog_size;
    struct {
        uint64_t offset;
        uint32_t chunk_size, chunk_count;
    } pools[TL_POOLS];
    uint64_t backlog_limit; /* finished bytes that may wait for the drain */
    uint64_t start_tick, start_ns;
    uint32_t process_id;
    uint32_t reserved[39];
} tl_arena_layout;

/* The words that sites point to; see tickline_site. More channels will have catalog entries. */
typedef struct {
    _Atomic int32_t bound;   /* for registered sites: 1 while recording, else 0 */
    _Atomic int32_t unbound; /* for sites met while idle: -1 while recording, else 0 */
} tl_channel;

typedef struct {
    tl_arena_layout layout;
    char program[256];

    /* Read by every event and rarely written, so it has a cache line to itself. */
    _Alignas(128) tl_channel channel;
    _Atomic uint32_t timer;   /* tl_timer for new chunks. Either side may fall back. */
    _Atomic uint32_t claimed; /* a recorder has taken its claim (tl_os_shared_claim) */

    _Alignas(128) struct {
        _Atomic uint64_t free;  /* a stack: changes in the high half, the top's id in the low */
        _Atomic uint32_t fresh; /* chunks ever used; the rest have no memory behind them */
    } pools[TL_POOLS];
    _Atomic uint32_t announced; /* a stack of chunks that the drain has not met yet */
    _Atomic uint64_t finished_bytes, freed_bytes; /* their difference is the backlog */
    _Atomic uint64_t catalog_used;

    _Alignas(128) _Atomic uint64_t dropped[TL_DROPS];
} tl_arena_header;

_Static_assert(sizeof(tl_arena_layout) == 256, "the layout grows into its reserve");
_Static_assert(sizeof(tl_arena_header) <= TL_ARENA_HEADER_SIZE, "an idle program maps one page");

typedef struct {
    /* Written by the thread before it announces the chunk. */
    _Atomic uint32_t next; /* the link in whichever stack holds the chunk */
    uint32_t generation;   /* rises with each use, for readers that copy without freeing */
    uint64_t thread;       /* from 1, never reused in a process */
    uint32_t thread_id;    /* the system's */
    uint32_t timer;
    uint64_t tick, monotonic_ns; /* one moment; `tick` gives the first words their high half */
    uint32_t reserved[2];

    /* Written by whichever thread finds this one dead. */
    _Atomic uint32_t thread_ended;

    /* Written once it is full: its events' size, and what happened before the thread had another.
     */
    _Atomic uint32_t filled;
    _Atomic uint64_t full_ns, stalled_until_ns;
    _Atomic uint64_t dropped;      /* events; a zone is one */
    _Atomic uint64_t dropped_ends; /* of those, the ends of zones that had begun */
    uint64_t spare[5];
} tl_chunk;

_Static_assert(sizeof(tl_chunk) == 128, "a chunk's header grows into its spare words");

/* Events start TL_FIRST_TAG bytes after the chunk's header, and end at a zero tag. Each is a
 * multiple of 8 bytes; tickline/abi.h has the kinds.
 *
 *   tag [ uint64_t value | tl_extent, bytes, padding ] tick
 *
 * A SHORT_MESSAGE's bytes are its text. Those of the other long kinds are a tl_detail, a run-time
 * name and text; when they do not fit in one chunk, PART events carry the leading bytes. */
enum { TL_FIRST_TAG = 4, TL_WORD = 8 };

typedef struct {
    uint32_t size;
    uint32_t offset; /* of these bytes in the whole, which tells a new event from a further part */
} tl_extent;

enum { TL_DETAIL_NAMED = 1, TL_DETAIL_CUT = 2 };

typedef struct {
    uint64_t value;
    uint32_t zone; /* for text and arguments: the tag of the lexically nearest scoped zone */
    uint16_t name_size;
    uint16_t flags;
} tl_detail;

enum { TL_ENTRY_SITE = 1 };

/* A catalog entry. It never changes, and is complete before any event names it. */
typedef struct {
    uint8_t kind;
    uint8_t header_size; /* name, function and file follow after this many bytes */
    uint16_t flags;      /* TL_DETAIL_CUT */
    uint32_t line, color;
    uint16_t sizes[3];
    uint16_t reserved;
} tl_site_entry;

/* One side's view of an arena. */
typedef struct {
    tl_arena_header *header;
    tl_arena_layout layout;
    size_t mapped_size;
} tl_arena;

/* The layout of a new arena of at most `size_limit` bytes. False if that is too few. */
bool tl_arena_plan(tl_arena_layout *layout, uint64_t size_limit);

/* The size that tl_arena_plan gives when nothing limits it. */
uint64_t tl_arena_full_size(void);

/* Views `memory`, which another process laid out, after checking every bound in its layout. */
bool tl_arena_view(tl_arena *arena, void *memory, size_t size, tl_error *error);

void tl_arena_switch(const tl_arena *arena, bool on);

static inline bool tl_arena_is_on(const tl_arena *arena) {
    return atomic_load_explicit(&arena->header->channel.bound, memory_order_relaxed) > 0;
}

/* Null unless `id` is where a chunk starts. `size` includes the chunk's header. */
tl_chunk *tl_arena_chunk(const tl_arena *arena, uint32_t id, uint32_t *size);

/* For threads. `take` returns 0 when the pool is empty. */
uint32_t tl_arena_take(const tl_arena *arena, tl_pool_kind pool);
void tl_arena_announce(const tl_arena *arena, uint32_t id);

/* For the drain. */
void tl_arena_give_back(const tl_arena *arena, uint32_t id);

#endif
