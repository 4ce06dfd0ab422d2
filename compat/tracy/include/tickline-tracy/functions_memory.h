/* Tracy's C functions for memory. 0.14 dropped the argument `secure` from each, and kept their
 * names. Included by functions.h. */
#ifndef TICKLINE_TRACY_FUNCTIONS_MEMORY_H
#define TICKLINE_TRACY_FUNCTIONS_MEMORY_H

#include "functions.h"

TICKLINE_MAY_SHADOW_
/* NOLINTBEGIN(bugprone-reserved-identifier): Tracy chose these names */

/* A program that is recompiled gets 0.13's under other names, which the macros below choose. */
#if defined(TICKLINE_TRACY_EXPORTING_) && TICKLINE_TRACY_EXPORTING_ == 13
#define TICKLINE_TRACY_MEMORY_13_(name) ___tracy_emit_memory_##name
#define TICKLINE_TRACY_MEMORY_14_(name) tickline_tracy_14_##name
#else
#define TICKLINE_TRACY_MEMORY_13_(name) tickline_tracy_13_##name
#define TICKLINE_TRACY_MEMORY_14_(name) ___tracy_emit_memory_##name
#endif

/* It let a call come before Tracy had started or after it had ended, as any call may here. */
#define TICKLINE_TRACY_SECURE_ int32_t secure TICKLINE_UNUSED_

TICKLINE_INLINE_ void tickline_tracy_put_memory(const char *pool, uint32_t kind,
                                                const void *pointer, size_t size, int32_t depth) {
    tickline_site storage;
    (void)tickline_tracy_put(tickline_tracy_name_if_on(&storage, pool), kind, TICKLINE_ID_(pointer),
                             size, depth);
}

/* ---- 0.14 ---- */

TICKLINE_TRACY_CALL_14_ void TICKLINE_TRACY_MEMORY_14_(alloc)(const void *pointer, size_t size) {
    tickline_tracy_put_memory(TICKLINE_NULL_, TICKLINE_KIND_ALLOC, pointer, size, 0);
}

TICKLINE_TRACY_CALL_14_ void
TICKLINE_TRACY_MEMORY_14_(alloc_callstack)(const void *pointer, size_t size, int32_t depth) {
    tickline_tracy_put_memory(TICKLINE_NULL_, TICKLINE_KIND_ALLOC, pointer, size, depth);
}

TICKLINE_TRACY_CALL_14_ void TICKLINE_TRACY_MEMORY_14_(alloc_named)(const void *pointer,
                                                                    size_t size, const char *pool) {
    tickline_tracy_put_memory(pool, TICKLINE_KIND_ALLOC, pointer, size, 0);
}

TICKLINE_TRACY_CALL_14_ void TICKLINE_TRACY_MEMORY_14_(alloc_callstack_named)(const void *pointer,
                                                                              size_t size,
                                                                              int32_t depth,
                                                                              const char *pool) {
    tickline_tracy_put_memory(pool, TICKLINE_KIND_ALLOC, pointer, size, depth);
}

TICKLINE_TRACY_CALL_14_ void TICKLINE_TRACY_MEMORY_14_(free)(const void *pointer) {
    tickline_tracy_put_memory(TICKLINE_NULL_, TICKLINE_KIND_FREE, pointer, 0, 0);
}

TICKLINE_TRACY_CALL_14_ void TICKLINE_TRACY_MEMORY_14_(free_callstack)(const void *pointer,
                                                                       int32_t depth) {
    tickline_tracy_put_memory(TICKLINE_NULL_, TICKLINE_KIND_FREE, pointer, 0, depth);
}

TICKLINE_TRACY_CALL_14_ void TICKLINE_TRACY_MEMORY_14_(free_named)(const void *pointer,
                                                                   const char *pool) {
    tickline_tracy_put_memory(pool, TICKLINE_KIND_FREE, pointer, 0, 0);
}

