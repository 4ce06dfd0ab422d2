/* Tracy's allocator, which its callback for source files must use. Here it is the C library's. */
#ifndef TICKLINE_TRACY_ALLOC_HPP
#define TICKLINE_TRACY_ALLOC_HPP

#include <stdlib.h>

namespace tracy {

inline void *tracy_malloc(size_t tickline_size) {
    return malloc(tickline_size);
}
inline void *tracy_malloc_fast(size_t tickline_size) {
    return malloc(tickline_size);
}
inline void *tracy_realloc(void *tickline_block, size_t tickline_size) {
    return realloc(tickline_block, tickline_size);
}
inline void tracy_free(void *tickline_block) {
    free(tickline_block);
}
inline void tracy_free_fast(void *tickline_block) {
    free(tickline_block);
}

} // namespace tracy

#endif
