/* Whether the macros that take a depth give call stacks. */
#ifndef TICKLINE_TRACY_CALLSTACK_HPP
#define TICKLINE_TRACY_CALLSTACK_HPP

#include "TracyCallstack.h"

namespace tracy {

static constexpr bool has_callstack() {
#ifdef TRACY_HAS_CALLSTACK
    return true;
#else
    return false;
#endif
}

} // namespace tracy

#endif