TICKLINE_TRACY_CALL_14_ void TICKLINE_TRACY_MEMORY_14_(free_callstack_named)(const void *pointer,
                                                                             int32_t depth,
                                                                             const char *pool) {
    tickline_tracy_put_memory(pool, TICKLINE_KIND_FREE, pointer, 0, depth);
}

TICKLINE_TRACY_CALL_14_ void TICKLINE_TRACY_MEMORY_14_(discard)(const char *pool) {
    tickline_tracy_put_memory(pool, TICKLINE_KIND_DISCARD, TICKLINE_NULL_, 0, 0);
}

TICKLINE_TRACY_CALL_14_ void TICKLINE_TRACY_MEMORY_14_(discard_callstack)(const char *pool,
                                                                          int32_t depth) {
    tickline_tracy_put_memory(pool, TICKLINE_KIND_DISCARD, TICKLINE_NULL_, 0, depth);
}

/* ---- 0.13 ---- */

TICKLINE_TRACY_CALL_13_ void TICKLINE_TRACY_MEMORY_13_(alloc)(const void *pointer, size_t size,
                                                              TICKLINE_TRACY_SECURE_) {
    tickline_tracy_put_memory(TICKLINE_NULL_, TICKLINE_KIND_ALLOC, pointer, size, 0);
}

TICKLINE_TRACY_CALL_13_ void TICKLINE_TRACY_MEMORY_13_(alloc_callstack)(const void *pointer,
                                                                        size_t size, int32_t depth,
                                                                        TICKLINE_TRACY_SECURE_) {
    tickline_tracy_put_memory(TICKLINE_NULL_, TICKLINE_KIND_ALLOC, pointer, size, depth);
}

TICKLINE_TRACY_CALL_13_ void TICKLINE_TRACY_MEMORY_13_(alloc_named)(const void *pointer,
                                                                    size_t size,
                                                                    TICKLINE_TRACY_SECURE_,
                                                                    const char *pool) {
    tickline_tracy_put_memory(pool, TICKLINE_KIND_ALLOC, pointer, size, 0);
}

TICKLINE_TRACY_CALL_13_ void
TICKLINE_TRACY_MEMORY_13_(alloc_callstack_named)(const void *pointer, size_t size, int32_t depth,
                                                 TICKLINE_TRACY_SECURE_, const char *pool) {
    tickline_tracy_put_memory(pool, TICKLINE_KIND_ALLOC, pointer, size, depth);
}

TICKLINE_TRACY_CALL_13_ void TICKLINE_TRACY_MEMORY_13_(free)(const void *pointer,
                                                             TICKLINE_TRACY_SECURE_) {
    tickline_tracy_put_memory(TICKLINE_NULL_, TICKLINE_KIND_FREE, pointer, 0, 0);
}

TICKLINE_TRACY_CALL_13_ void TICKLINE_TRACY_MEMORY_13_(free_callstack)(const void *pointer,
                                                                       int32_t depth,
                                                                       TICKLINE_TRACY_SECURE_) {
    tickline_tracy_put_memory(TICKLINE_NULL_, TICKLINE_KIND_FREE, pointer, 0, depth);
}

TICKLINE_TRACY_CALL_13_ void TICKLINE_TRACY_MEMORY_13_(free_named)(const void *pointer,
                                                                   TICKLINE_TRACY_SECURE_,
                                                                   const char *pool) {
    tickline_tracy_put_memory(pool, TICKLINE_KIND_FREE, pointer, 0, 0);
}

TICKLINE_TRACY_CALL_13_ void TICKLINE_TRACY_MEMORY_13_(free_callstack_named)(const void *pointer,
                                                                             int32_t depth,
                                                                             TICKLINE_TRACY_SECURE_,
                                                                             const char *pool) {
    tickline_tracy_put_memory(pool, TICKLINE_KIND_FREE, pointer, 0, depth);
}

