/* Tracy's hook for demangling, which none of its headers declares but its library exports. Tickline
 * finds names outside the program and never calls it. Null is the hook's answer for a name that it
 * leaves as it is. */
#include <tickline/types.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): Tracy chose these names */
TICKLINE_API char *___tracy_demangle_buffer;

TICKLINE_API const char *___tracy_demangle(const char *mangled) {
    (void)mangled;
    return NULL;
}
/* NOLINTEND(bugprone-reserved-identifier) */
