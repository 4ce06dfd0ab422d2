/* The channel form of each macro. <tickline/tickline.h> includes this and says what they do.
 * `channel` is a symbol from TICKLINE_CHANNEL. */
#ifndef TICKLINE_CHANNELS_H
#define TICKLINE_CHANNELS_H

#include "expand.h"

#define TICKLINE_CHANNEL_(symbol, name, mask, flags)                                               \
    static const tickline_channel symbol TICKLINE_UNUSED_ = {                                      \
        name, TICKLINE_NUMBER_(uint64_t, mask), flags}

#define TICKLINE_ZONE_IN(channel, name) TICKLINE_SCOPED_(channel, "" name "", 0)
#define TICKLINE_ZONE_COLORED_IN(channel, name, rgb) TICKLINE_SCOPED_(channel, "" name "", rgb)
#define TICKLINE_ZONE_IF_IN(channel, condition, name)                                              \
    TICKLINE_SCOPED_IF_(channel, condition, "" name "")
#define TICKLINE_FUNCTION_IN(channel) TICKLINE_SCOPED_(channel, __func__, 0)
#define TICKLINE_SIGNATURE_IN(channel) TICKLINE_SCOPED_(channel, TICKLINE_SIGNATURE_, 0)
#define TICKLINE_ZONEF_IN(channel, ...) TICKLINE_SCOPEDF_(channel, __VA_ARGS__)
#define TICKLINE_ZONE_DYNAMIC_IN(channel, name) TICKLINE_SCOPED_DYNAMIC_(channel, name)
#define TICKLINE_BEGIN_IN(channel, zone, name)                                                     \
    TICKLINE_HANDLE_(zone) TICKLINE_BEGIN_(channel, zone, "" name "", 0)
#define TICKLINE_BEGIN_COLORED_IN(channel, zone, name, rgb)                                        \
    TICKLINE_HANDLE_(zone) TICKLINE_BEGIN_(channel, zone, "" name "", rgb)
#define TICKLINE_BEGIN_IF_IN(channel, zone, condition, name)                                       \
    TICKLINE_HANDLE_(zone) TICKLINE_BEGIN_IF_(channel, zone, condition, "" name "")
#define TICKLINE_BEGINF_IN(channel, zone, ...)                                                     \
    TICKLINE_HANDLE_(zone) TICKLINE_BEGINF_(channel, zone, __VA_ARGS__)
#define TICKLINE_BEGIN_DYNAMIC_IN(channel, zone, name)                                             \
    TICKLINE_HANDLE_(zone) TICKLINE_BEGIN_DYNAMIC_(channel, zone, name)
#define TICKLINE_NEXT_IN(channel, zone, name) TICKLINE_NEXT_(channel, zone, "" name "")
#define TICKLINE_NEXTF_IN(channel, zone, ...)                                                      \
    TICKLINE_REPLACE_(zone, TICKLINE_BEGINF_(channel, zone, __VA_ARGS__))
#define TICKLINE_NEXT_DYNAMIC_IN(channel, zone, name)                                              \
    TICKLINE_REPLACE_(zone, TICKLINE_BEGIN_DYNAMIC_(channel, zone, name))
#define TICKLINE_PUSH_IN(channel, name) TICKLINE_PUSH_(channel, "" name "")
#define TICKLINE_PUSH_DYNAMIC_IN(channel, name) TICKLINE_PUSH_NAMED_(channel, name)
#define TICKLINE_ZONE_NAME_IN(channel, text)                                                       \
    TICKLINE_ATTACH_(channel, TICKLINE_KIND_ZONE_NAME, "", TICKLINE_NO_TEXT_, 0,                   \
                     TICKLINE_TEXT_(text))
#define TICKLINE_ZONE_TEXT_IN(channel, text)                                                       \
    TICKLINE_ATTACH_(channel, TICKLINE_KIND_ZONE_TEXT, "", TICKLINE_NO_TEXT_, 0,                   \
                     TICKLINE_TEXT_(text))