TICKLINE_TRACY_CALL_13_ void TICKLINE_TRACY_MEMORY_13_(discard)(const char *pool,
                                                                TICKLINE_TRACY_SECURE_) {
    tickline_tracy_put_memory(pool, TICKLINE_KIND_DISCARD, TICKLINE_NULL_, 0, 0);
}

TICKLINE_TRACY_CALL_13_ void TICKLINE_TRACY_MEMORY_13_(discard_callstack)(const char *pool,
                                                                          TICKLINE_TRACY_SECURE_,
                                                                          int32_t depth) {
    tickline_tracy_put_memory(pool, TICKLINE_KIND_DISCARD, TICKLINE_NULL_, 0, depth);
}

/* ---- Choosing by the number of arguments ---- */

#ifndef TICKLINE_TRACY_EXPORTING_

/* Calls `newer` with `count` arguments, and `older` with one more. */
#define TICKLINE_TRACY_PAST_1_(a, b, chosen, ...) chosen
#define TICKLINE_TRACY_PAST_2_(a, b, c, chosen, ...) chosen
#define TICKLINE_TRACY_PAST_3_(a, b, c, d, chosen, ...) chosen
#define TICKLINE_TRACY_PAST_4_(a, b, c, d, e, chosen, ...) chosen
#define TICKLINE_TRACY_EITHER_(count, older, newer, ...)                                           \
    TICKLINE_TRACY_PAST_##count##_(__VA_ARGS__, older, newer, )(__VA_ARGS__)

#define ___tracy_emit_memory_alloc(...)                                                            \
    TICKLINE_TRACY_EITHER_(2, tickline_tracy_13_alloc, ___tracy_emit_memory_alloc, __VA_ARGS__)
#define ___tracy_emit_memory_alloc_callstack(...)                                                  \
    TICKLINE_TRACY_EITHER_(3, tickline_tracy_13_alloc_callstack,                                   \
                           ___tracy_emit_memory_alloc_callstack, __VA_ARGS__)
#define ___tracy_emit_memory_alloc_named(...)                                                      \
    TICKLINE_TRACY_EITHER_(3, tickline_tracy_13_alloc_named, ___tracy_emit_memory_alloc_named,     \
                           __VA_ARGS__)
#define ___tracy_emit_memory_alloc_callstack_named(...)                                            \
    TICKLINE_TRACY_EITHER_(4, tickline_tracy_13_alloc_callstack_named,                             \
                           ___tracy_emit_memory_alloc_callstack_named, __VA_ARGS__)
#define ___tracy_emit_memory_free(...)                                                             \
    TICKLINE_TRACY_EITHER_(1, tickline_tracy_13_free, ___tracy_emit_memory_free, __VA_ARGS__)
#define ___tracy_emit_memory_free_callstack(...)                                                   \
    TICKLINE_TRACY_EITHER_(2, tickline_tracy_13_free_callstack,                                    \
                           ___tracy_emit_memory_free_callstack, __VA_ARGS__)
#define ___tracy_emit_memory_free_named(...)                                                       \
    TICKLINE_TRACY_EITHER_(2, tickline_tracy_13_free_named, ___tracy_emit_memory_free_named,       \
                           __VA_ARGS__)
#define ___tracy_emit_memory_free_callstack_named(...)                                             \
    TICKLINE_TRACY_EITHER_(3, tickline_tracy_13_free_callstack_named,                              \
                           ___tracy_emit_memory_free_callstack_named, __VA_ARGS__)
#define ___tracy_emit_memory_discard(...)                                                          \
    TICKLINE_TRACY_EITHER_(1, tickline_tracy_13_discard, ___tracy_emit_memory_discard, __VA_ARGS__)
#define ___tracy_emit_memory_discard_callstack(...)                                                \
    TICKLINE_TRACY_EITHER_(2, tickline_tracy_13_discard_callstack,                                 \
                           ___tracy_emit_memory_discard_callstack, __VA_ARGS__)

#endif

/* NOLINTEND(bugprone-reserved-identifier) */
TICKLINE_END_SHADOW_

#endif
