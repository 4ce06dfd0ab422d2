/* The .tick file. docs/file-format.md is its specification; this header has the same numbers.
 *
 *   file header | block | block | ... | END
 *
 *   span:   NAMES? THREADS? EVENTS  NAMES? THREADS? EVENTS ...  NAMES (whole) SUMMARY
 *   block:  header | column | column | ...        each column compressed by itself
 *
 * The file is only ever appended to. Site ids hold within one span, so that neither writer nor
 * reader needs more than one span's names at a time. Readers skip the blocks, columns, records and
 * trailing fields that they do not know. */
#ifndef TL_FORMAT_FORMAT_H
#define TL_FORMAT_FORMAT_H

#include "base/buffer.h"

#define TL_FILE_MAGIC "\x89TICK\r\n\x1a"
#define TL_BLOCK_MAGIC "\xf7TKB"

enum {
    TL_FORMAT_VERSION = 1,        /* rises only for a change that older readers cannot skip */
    TL_COLUMN_LIMIT = 64 << 20,   /* bytes of one column, expanded; also of one block, stored */
    TL_SPAN_SITE_LIMIT = 1 << 22, /* site ids are below this */
    TL_DEPTH_LIMIT = 1 << 16,     /* open zones on one thread */
};

typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t size;      /* of this header; the first block follows */
    uint64_t origin_ns; /* the start of the trace, on the clock that all its times use */
    uint64_t wall_ns;   /* the same moment, since 1970 */
    uint32_t reserved;
    uint32_t checksum;
} tl_file_header;

typedef enum {
    TL_BLOCK_NAMES = 1,
    TL_BLOCK_THREADS = 2,
    TL_BLOCK_EVENTS = 3,
    TL_BLOCK_SUMMARY = 4,
    TL_BLOCK_END = 5,
} tl_block_kind;

enum { TL_BLOCK_WHOLE = 1 }; /* a flag of NAMES: it has every site of its span */

typedef struct {
    char magic[4];
    uint16_t kind, flags;
    uint32_t size; /* of the columns that follow */
    uint32_t span;
    uint64_t sequence;          /* counts blocks from 0 */
    uint64_t first_ns, last_ns; /* bound every time inside, and the start of each zone that ends */
    uint32_t payload_checksum, checksum;
} tl_block_header;

_Static_assert(sizeof(tl_file_header) == 40 && sizeof(tl_block_header) == 48, "no padding");

/* The columns of an EVENTS block. Each code takes what it needs from the others, in order. */
enum {
    TL_COLUMN_CODES,
    TL_COLUMN_BEGINS,
    TL_COLUMN_LEAVES,
    TL_COLUMN_TIMES,
    TL_COLUMN_HIGH,
    TL_COLUMN_DATA,
    TL_COLUMNS
};

enum {
    TL_CODE_END,
    TL_CODE_END_NESTED, /* of a zone inside another of the same site */
    TL_CODE_RECORD,
    TL_CODE_ENTER,  /* a thread's first events in the block follow, after its open zones */
    TL_CODE_RESUME, /* more events of a thread that has entered */
    TL_CODE_ABANDON,
    TL_CODE_BEGIN_WIDE = 6, /* the site is in the data */
    TL_CODE_BEGIN = 8,      /* plus twice the site; one more, for both, makes it a leaf */
};

/* A time step below this is one byte. A longer one puts its low 5 bits there, the rest in HIGH. */
enum { TL_STEP_DIRECT = 224, TL_STEP_LOW_BITS = 5 };

/* The fields that a record has, beyond its kind and site. Bits 3 to 6 are for further numbers. */
enum { TL_FIELD_VALUE = 1, TL_FIELD_EXTRA = 2, TL_FIELD_DURATION = 4, TL_FIELD_TEXT = 128 };

enum { TL_ROSTER_PROCESS = 1, TL_ROSTER_THREAD = 2 }; /* the entries of a THREADS block */
enum { TL_NO_THREAD = 0 };                            /* the thread of process-wide records */

/* Everything that is not a zone's begin or end. A field that a kind does not list is zero. */
typedef enum {
    TL_RECORD_FRAME = 1,
    TL_RECORD_PLOT = 2,        /* value: a double's bits */
    TL_RECORD_MESSAGE = 3,     /* text */
    TL_RECORD_ZONE_TEXT = 4,   /* text; for this and the next four, extra: the zone's depth */
    TL_RECORD_ZONE_COLOR = 5,  /* value */
    TL_RECORD_ZONE_INT = 6,    /* value: two's complement; the site's name is the key */
    TL_RECORD_ZONE_REAL = 7,   /* value: a double's bits */
    TL_RECORD_ZONE_STRING = 8, /* text */
    TL_RECORD_PROBLEM = 9,     /* extra: tl_problem; value: how many */
    TL_RECORD_LOSS = 10,       /* extra: tl_loss; value: how many; duration_ns */
    TL_RECORD_STALL = 11,      /* duration_ns: the thread waited for the recorder */
} tl_record_kind;

