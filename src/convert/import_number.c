#include "convert/import_number.h"

#include <stdlib.h>

#define FULL UINT64_C(1000000000000000000) /* the least number of 19 digits */

static const uint64_t powers[] = {1,
                                  10,
                                  100,
                                  1000,
                                  10000,
                                  100000,
                                  1000000,
                                  10000000,
                                  100000000,
                                  1000000000,
                                  10000000000,
                                  100000000000,
                                  FULL / 1000000,
                                  FULL / 100000,
                                  FULL / 10000,
                                  FULL / 1000,
                                  FULL / 100,
                                  FULL / 10,
                                  FULL,
                                  FULL * 10};

static bool is_digit(const char *at, const char *end) {
    return at < end && (unsigned)(*at - '0') < 10;
}

/* Returns how many of the digits it took into the number, and counts the others in `*left`. */
static inline int32_t take_digits(const char **place, const char *end, tl_decimal *number,
                                  int32_t *left) {
    const char *start = *place, *at = start;
    uint64_t digits = number->digits;
    for (; is_digit(at, end) && digits < FULL; at++)
        digits = digits * 10 + (unsigned)(*at - '0');
    number->digits = digits;
    int32_t taken = (int32_t)(at - start);
    for (; is_digit(at, end); at++)
        number->dropped |= (uint8_t)((*left)++ ? *at != '0' : 2 * (*at - '0'));
    *place = at;
    return taken;
}

const char *tl_decimal_read(const char *at, const char *end, tl_decimal *number) {
    *number = (tl_decimal){.is_negative = at < end && *at == '-', .is_plain = true};
    at += at < end && (*at == '-' || *at == '+');
    int32_t left = 0, count = take_digits(&at, end, number, &left);
    number->exponent = left;
    if (at < end && *at == '.') {
        at++;
        int32_t places = take_digits(&at, end, number, &left);
        number->exponent -= places;
        number->is_plain = false;
        count += places;
    }
    if (!count)
        return NULL;
    if (at == end || (*at | 0x20) != 'e')
        return at;
    bool is_small = ++at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    if (!is_digit(at, end))
        return NULL;
    int32_t exponent = 0;
    for (; is_digit(at, end); at++)
        exponent = exponent < 100000 ? exponent * 10 + (*at - '0') : exponent;
    number->exponent += is_small ? -exponent : exponent;
    number->is_plain = false;
    return at;
}

bool tl_decimal_of(tl_text text, tl_decimal *number) {
    return text.size && text.size <= TL_DECIMAL_LIMIT &&
           tl_decimal_read(text.data, text.data + text.size, number) == text.data + text.size;
}

bool tl_decimal_scale_slowly(const tl_decimal *number, int shift, int64_t *result) {
    int exponent = number->exponent + shift;
    uint64_t value = number->digits;
    if (!value || exponent <= -(int)TL_COUNT(powers)) {
        value = 0;
    } else if (exponent > 0) {
        if (exponent >= (int)TL_COUNT(powers) ||
            __builtin_mul_overflow(value, powers[exponent], &value))
            return false;
    } else if (exponent == 0) {
        value += number->dropped > 10 || (number->dropped == 10 && (value & 1));
    } else {
        uint64_t half = powers[-exponent] / 2, rest = value % powers[-exponent];
        value /= powers[-exponent];
        value += rest > half || (rest == half && (number->dropped || (value & 1)));
    }
    *result = (int64_t)(number->is_negative ? 0 - value : value);
    return value <= (uint64_t)INT64_MAX + number->is_negative;
}

double tl_decimal_real(const tl_decimal *number, tl_text text) {
    /* Both are exact as doubles, so one division rounds rightly. */
    if (number->digits >> 53 == 0 && number->exponent <= 0 &&
        number->exponent > -(int)TL_COUNT(powers)) {
        double value = (double)number->digits / (double)powers[-number->exponent];
        return number->is_negative ? -value : value;
    }
    char string[TL_DECIMAL_LIMIT + 1];
    size_t size = tl_min(text.size, TL_DECIMAL_LIMIT);
    memcpy(string, text.data, size);
    string[size] = '\0';
    return strtod(string, NULL);
}

bool tl_import_unsigned(tl_text text, uint64_t *value) {
    bool is_hex = text.size > 2 && text.data[0] == '0' && (text.data[1] | 0x20) == 'x';
    uint64_t base = is_hex ? 16 : 10, sum = 0;
    for (size_t at = is_hex ? 2 : 0; at < text.size; at++) {
        uint64_t digit = tl_hex_digit(text.data[at]);
        if (digit >= base || __builtin_mul_overflow(sum, base, &sum) ||
            __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    *value = sum;
    return text.size > 0;
}
