/* Tracy's wire protocols 76 (Tracy 0.13) and 82 (0.14), as far as both directions share them. The
 * profiled program is the *client*, and yet it is the one that listens. Numbers are little-endian.
 *
 *   server -> client   "TracyPrf", u32 protocol
 *   client -> server   u8 answer; if that is a welcome, a tl_tracy_welcome and, if it says so, a
 *                      tl_tracy_on_demand
 *   client -> server   frames: u32 size, then an LZ4 block that may refer to the frames before it.
 *                      Each holds whole items: a type's number, then its fields
 *   server -> client   tl_tracy_query, at any time, for what an item names by its address
 */
#ifndef TL_TRACY_PROTOCOL_H
#define TL_TRACY_PROTOCOL_H

#include "base/bytes.h"

#define TL_TRACY_GREETING "TracyPrf"

enum {
    TL_TRACY_PORT = 8086,
    TL_TRACY_GREETING_SIZE = 8,
    TL_TRACY_FRAME_LIMIT = 256 * 1024, /* before compression */
    TL_TRACY_PACKED_LIMIT = TL_TRACY_FRAME_LIMIT + TL_TRACY_FRAME_LIMIT / 255 + 16
};

enum { TL_TRACY_WELCOME = 1, TL_TRACY_OTHER_PROTOCOL, TL_TRACY_NOT_AVAILABLE, TL_TRACY_DROPPED };

enum {
    TL_TRACY_ON_DEMAND = 1,
    TL_TRACY_IGNORES_MEMORY_FAULTS = 2,
    TL_TRACY_SENDS_CODE = 4,
    TL_TRACY_COMBINES_SAMPLES = 8,
    TL_TRACY_IDENTIFIES_SAMPLES = 16
};

enum { TL_TRACY_X86 = 1, TL_TRACY_X86_64, TL_TRACY_ARM, TL_TRACY_ARM_64 };

typedef struct __attribute__((packed)) {
    double ns_a_tick;
    int64_t start_tick, ready_tick;
    uint64_t resolution_ticks;
    uint64_t started_s, built_s; /* since 1970 */
    uint64_t pid;
    int64_t sampling_period_ns;
    uint8_t flags, architecture;
    char cpu_maker[12];
    uint32_t cpu_id;
    char program[64], host[1024];
} tl_tracy_welcome;

typedef struct __attribute__((packed)) {
    uint64_t frames_so_far, now_tick;
} tl_tracy_on_demand;

enum {
    TL_TRACY_ASK_TO_END,
    TL_TRACY_ASK_STRING,
    TL_TRACY_ASK_THREAD_NAME,
    TL_TRACY_ASK_LOCATION,
    TL_TRACY_ASK_PLOT_NAME,
    TL_TRACY_ASK_FRAME_NAME,
    TL_TRACY_ASK_TO_SET_PARAMETER,
    TL_TRACY_ASK_FIBER_NAME,
    TL_TRACY_ASK_EXTERNAL_NAME,
    TL_TRACY_ASK_TO_DISCONNECT,
    TL_TRACY_ASK_STACK_FRAME,
    TL_TRACY_ASK_SYMBOL,
    TL_TRACY_ASK_CODE,
    TL_TRACY_ASK_SOURCE,
    TL_TRACY_ASK_TO_TAKE_DATA,
    TL_TRACY_ASK_TO_TAKE_DATA_PART
};

typedef struct __attribute__((packed)) {
    uint8_t type;
    uint64_t address;
    uint32_t extra;
} tl_tracy_query;

/* Every type of item, with the bytes of its fixed fields in protocol 76 and in 82. A protocol
 * numbers the types that it has in this order, and -1 is one that it lacks. The comments give the
 * fields: t is a signed 64-bit time, p a 64-bit address, bgr three bytes of colour, and a number
 * an integer of so many bits. Those from STRING on, and the TEXTs, are followed by a size and data.
 */
