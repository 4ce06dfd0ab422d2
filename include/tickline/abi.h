/* What compiled programs and libtickline agree on. Programs include <tickline/tickline.h> and use
 * its macros; nothing here is meant to be called by hand.
 *
 * Layouts and numbers in this file are baked into programs, so they only ever grow. A change of
 * meaning takes a new symbol name (the _v1 in tickline_abi_thread_v1). */
#ifndef TICKLINE_ABI_H
#define TICKLINE_ABI_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define TICKLINE_API __attribute__((visibility("default")))
#define TICKLINE_UNUSED_ __attribute__((unused))
#define TICKLINE_PRINTF_(at) __attribute__((format(printf, at, (at) + 1)))
#define TICKLINE_PRAGMA_(text) _Pragma(#text)
#define TICKLINE_MAY_SHADOW_                                                                       \
    TICKLINE_PRAGMA_(GCC diagnostic push) TICKLINE_PRAGMA_(GCC diagnostic ignored "-Wshadow")
#define TICKLINE_END_SHADOW_ TICKLINE_PRAGMA_(GCC diagnostic pop)
#else
#define TICKLINE_API
#define TICKLINE_UNUSED_
#define TICKLINE_PRINTF_(at)
#define TICKLINE_MAY_SHADOW_
#define TICKLINE_END_SHADOW_
#endif

#ifdef __cplusplus
#define TICKLINE_NULL_ nullptr
#define TICKLINE_CAST_(type, value) static_cast<type>(value)
#define TICKLINE_NUMBER_(type, value) static_cast<type>(value)
extern "C" {
#else
#define TICKLINE_NULL_ NULL
#define TICKLINE_CAST_(type, value) ((type)(value))
#define TICKLINE_NUMBER_(type, value) ((type) + (value)) /* the plus refuses pointers */
#endif

/* A zone's handle: a plain value that may be stored and passed. Zero means that the zone did not
 * begin, and ending it then does nothing. */
typedef struct tickline_zone {
    uint32_t tag;
} tickline_zone;

/* One use of a macro in the source. The library fills `state` and `tag` at first use. */
typedef struct tickline_site {
    const int32_t *state; /* above 0: record; 0: skip; below 0: call tickline_abi_bind */
    uint32_t tag;         /* the site's id, shifted past the kind's eight bits */
    uint32_t line;
    uint32_t color; /* 0xRRGGBB, or 0 for none */
    uint32_t reserved;
    const char *name;
    const char *function;
    const char *file;
    const void *channel; /* null for the default channel */
} tickline_site;

/* An event is a 32-bit tag (its site's plus a kind, never 0), what its kind adds, and the timer's
 * low half. The kind's range gives the length, so a reader can skip a kind it does not know.
 *
 * Events start 4 bytes into an 8-byte word. One store thus writes an event's time and a zero where
 * the next tag will be, and the store of its own tag, last, is what publishes it. */
enum tickline_kind {
    /* 0x00-0x3f add nothing. */
    TICKLINE_KIND_BEGIN = 0x00,
    TICKLINE_KIND_END = 0x01,
    TICKLINE_KIND_FRAME = 0x02,
    /* 0x40-0x7f add one 8-byte value. */
    TICKLINE_KIND_TICK = 0x40, /* the whole timer value, after its high half changed */
    TICKLINE_KIND_NEXT = 0x41, /* the tag of the zone that ends */
    TICKLINE_KIND_PLOT = 0x42,
    /* 0x80-0xff add a length and that many bytes (src/arena/arena.h). */
    TICKLINE_KIND_PART = 0x80,
    TICKLINE_KIND_SHORT_MESSAGE = 0x81,
    TICKLINE_KIND_MESSAGE = 0x82,
    TICKLINE_KIND_NAMED_BEGIN = 0x83,
    TICKLINE_KIND_NAMED_PLOT = 0x84,
    TICKLINE_KIND_THREAD_NAME = 0x85,
    TICKLINE_KIND_ZONE_TEXT = 0x86,
    TICKLINE_KIND_ZONE_COLOR = 0x87,
    TICKLINE_KIND_ZONE_INT = 0x88,
    TICKLINE_KIND_ZONE_REAL = 0x89,
    TICKLINE_KIND_ZONE_STRING = 0x8a
};

/* A thread's pen. Only its thread, and signal handlers on that thread, touch it. */
typedef struct tickline_thread {
    /* The timer's high half, which the chunk's words leave out; TICKLINE_GATE_BUSY during an
     * event. One comparison thus finds both a long gap and an event inside an event. */
    uint32_t gate;
    uint32_t reserved;
    uint64_t *cursor; /* the word after the next event's tag */
    uint64_t *limit;  /* two words fit while cursor < limit; null sends all to the library */
} tickline_thread;

#define TICKLINE_GATE_BUSY 0xffffffffu
#define TICKLINE_ZONE_INNERMOST                                                                    \
    1u /* in place of a scoped zone's tag: whichever zone is innermost */

#if defined(__GNUC__)
/* Never null: it starts at a pen with no room. */
TICKLINE_API extern __thread tickline_thread *tickline_abi_thread_v1
    __attribute__((tls_model("initial-exec")));
#endif

/* Registers a site. Returns its tag if it records now, else 0. */
TICKLINE_API uint32_t tickline_abi_bind(tickline_site *site);

/* Each records one event, and returns the site's tag, or 0 if the event was dropped. */
TICKLINE_API uint32_t tickline_abi_put(uint32_t tag, uint64_t value);
TICKLINE_API uint32_t tickline_abi_put_detail(uint32_t tag, uint32_t zone, uint64_t value,
                                              const char *name, const char *text, size_t size);
TICKLINE_API uint32_t tickline_abi_put_format(uint32_t tag, const char *format, ...)
    TICKLINE_PRINTF_(2);
TICKLINE_API uint32_t tickline_abi_put_message(uint32_t tag, const char *text, size_t size);

/* As the size of a detail's text: it ends at its null byte. */
#define TICKLINE_TERMINATED_ SIZE_MAX

#ifdef __cplusplus
}
#endif

#endif
