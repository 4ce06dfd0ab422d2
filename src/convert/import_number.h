/* Decimal numbers, kept as they were written, so that a time never passes through a double. */
#ifndef TL_CONVERT_IMPORT_NUMBER_H
#define TL_CONVERT_IMPORT_NUMBER_H

#include "base/bytes.h"

enum { TL_DECIMAL_LIMIT = 1024 }; /* characters */

/* It is `digits` times 10 to the `exponent`, and whatever came after the first 19 digits. */
typedef struct {
    uint64_t digits;
    int32_t exponent;
    bool is_negative;
    bool is_plain;   /* written with no point and no exponent */
    uint8_t dropped; /* twice the 20th digit, plus 1 if any later one is not 0 */
} tl_decimal;

/* Returns the end of the number that starts at `at`, or null if none does. */
const char *tl_decimal_read(const char *at, const char *end, tl_decimal *number);

/* Whether all of the text is one number. */
bool tl_decimal_of(tl_text text, tl_decimal *number);

/* The number times 10 to the `shift`, rounded half to even. False if that does not fit. */
bool tl_decimal_scale_slowly(const tl_decimal *number, int shift, int64_t *result);

static inline bool tl_decimal_scale(const tl_decimal *number, int shift, int64_t *result) {
    static const int64_t factors[] = {1, 10, 100, 1000};
    unsigned exponent = (unsigned)(number->exponent + shift);
    if (TL_UNLIKELY(exponent >= TL_COUNT(factors) || number->dropped || number->is_negative))
        return tl_decimal_scale_slowly(number, shift, result);
    return !__builtin_mul_overflow(number->digits, factors[exponent], result);
}

/* The nearest double. `text` is what it was read from. */
double tl_decimal_real(const tl_decimal *number, tl_text text);

/* Whether all of the text is decimal digits, or hexadecimal ones after 0x, that fit in 64 bits. */
bool tl_import_unsigned(tl_text text, uint64_t *value);

/* 16 if it is none. */
static inline unsigned tl_hex_digit(char byte) {
    unsigned digit = (unsigned)(byte - '0'), letter = (unsigned)((byte | 0x20) - 'a');
    return digit < 10 ? digit : letter < 6 ? letter + 10 : 16;
}

#endif