#define TICKLINE_ZONE_TEXT_SIZED_IN(channel, text, size)                                           \
    TICKLINE_ATTACH_(channel, TICKLINE_KIND_ZONE_TEXT, "", TICKLINE_NO_TEXT_, 0,                   \
                     TICKLINE_SIZED_(text, size))
#define TICKLINE_ZONE_COLOR_IN(channel, rgb)                                                       \
    TICKLINE_ATTACH_(channel, TICKLINE_KIND_ZONE_COLOR, "", TICKLINE_NO_TEXT_, TICKLINE_INT_(rgb), \
                     TICKLINE_NO_TEXT_)
#define TICKLINE_ZONE_INT_IN(channel, key, value)                                                  \
    TICKLINE_ATTACH_(channel, TICKLINE_KIND_ZONE_INT, "" key "", TICKLINE_NO_TEXT_,                \
                     TICKLINE_INT_(value), TICKLINE_NO_TEXT_)
#define TICKLINE_ZONE_INT_DYNAMIC_IN(channel, key, value)                                          \
    TICKLINE_ATTACH_(channel, TICKLINE_KIND_ZONE_INT, "", TICKLINE_TEXT_(key),                     \
                     TICKLINE_INT_(value), TICKLINE_NO_TEXT_)
#define TICKLINE_ZONE_REAL_IN(channel, key, value)                                                 \
    TICKLINE_ATTACH_(channel, TICKLINE_KIND_ZONE_REAL, "" key "", TICKLINE_NO_TEXT_,               \
                     TICKLINE_REAL_(value), TICKLINE_NO_TEXT_)
#define TICKLINE_ZONE_REAL_DYNAMIC_IN(channel, key, value)                                         \
    TICKLINE_ATTACH_(channel, TICKLINE_KIND_ZONE_REAL, "", TICKLINE_TEXT_(key),                    \
                     TICKLINE_REAL_(value), TICKLINE_NO_TEXT_)
#define TICKLINE_ZONE_STRING_IN(channel, key, text)                                                \
    TICKLINE_ATTACH_(channel, TICKLINE_KIND_ZONE_STRING, "" key "", TICKLINE_NO_TEXT_, 0,          \
                     TICKLINE_TEXT_(text))
#define TICKLINE_ZONE_STRING_DYNAMIC_IN(channel, key, text)                                        \
    TICKLINE_ATTACH_(channel, TICKLINE_KIND_ZONE_STRING, "", TICKLINE_TEXT_(key), 0,               \
                     TICKLINE_TEXT_(text))
#define TICKLINE_TRACK_ZONE_IN(channel, track, name, start_ns, end_ns)                             \
    TICKLINE_DETAIL_(channel, TICKLINE_KIND_TRACK_ZONE, "" name "", TICKLINE_NO_TEXT_,             \
                     TICKLINE_INT_(start_ns), TICKLINE_INT_(end_ns), TICKLINE_TEXT_(track))
#define TICKLINE_TRACK_ZONE_DYNAMIC_IN(channel, track, name, start_ns, end_ns)                     \
    TICKLINE_DETAIL_(channel, TICKLINE_KIND_TRACK_ZONE, "", TICKLINE_TEXT_(name),                  \
                     TICKLINE_INT_(start_ns), TICKLINE_INT_(end_ns), TICKLINE_TEXT_(track))

#define TICKLINE_FRAME_IN(channel) TICKLINE_PUT_(channel, TICKLINE_KIND_FRAME, "", 0, 0)
#define TICKLINE_FRAME_NAMED_IN(channel, name)                                                     \
    TICKLINE_PUT_(channel, TICKLINE_KIND_FRAME, "" name "", 0, 0)
#define TICKLINE_FRAME_DYNAMIC_IN(channel, name)                                                   \
    TICKLINE_NAMED_(channel, TICKLINE_KIND_FRAME, name, 0, 0)
