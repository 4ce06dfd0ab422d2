/* For programs that wrap Tracy's classes. */
#ifndef tracy_force_inline
#define tracy_force_inline inline __attribute__((always_inline))
#define tracy_no_inline __attribute__((noinline))
#endif
