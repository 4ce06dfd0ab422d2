/* Turning a macro's arguments into what an event holds. The same whether the macros are on or off,
 * so that both accept the same programs. Included by <tickline/tickline.h>. */
#ifndef TICKLINE_VALUES_H
#define TICKLINE_VALUES_H

#include "abi.h"

/* Parameter names below must not trouble a program that has globals of the same names. */
TICKLINE_MAY_SHADOW_

TICKLINE_INLINE_ tickline_text tickline_inline_sized(const char *text, size_t size) {
    tickline_text both = {text, size};
    return both;
}

TICKLINE_INLINE_ tickline_text tickline_inline_text(const char *text) {
    return tickline_inline_sized(text, TICKLINE_TERMINATED);
}

TICKLINE_INLINE_ uint64_t tickline_inline_bits(double value) {
    uint64_t bits;
#if defined(__GNUC__)
    __builtin_memcpy(&bits, &value, sizeof bits);
#else
    union {
        double real;
        uint64_t bits;
    } both = {value};
    bits = both.bits;
#endif
    return bits;
}

/* A plot's value keeps the kind of its type, so that integers stay exact. */
typedef struct tickline_number {
    uint32_t kind;
    uint64_t bits;
} tickline_number;

TICKLINE_INLINE_ tickline_number tickline_inline_real(long double value) {
    tickline_number number = {TICKLINE_KIND_PLOT,
                              tickline_inline_bits(TICKLINE_CAST_(double, value))};
    return number;
}

TICKLINE_INLINE_ tickline_number tickline_inline_unsigned(uint64_t value) {
    tickline_number number = {TICKLINE_KIND_PLOT_UINT, value};
    return number;
}

TICKLINE_INLINE_ tickline_number tickline_inline_signed(int64_t value) {
    tickline_number number = {TICKLINE_KIND_PLOT_INT, TICKLINE_CAST_(uint64_t, value)};
    return number;
}

#ifdef __cplusplus
extern "C++" {

/* std::string, std::string_view and their like, without including them. */
template <class Text>
TICKLINE_INLINE_ auto tickline_inline_text(const Text &text)
    -> decltype(tickline_inline_sized(text.data(), text.size())) {
    return tickline_inline_sized(text.data(), text.size());
}

template <class Number> TICKLINE_INLINE_ tickline_number tickline_inline_number(Number value) {
    constexpr bool is_real = static_cast<Number>(0.5) > 0, wraps = static_cast<Number>(-1) > 0;
    return is_real ? tickline_inline_real(static_cast<long double>(value))
           : wraps ? tickline_inline_unsigned(static_cast<uint64_t>(value))
                   : tickline_inline_signed(static_cast<int64_t>(value));
}

template <class Number> TICKLINE_INLINE_ uint64_t tickline_inline_id(Number id) {
    return static_cast<uint64_t>(id);
}

template <class Object> TICKLINE_INLINE_ uint64_t tickline_inline_id(Object *address) {
    return reinterpret_cast<uintptr_t>(address);
}

TICKLINE_INLINE_ uint64_t tickline_inline_id(decltype(nullptr)) {
    return 0;
}
}
#define TICKLINE_PLOTTED_(value) tickline_inline_number(+(value))
#define TICKLINE_ID_(id) tickline_inline_id(id)
#define TICKLINE_KEPT_TEXT_ const auto &
#else
/* clang-format off */
#define TICKLINE_PLOTTED_(value)                                                                   \
    _Generic(+(value),                                                                             \
        float: tickline_inline_real, double: tickline_inline_real,                                 \
        long double: tickline_inline_real,                                                         \
        unsigned long: tickline_inline_unsigned, unsigned long long: tickline_inline_unsigned,     \
        default: tickline_inline_signed)(value)
/* clang-format on */
#define TICKLINE_ID_(id) ((uint64_t)(id))
#define TICKLINE_KEPT_TEXT_ const char *
#endif

#define TICKLINE_INT_(value) TICKLINE_CAST_(uint64_t, TICKLINE_NUMBER_(int64_t, value))
#define TICKLINE_REAL_(value) tickline_inline_bits(TICKLINE_NUMBER_(double, value))
#define TICKLINE_TEXT_(text) tickline_inline_text(text)
#define TICKLINE_SIZED_(text, size) tickline_inline_sized(text, TICKLINE_NUMBER_(size_t, size))
#define TICKLINE_NO_TEXT_ tickline_inline_sized(TICKLINE_NULL_, 0)

/* A request for a call stack, but for its kind. A constant if both are. */
#define TICKLINE_FRAMES_(count)                                                                    \
    TICKLINE_CAST_(uint32_t, (count) < 1                      ? 0                                  \
                             : (count) < TICKLINE_STACK_LIMIT ? (count)                            \
                                                              : TICKLINE_STACK_LIMIT)
#define TICKLINE_REQUEST_(depth, skip)                                                             \
    (TICKLINE_FRAMES_(depth) << TICKLINE_DEPTH_SHIFT_ | TICKLINE_FRAMES_(skip)                     \
                                                            << TICKLINE_SKIP_SHIFT_)

TICKLINE_INLINE_ uint32_t tickline_inline_request(int64_t depth, int64_t skip) {
    return TICKLINE_REQUEST_(depth, skip);
}

/* The library works out the size of the pixels, after checking the sides. */
TICKLINE_INLINE_ tickline_text tickline_inline_pixels(const void *rgba) {
    return tickline_inline_sized(TICKLINE_CAST_(const char *, rgba), 0);
}

TICKLINE_INLINE_ uint64_t tickline_inline_sides(uint64_t width, uint64_t height) {
    return (width | height) >> 32 ? 0 : width << 32 | height;
}

TICKLINE_END_SHADOW_

#endif