/* clang-format off */
#define TL_TRACY_ITEMS(X)                                                                          \
    X(ZONE_TEXT, 0, 0)                                                                             \
    X(ZONE_NAME, 0, 0)                                                                             \
    X(MESSAGE, 8, 9)                         /* t; in 82, 8 severity << 4 | source */              \
    X(MESSAGE_COLORED, 11, 12)               /* t, bgr; in 82, the same byte */                    \
    X(MESSAGE_STACK, 8, 9)                                                                         \
    X(MESSAGE_COLORED_STACK, 11, 12)                                                               \
    X(APP_INFO, 8, 8)                        /* t */                                               \
    X(BEGIN_MADE, 8, 8)                      /* t; at the last MADE_LOCATION */                    \
    X(BEGIN_MADE_STACK, 8, 8)                                                                      \
    X(SERIAL_STACK, 0, 0)                                                                          \
    X(THREAD_STACK, 0, 0)                                                                          \
    X(THREAD_SCRIPT_STACK, 0, 0)                                                                   \
    X(SAMPLE, 12, 12)                        /* in 76, t, 32 thread; in 82, the thread first */    \
    X(SAMPLE_32, -1, 8)                                                                            \
    X(SAMPLE_16, -1, 6)                                                                            \
    X(SWITCH_SAMPLE, 12, 12)                                                                       \
    X(SWITCH_SAMPLE_32, -1, 8)                                                                     \
    X(SWITCH_SAMPLE_16, -1, 6)                                                                     \
    X(IMAGE, 9, 9)                           /* 32 frame, 16 width, 16 height, 8 flipped */        \
    X(BEGIN, 16, 16)                         /* t, p location */                                   \
    X(BEGIN_32, -1, 12)                                                                            \
    X(BEGIN_16, -1, 10)                                                                            \
    X(BEGIN_STACK, 16, 16)                                                                         \
    X(BEGIN_STACK_32, -1, 12)                                                                      \
    X(BEGIN_STACK_16, -1, 10)                                                                      \
    X(END, 8, 8)                             /* t */                                               \
    X(END_32, -1, 4)                                                                               \
    X(END_16, -1, 2)                                                                               \
    X(LOCK_WAIT, 16, 16)                     /* 32 thread, 32 lock, t */                           \
    X(LOCK_OBTAIN, 16, 16)                                                                         \
    X(LOCK_RELEASE, 12, 12)                  /* 32 lock, t */                                      \
    X(SHARED_WAIT, 16, 16)                                                                         \
    X(SHARED_OBTAIN, 16, 16)                                                                       \
    X(SHARED_RELEASE, 16, 16)                /* 32 lock, t, 32 thread */                           \
    X(LOCK_NAME, 4, 4)                       /* 32 lock */                                         \
    X(ALLOC, 26, 26)                         /* t, 32 thread, p, 48 size */                        \
    X(ALLOC_POOLED, 26, 26)                                                                        \
    X(FREE, 20, 20)                          /* t, 32 thread, p */                                 \
    X(FREE_POOLED, 20, 20)                                                                         \
    X(ALLOC_STACK, 26, 26)                                                                         \
    X(ALLOC_POOLED_STACK, 26, 26)                                                                  \
    X(FREE_STACK, 20, 20)                                                                          \
    X(FREE_POOLED_STACK, 20, 20)                                                                   \
    X(DISCARD, 20, 20)                       /* t, 32 thread, p pool */                            \
    X(DISCARD_STACK, 20, 20)                                                                       \
    X(GPU_BEGIN, 23, 23)                     /* t, 32 thread, 16 query, 8 context, p location */   \
    X(GPU_BEGIN_STACK, 23, 23)                                                                     \
    X(GPU_BEGIN_MADE, 15, 15)                /* the same, without the location */                  \
    X(GPU_BEGIN_MADE_STACK, 15, 15)                                                                \
    X(GPU_END, 15, 15)                                                                             \
    X(SERIAL_GPU_BEGIN, 23, 23)                                                                    \
    X(SERIAL_GPU_BEGIN_STACK, 23, 23)                                                              \
    X(SERIAL_GPU_BEGIN_MADE, 15, 15)                                                               \
    X(SERIAL_GPU_BEGIN_MADE_STACK, 15, 15)                                                         \
    X(SERIAL_GPU_END, 15, 15)                                                                      \
    X(PLOT_INTEGER, 24, 24)                  /* p name, t, value */                                \
    X(PLOT_FLOAT, 20, 20)                                                                          \
    X(PLOT_DOUBLE, 24, 24)                                                                         \
    X(SWITCH, 22, 22)                        /* t, 32 old, 32 new, 8 cpu, 8 reason, 8 state, 24 */ \
    X(WAKEUP, 15, 15)                        /* t, 32 thread, 8 cpu, 16 */                         \
    X(GPU_TIME, 11, 11)                      /* t, 16 query, 8 context */                          \
    X(GPU_NAME, 1, 1)                        /* 8 context */                                       \
    X(GPU_NOTE_NAME, 9, 9)                   /* 64 note, 8 context */                              \
    X(STACK_FRAME_COUNT, 9, 9)               /* p, 8 count */                                      \
    X(SYMBOL, 12, 12)                        /* 32 line, p symbol */                               \
    X(UNSENT_1, 0, 0)                        /* three that never leave the client */               \
    X(UNSENT_2, 0, 0)                                                                              \
    X(UNSENT_3, 0, 0)                                                                              \
    X(FIBER_ENTER, 24, 24)                   /* t, p name, 32 thread, 32 group */                  \
    X(FIBER_LEAVE, 12, 12)                   /* t, 32 thread */                                    \
    X(SECTION_ENTER, -1, 14)                 /* t, 32 section, 16 category */                      \
    X(SECTION_LEAVE, -1, 12)                 /* t, 32 section */                                   \
    X(SECTION_CATEGORY, -1, 2)               /* 16 category */                                     \
    X(EXIT, 0, 0)                                                                                  \
    X(KEEP_ALIVE, 0, 0)                                                                            \
    X(THREAD, 4, 4)                          /* 32 thread, whose items follow */                   \
    X(GPU_CALIBRATION, 25, 25)               /* t gpu, t, 64 ns since the last, 8 context */       \
    X(GPU_SYNC, 17, 17)                      /* t gpu, t, 8 context */                             \
    X(CRASHED, 0, 0)                                                                               \
    X(CRASH, 16, 16)                         /* t, p text */                                       \
    X(ZONE_CHECK, 4, 4)                      /* 32 zone */                                         \
    X(ZONE_COLOR, 3, 3)                      /* bgr */                                             \
    X(ZONE_VALUE, 8, 8)                                                                            \
    X(FRAME, 16, 16)                         /* t, p name */                                       \
    X(FRAME_BEGIN, 16, 16)                                                                         \
    X(FRAME_END, 16, 16)                                                                           \
    X(VSYNC, 12, 12)                         /* t, 32 screen */                                    \
    X(LOCATION, 31, 31)                      /* p name, p function, p file, 32 line, bgr */        \
    X(LOCK_CREATE, 21, 21)                   /* 32 lock, t, p location, 8 is shared */             \
    X(LOCK_DESTROY, 12, 12)                  /* 32 lock, t */                                      \
    X(LOCK_MARK, 16, 16)                     /* 32 thread, 32 lock, p location */                  \
    X(LITERAL, 16, 16)                       /* t, p text; in 82, p holds MESSAGE's byte too */    \
    X(LITERAL_COLORED, 19, 19)               /* t, bgr, p text */                                  \
    X(LITERAL_STACK, 16, 16)                                                                       \
    X(LITERAL_COLORED_STACK, 19, 19)                                                               \
    X(GPU_CREATE, 27, 27)                    /* t, t gpu, 32 thread, float period, 8 context,      \
                                                8 is calibrated, 8 API */                          \
    X(STACK_FRAME, 16, 16)                   /* 32 line, p symbol, 32 its size */                  \
    X(CPU_USE, 12, 12)                       /* t, float percent */                                \
    X(POWER, 24, 24)                         /* t, 64 microjoules, p name */                       \
    X(THREAD_PROCESS, 16, 16)                /* 64 thread, 64 process */                           \
    X(COUNTED_CYCLE, 16, 16)                 /* p, t */                                            \
    X(COUNTED_INSTRUCTION, 16, 16)                                                                 \
    X(COUNTED_CACHE_USE, 16, 16)                                                                   \
    X(COUNTED_CACHE_MISS, 16, 16)                                                                  \
    X(COUNTED_BRANCH, 16, 16)                                                                      \
    X(COUNTED_BRANCH_MISS, 16, 16)                                                                 \
    X(PLOT_STYLE, 15, 15)                    /* p name, 8 unit, 8 steps, 8 filled, 32 colour */    \
    X(PARAMETER, 17, 17)                     /* 32 index, p name, 8 type, 32 value */              \
    X(ANSWER_NOTHING, 0, 0)                                                                        \
    X(NO_SOURCE, 4, 4)                       /* 32 the query's number */                           \
    X(NO_CODE, 0, 0)                                                                               \
    X(TOPOLOGY, 16, 16)                      /* 32 each: package, die, core, cpu */                \
    X(TEXT, 0, 0)                            /* for the next item that takes one */                \
    X(SECOND_TEXT, 0, 0)                                                                           \
    X(SHORT_TEXT, -1, 0)                                                                           \
    X(SHORT_SECOND_TEXT, -1, 0)                                                                    \
    X(POOL, 8, 8)                            /* p name, for the next POOLED item */                \
    X(THREAD_GROUP, 8, 8)                    /* 32 thread, 32 group */                             \
    X(GPU_NOTE, 23, 23)                      /* 64 note, double, 32 thread, 16 query, 8 context */ \
    X(STRING, 8, 8)                          /* p */                                               \
    X(THREAD_NAME, 8, 8)                                                                           \
    X(PLOT_NAME, 8, 8)                                                                             \
    X(MADE_LOCATION, 8, 8)                                                                         \
    X(STACK, 8, 8)                                                                                 \
    X(SCRIPT_STACK, 8, 8)                                                                          \
    X(FRAME_NAME, 8, 8)                                                                            \
    X(IMAGE_DATA, 8, 8)                                                                            \
    X(EXTERNAL_NAME, 8, 8)                                                                         \
    X(EXTERNAL_THREAD_NAME, 8, 8)                                                                  \
    X(CODE, 8, 8)                                                                                  \
    X(SOURCE, 8, 8)                                                                                \
    X(FIBER_NAME, 8, 8)
/* clang-format on */

#define TL_TRACY_ENUMERATE(name, in_76, in_82) TL_TRACY_ITEM_##name,
typedef enum { TL_TRACY_ITEMS(TL_TRACY_ENUMERATE) TL_TRACY_NO_ITEM } tl_tracy_item;
#undef TL_TRACY_ENUMERATE

/* No Tracy has this protocol. A capture offers it to see whether a client is answering. */
enum { TL_TRACY_KNOCK = 0 };
enum { TL_TRACY_0_13 = 76, TL_TRACY_0_14 = 82, TL_TRACY_NO_NUMBER = 255 };

typedef struct {
    uint32_t version;
    uint8_t item[256];                /* by number; TL_TRACY_NO_ITEM past the last */
    uint8_t number[TL_TRACY_NO_ITEM]; /* by item; TL_TRACY_NO_NUMBER for one that it lacks */
    uint8_t size[TL_TRACY_NO_ITEM];   /* by item, without the number's own byte */
} tl_tracy_protocol;

/* False for any version but the two. */
bool tl_tracy_protocol_of(uint32_t version, tl_tracy_protocol *protocol);

#endif