#define TICKLINE_FRAME_BEGIN_IN(channel, name)                                                     \
    TICKLINE_PUT_(channel, TICKLINE_KIND_FRAME_BEGIN, "" name "", 0, 0)
#define TICKLINE_FRAME_BEGIN_DYNAMIC_IN(channel, name)                                             \
    TICKLINE_NAMED_(channel, TICKLINE_KIND_FRAME_BEGIN, name, 0, 0)
#define TICKLINE_FRAME_END_IN(channel, name)                                                       \
    TICKLINE_PUT_(channel, TICKLINE_KIND_FRAME_END, "" name "", 0, 0)
#define TICKLINE_FRAME_END_DYNAMIC_IN(channel, name)                                               \
    TICKLINE_NAMED_(channel, TICKLINE_KIND_FRAME_END, name, 0, 0)
#define TICKLINE_FRAME_IMAGE_IN(channel, rgba, width, height, frames_ago, flip)                    \
    TICKLINE_IMAGE_(channel, "", TICKLINE_NO_TEXT_, rgba, width, height, frames_ago, flip)
#define TICKLINE_FRAME_IMAGE_NAMED_IN(channel, name, rgba, width, height, frames_ago, flip)        \
    TICKLINE_IMAGE_(channel, "" name "", TICKLINE_NO_TEXT_, rgba, width, height, frames_ago, flip)
#define TICKLINE_FRAME_IMAGE_DYNAMIC_IN(channel, name, rgba, width, height, frames_ago, flip)      \
    TICKLINE_IMAGE_(channel, "", TICKLINE_TEXT_(name), rgba, width, height, frames_ago, flip)

#define TICKLINE_PLOT_IN(channel, name, value) TICKLINE_PLOT_(channel, "" name "", value)
#define TICKLINE_PLOT_DYNAMIC_IN(channel, name, value) TICKLINE_PLOT_NAMED_(channel, name, value)
#define TICKLINE_MESSAGE_IN(channel, text) TICKLINE_MESSAGE_(channel, TICKLINE_TEXT_(text))
#define TICKLINE_MESSAGE_SIZED_IN(channel, text, size)                                             \
    TICKLINE_MESSAGE_(channel, TICKLINE_SIZED_(text, size))
#define TICKLINE_MESSAGEF_IN(channel, ...) TICKLINE_LOGF_(channel, 0, 0, __VA_ARGS__)
#define TICKLINE_LOG_IN(channel, severity, rgb, text)                                              \
    TICKLINE_DETAIL_(channel, TICKLINE_KIND_MESSAGE, "", TICKLINE_NO_TEXT_, TICKLINE_INT_(rgb),    \
                     TICKLINE_INT_(severity), TICKLINE_TEXT_(text))
#define TICKLINE_LOGF_IN(channel, severity, rgb, ...)                                              \
    TICKLINE_LOGF_(channel, severity, rgb, __VA_ARGS__)
#define TICKLINE_INSTANT_IN(channel, name)                                                         \
    TICKLINE_PUT_(channel, TICKLINE_KIND_INSTANT, "" name "", 0, 0)
#define TICKLINE_INSTANT_DYNAMIC_IN(channel, name)                                                 \
    TICKLINE_NAMED_(channel, TICKLINE_KIND_INSTANT, name, 0, 0)
#define TICKLINE_PROCESS_INSTANT_IN(channel, name)                                                 \
    TICKLINE_PUT_(channel, TICKLINE_KIND_PROCESS_INSTANT, "" name "", 0, 0)
#define TICKLINE_PROCESS_INSTANT_DYNAMIC_IN(channel, name)                                         \
    TICKLINE_NAMED_(channel, TICKLINE_KIND_PROCESS_INSTANT, name, 0, 0)

