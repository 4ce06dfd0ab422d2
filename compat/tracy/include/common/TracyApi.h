/* For programs that declare Tracy's functions, or their own, with its marker. */
#ifndef TRACY_API
#define TRACY_API __attribute__((visibility("default")))
#endif
