/* For programs that wrap the macros that take a format. */
#ifndef TRACY_ATTRIBUTE_FORMAT_PRINTF
#define TRACY_ATTRIBUTE_FORMAT_PRINTF(format_at, first_at)                                         \
    __attribute__((format(printf, format_at, first_at)))
#endif
