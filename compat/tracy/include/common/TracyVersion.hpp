/* The newest Tracy whose macros are here. */
#ifndef TICKLINE_TRACY_VERSION_HPP
#define TICKLINE_TRACY_VERSION_HPP

namespace tracy {
namespace Version {
constexpr int Major = 0, Minor = 14, Patch = 0;
} // namespace Version
} // namespace tracy

#endif
