/* What the C library allocates for Tickline's sake. It is not the program's, so it is not recorded;
 * and since any thread may free it at any time, it must be known by its address. */
#ifndef TL_SHIM_OWN_H
#define TL_SHIM_OWN_H

#include "base/bytes.h"

#define TL_SHIM_EXPORTED __attribute__((visibility("default"))) /* and named in exports.map */

typedef enum {
    TL_SHIM_IN_PROGRAM,
    TL_SHIM_IN_ALLOCATOR, /* which may build one function on another, and so come back here */
    TL_SHIM_IN_TICKLINE
} tl_shim_place;

extern _Thread_local tl_shim_place tl_shim_thread_place __attribute__((tls_model("initial-exec")));

static inline void tl_shim_go_back(const tl_shim_place *before) {
    tl_shim_thread_place = *before;
}

/* Until the end of the block. */
#define TL_SHIM_AS_TICKLINE                                                                        \
    const tl_shim_place tl_place_before __attribute__((cleanup(tl_shim_go_back), unused)) =        \
        tl_shim_thread_place;                                                                      \
    tl_shim_thread_place = TL_SHIM_IN_TICKLINE

enum { TL_SHIM_OWN_SIZE = 256 << 10 };
extern char tl_shim_own_heap[TL_SHIM_OWN_SIZE];

static inline bool tl_shim_is_own(const void *block) {
    return (uintptr_t)block - (uintptr_t)tl_shim_own_heap < TL_SHIM_OWN_SIZE;
}

/* Zeroed, and never used again. Null once there is no room. */
void *tl_shim_own_allocate(size_t size);
size_t tl_shim_own_size(const void *block);

#endif