#define TICKLINE_FLOW_BEGIN_IN(channel, name, id)                                                  \
    TICKLINE_PUT_(channel, TICKLINE_KIND_FLOW_BEGIN, "" name "", TICKLINE_ID_(id), 0)
#define TICKLINE_FLOW_BEGIN_DYNAMIC_IN(channel, name, id)                                          \
    TICKLINE_NAMED_(channel, TICKLINE_KIND_FLOW_BEGIN, name, TICKLINE_ID_(id), 0)
#define TICKLINE_FLOW_STEP_IN(channel, id)                                                         \
    TICKLINE_PUT_(channel, TICKLINE_KIND_FLOW_STEP, "", TICKLINE_ID_(id), 0)
#define TICKLINE_FLOW_END_IN(channel, id)                                                          \
    TICKLINE_PUT_(channel, TICKLINE_KIND_FLOW_END, "", TICKLINE_ID_(id), 0)
#define TICKLINE_ASYNC_BEGIN_IN(channel, name, id)                                                 \
    TICKLINE_PUT_(channel, TICKLINE_KIND_ASYNC_BEGIN, "" name "", TICKLINE_ID_(id), 0)
#define TICKLINE_ASYNC_BEGIN_DYNAMIC_IN(channel, name, id)                                         \
    TICKLINE_NAMED_(channel, TICKLINE_KIND_ASYNC_BEGIN, name, TICKLINE_ID_(id), 0)
#define TICKLINE_ASYNC_END_IN(channel, id)                                                         \
    TICKLINE_PUT_(channel, TICKLINE_KIND_ASYNC_END, "", TICKLINE_ID_(id), 0)

#define TICKLINE_ALLOC_IN(channel, pointer, size)                                                  \
    TICKLINE_PUT_(channel, TICKLINE_KIND_ALLOC, "", TICKLINE_ID_(pointer), TICKLINE_INT_(size))
#define TICKLINE_FREE_IN(channel, pointer)                                                         \
    TICKLINE_PUT_(channel, TICKLINE_KIND_FREE, "", TICKLINE_ID_(pointer), 0)
#define TICKLINE_POOL_ALLOC_IN(channel, pool, pointer, size)                                       \
    TICKLINE_PUT_(channel, TICKLINE_KIND_ALLOC, "" pool "", TICKLINE_ID_(pointer),                 \
                  TICKLINE_INT_(size))
#define TICKLINE_POOL_ALLOC_DYNAMIC_IN(channel, pool, pointer, size)                               \
    TICKLINE_NAMED_(channel, TICKLINE_KIND_ALLOC, pool, TICKLINE_ID_(pointer), TICKLINE_INT_(size))
#define TICKLINE_POOL_FREE_IN(channel, pool, pointer)                                              \
    TICKLINE_PUT_(channel, TICKLINE_KIND_FREE, "" pool "", TICKLINE_ID_(pointer), 0)
#define TICKLINE_POOL_FREE_DYNAMIC_IN(channel, pool, pointer)                                      \
    TICKLINE_NAMED_(channel, TICKLINE_KIND_FREE, pool, TICKLINE_ID_(pointer), 0)
#define TICKLINE_POOL_DISCARD_IN(channel, pool)                                                    \
    TICKLINE_PUT_(channel, TICKLINE_KIND_DISCARD, "" pool "", 0, 0)
#define TICKLINE_POOL_DISCARD_DYNAMIC_IN(channel, pool)                                            \
    TICKLINE_NAMED_(channel, TICKLINE_KIND_DISCARD, pool, 0, 0)
#define TICKLINE_REALLOC_IN(channel, result, old, size, call)                                      \
    TICKLINE_REALLOC_(channel, "", result, old, size, call)
#define TICKLINE_POOL_REALLOC_IN(channel, pool, result, old, size, call)                           \
    TICKLINE_REALLOC_(channel, "" pool "", result, old, size, call)
