/* What Tracy can hold, and what is said when a trace has more. The numbers come from its server and
 * its window, which mostly trust a client: past them, they stop the capture, or overrun an array.
 */
#ifndef TL_TRACY_SERVE_LIMITS_H
#define TL_TRACY_SERVE_LIMITS_H

#include "base/bytes.h"

enum {
    /* A location has 16 bits, with one sign for those that Tracy asks about, and the other for
     * those that come with each zone. The last of the first sort are kept for folding into. */
    TL_FEED_STATIC_LOCATIONS = 30000,
    TL_FEED_ALL_STATIC_LOCATIONS = 32000,
    TL_FEED_MADE_LOCATIONS = 32000,

    /* A thread has 16 bits, and takes 64 KiB. A fiber may be two. */
    TL_FEED_THREADS = 10000,
    TL_FEED_LANES = 4000,
    TL_FEED_LANES_OF_ONE = 256,
    TL_FEED_DEPTH = 4096, /* it saves, loads and draws zones by recursion */

    TL_FEED_NAME_SIZE = 500, /* the window prints two into 1,024 bytes */
    TL_FEED_PATH_SIZE = 4096,
    TL_FEED_TEXT_SIZE = 65535,
    TL_FEED_CALLS_SIZE = 60000,   /* and all the calls at one address into 64 KiB */
    TL_FEED_DATA_SIZE = 262000,   /* an image or a source file must fit in a frame */
    TL_FEED_DIFFERENT = 15000000, /* texts and stacks have 24 bits each */

    TL_FEED_SERIES = 20000, /* plots, frame sets, pools and parameters */
    TL_FEED_LOCKS = 100000, /* the window visits each, for each thread, in each of its frames */
    TL_FEED_LOCK_THREADS = 64,
    TL_FEED_GPU_CONTEXTS = 255,
    TL_FEED_CPUS = 255,
};

/* Times and sizes have 48 bits, with a sign. */
#define TL_FEED_LARGEST ((UINT64_C(1) << 47) - 2)

/* Symbol, and the warning, which a count follows. */
#define TL_FEED_CHANGES(X)                                                                         \
    X(LOCATION, "zones that keep their names but share a location, past the 62,000 that fit")      \
    X(THREAD, "threads shown as \"other threads\", past the first 10,000")                         \
    X(NO_LANE, "overlapping zones left out, for want of a free lane")                              \
    X(DEEP, "zones left out for being over 4,096 deep")                                            \
    X(UNFINISHED, "zones that lack a begin or an end, named like \"load [unfinished]\"")           \
    X(ENDED, "zones that Tracy counts although their begin or end is missing; their text says so") \
    X(HALF, "half zones left out, which have only an end")                                         \
    X(EMPTY, "zones of no length, which Tracy shows but does not count")                           \
    X(RENAMED, "zones renamed too late for Tracy to count them under the new name")                \
    X(MOVED, "events moved in time, to be in order and within Tracy's range")                      \
    X(AFTER, "seconds left out, since Tracy holds 39 hours; --from shows later ones")              \
    X(CUT, "names and texts cut to fit, at 500 and 65,535 bytes")                                  \
    X(TEXT, "texts left out, past 15 million different ones")                                      \
    X(STACK, "call stacks left out, which came late or past what Tracy holds")                     \
    X(FLOW, "flow events left out, since Tracy has no flows")                                      \
    X(MISTAKE, "mistakes that were mended or left out; tickline info lists them")                  \
    X(SERIES, "events left out, past 20,000 plots, frame sets, pools and parameters")              \
    X(VALUE, "plot values left out for not being finite")                                          \
    X(RANGE, "sizes and parameters cut to Tracy's range")                                          \
    X(IMAGE, "frame images left out: Tracy has one for each marked frame of the main set")         \
    X(SHRUNK, "frame images scaled down to half a million pixels")                                 \
    X(CROWD, "waits and holds shown as those of \"other threads\", past 63 threads on a lock")     \
    X(GAVE_UP, "waits that did not get their lock, shown as ending in a hold of no length")        \
    X(TRY, "failed tries of locks left out")                                                       \
    X(LOCK, "locks left out, past the first 100,000")                                              \
    X(GPU, "GPU zones left out, which have no times or are past 255 contexts")                     \
    X(SAMPLE, "samples left out, which have no stack or count what Tracy does not")                \
    X(SWITCH, "context switches left out, of other hosts or past 255 CPUs")                        \
    X(SOURCE, "source files left out for being over 256 KiB")

#define TL_AS_CHANGE(symbol, warning) TL_FEED_CHANGE_##symbol,
typedef enum { TL_FEED_CHANGES(TL_AS_CHANGE) TL_FEED_CHANGE_COUNT } tl_feed_change;

#endif
