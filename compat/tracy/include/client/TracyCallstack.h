/* Programs test this before they ask for call stacks. 3 is Tracy's number for Linux with glibc. */
#if !defined(TRACY_HAS_CALLSTACK) && !defined(TRACY_NO_CALLSTACK)
#define TRACY_HAS_CALLSTACK 3
#endif