#define TICKLINE_POOL_REALLOC_DYNAMIC_IN(channel, pool, result, old, size, call)                   \
    TICKLINE_REALLOC_NAMED_(channel, pool, result, old, size, call)

#define TICKLINE_ZONE_STACK_IN(channel, name, depth)                                               \
    TICKLINE_SCOPED_STACK_(channel, "" name "", depth)
#define TICKLINE_FUNCTION_STACK_IN(channel, depth) TICKLINE_SCOPED_STACK_(channel, __func__, depth)
#define TICKLINE_BEGIN_STACK_IN(channel, zone, name, depth)                                        \
    TICKLINE_HANDLE_(zone) TICKLINE_BEGIN_STACK_(channel, zone, "" name "", depth)
#define TICKLINE_MESSAGE_STACK_IN(channel, text, depth)                                            \
    TICKLINE_MESSAGE_STACK_(channel, TICKLINE_TEXT_(text), depth)
#define TICKLINE_INSTANT_STACK_IN(channel, name, depth)                                            \
    TICKLINE_PUT_STACK_(channel, TICKLINE_KIND_INSTANT, "" name "", 0, 0, depth)
#define TICKLINE_ALLOC_STACK_IN(channel, pointer, size, depth)                                     \
    TICKLINE_POOL_ALLOC_STACK_IN(channel, "", pointer, size, depth)
#define TICKLINE_FREE_STACK_IN(channel, pointer, depth)                                            \
    TICKLINE_POOL_FREE_STACK_IN(channel, "", pointer, depth)
#define TICKLINE_POOL_ALLOC_STACK_IN(channel, pool, pointer, size, depth)                          \
    TICKLINE_PUT_STACK_(channel, TICKLINE_KIND_ALLOC, "" pool "", TICKLINE_ID_(pointer),           \
                        TICKLINE_INT_(size), depth)
#define TICKLINE_POOL_FREE_STACK_IN(channel, pool, pointer, depth)                                 \
    TICKLINE_PUT_STACK_(channel, TICKLINE_KIND_FREE, "" pool "", TICKLINE_ID_(pointer), 0, depth)

#define TICKLINE_LOCK_WAIT_IN(channel, lock)                                                       \
    TICKLINE_LOCK_EVENT_(channel, TICKLINE_KIND_LOCK_WAIT, lock)
#define TICKLINE_LOCK_OBTAINED_IN(channel, lock)                                                   \
    TICKLINE_LOCK_EVENT_(channel, TICKLINE_KIND_LOCK_OBTAINED, lock)
#define TICKLINE_LOCK_RELEASED_IN(channel, lock)                                                   \
    TICKLINE_LOCK_EVENT_(channel, TICKLINE_KIND_LOCK_RELEASED, lock)
#define TICKLINE_LOCK_TRIED_IN(channel, lock, obtained) TICKLINE_TRIED_(channel, 0, lock, obtained)
#define TICKLINE_LOCK_SHARED_WAIT_IN(channel, lock)                                                \
    TICKLINE_LOCK_EVENT_(channel, TICKLINE_KIND_SHARED_WAIT, lock)
#define TICKLINE_LOCK_SHARED_OBTAINED_IN(channel, lock)                                            \
    TICKLINE_LOCK_EVENT_(channel, TICKLINE_KIND_SHARED_OBTAINED, lock)
#define TICKLINE_LOCK_SHARED_RELEASED_IN(channel, lock)                                            \
    TICKLINE_LOCK_EVENT_(channel, TICKLINE_KIND_SHARED_RELEASED, lock)
#define TICKLINE_LOCK_SHARED_TRIED_IN(channel, lock, obtained)                                     \
    TICKLINE_TRIED_(channel, 1, lock, obtained)
#define TICKLINE_LOCK_MARK_IN(channel, lock)                                                       \
    TICKLINE_LOCK_EVENT_(channel, TICKLINE_KIND_LOCK_MARK, lock)

#endif