/* Number, name in reports, explanation. */
#define TL_PROBLEMS(X)                                                                             \
    X(1, UNFINISHED_ZONE, "unfinished_zone", "a zone began and never ended")                       \
    X(2, MISMATCHED_END, "mismatched_end", "an end did not match the innermost open zone")         \
    X(3, NO_OPEN_ZONE, "no_open_zone", "text or an argument had no zone to go on")                 \
    X(4, TEXT_CUT, "text_cut", "a name over 4 KiB or text over 1 MiB was cut")                     \
    X(5, TIMER_FAULT, "timer_fault", "the CPU's counter jumped; the system clock took over")       \
    X(6, ARENA_OVERWRITTEN, "arena_overwritten", "the program wrote over Tickline's memory")

#define TL_LOSSES(X)                                                                               \
    X(1, POOL_FULL, "pool_full", "the recorder made no progress for a second")                     \
    X(2, NESTED, "nested_event", "raised inside another event, as by a signal handler")            \
    X(3, CATALOG_FULL, "catalog_full", "there was no room for another site")                       \
    X(4, TOO_DEEP, "too_deep", "65,536 zones were open at once; is an end missing?")

#define TL_AS_PROBLEM(number, symbol, name, why) TL_PROBLEM_##symbol = (number),
#define TL_AS_LOSS(number, symbol, name, why) TL_LOSS_##symbol = (number),
typedef enum { TL_PROBLEMS(TL_AS_PROBLEM) } tl_problem;
typedef enum { TL_LOSSES(TL_AS_LOSS) } tl_loss;

/* Why a zone left its stack without an end. */
typedef enum { TL_ABANDON_UNFINISHED, TL_ABANDON_END_LOST } tl_abandon;

/* Site 0 of every span is this with all fields empty, for records that have no place in the source.
 */
typedef struct {
    tl_text name, function, file;
    uint32_t line, color;
} tl_site;

typedef struct {
    uint32_t kind, site;
    uint64_t time_ns, duration_ns;
    uint64_t value, extra;
    tl_text text;
} tl_record;

/* A real is stored with its bytes reversed, which makes round ones short. Its own inverse. */
static inline uint64_t tl_record_stored_value(uint32_t kind, uint64_t value) {
    return kind == TL_RECORD_PLOT || kind == TL_RECORD_ZONE_REAL ? __builtin_bswap64(value) : value;
}

/* Equal sites have equal bytes, so the bytes serve as the site's identity too. */
static inline void tl_site_encode(tl_buffer *out, const tl_site *site) {
    tl_buffer_add_text(out, site->name);
    tl_buffer_add_text(out, site->function);
    tl_buffer_add_text(out, site->file);
    tl_buffer_add_number(out, site->line);
    tl_buffer_add_number(out, site->color);
}

static inline tl_site tl_site_decode(tl_text bytes) {
    tl_input input = tl_input_of(bytes);
    tl_site site;
    site.name = tl_input_text(&input);
    site.function = tl_input_text(&input);
    site.file = tl_input_text(&input);
    site.line = (uint32_t)tl_input_number(&input);
    site.color = (uint32_t)tl_input_number(&input);
    return site;
}

/* A summary counts records by kind, and problems and losses also by cause and site. */
typedef struct {
    uint32_t kind, cause, site;
    uint64_t count;
} tl_tally;

static inline tl_tally tl_tally_of(const tl_record *record) {
    if (record->kind == TL_RECORD_PROBLEM || record->kind == TL_RECORD_LOSS)
        return (tl_tally){record->kind, (uint16_t)record->extra, record->site, record->value};
    return (tl_tally){record->kind, 0, 0, 1};
}

/* Kinds and causes have 16 bits each. */
static inline uint64_t tl_tally_key(tl_tally tally) {
    return (uint64_t)tally.kind << 48 | (uint64_t)tally.cause << 32 | tally.site;
}

static inline tl_tally tl_tally_from(uint64_t key, uint64_t count) {
    return (tl_tally){(uint16_t)(key >> 48), (uint16_t)(key >> 32), (uint32_t)key, count};
}

#endif
