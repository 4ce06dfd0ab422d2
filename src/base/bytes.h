/* Borrowed bytes, and reading numbers from bytes that cannot be trusted. */
#ifndef TL_BASE_BYTES_H
#define TL_BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define TL_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define TL_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define TL_MICROSECOND UINT64_C(1000)
#define TL_MILLISECOND UINT64_C(1000000)
#define TL_SECOND UINT64_C(1000000000)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read and written in place");

static inline uint64_t tl_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t tl_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* Rounded up to a multiple of 8. */
static inline size_t tl_padded(size_t size) {
    return (size + 7) & ~(size_t)7;
}

/* Any bytes, not terminated, owned by someone else. */
typedef struct {
    const char *data;
    size_t size;
} tl_text;

static inline tl_text tl_text_of(const char *string) {
    return (tl_text){string ? string : "", string ? strlen(string) : 0};
}

static inline int tl_text_compare(tl_text a, tl_text b) {
    size_t common = tl_min(a.size, b.size);
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool tl_text_equal(tl_text a, tl_text b) {
    return a.size == b.size && tl_text_compare(a, b) == 0;
}

/* Reading past the end gives zeros and sets `failed`, so a parser checks once, when it is done. */
typedef struct {
    const uint8_t *at, *end;
    bool failed;
} tl_input;

static inline tl_input tl_input_of(tl_text text) {
    const uint8_t *start = (const uint8_t *)(text.size ? text.data : "");
    return (tl_input){start, start + text.size, false};
}

static inline bool tl_input_more(const tl_input *input) {
    return input->at < input->end;
}

static inline void tl_input_fail(tl_input *input) {
    input->at = input->end;
    input->failed = true;
}

/* Unsigned LEB128. */
static inline uint64_t tl_input_number(tl_input *input) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && input->at < input->end; shift += 7) {
        uint8_t byte = *input->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    tl_input_fail(input);
    return 0;
}

/* A number that must be below `limit`. */
static inline uint32_t tl_input_index(tl_input *input, uint32_t limit) {
    uint64_t value = tl_input_number(input);
    if (value < limit)
        return (uint32_t)value;
    tl_input_fail(input);
    return 0;
}

static inline tl_text tl_input_take(tl_input *input, uint64_t size) {
    if (size > (uint64_t)(input->end - input->at)) {
        tl_input_fail(input);
        return (tl_text){"", 0};
    }
    tl_text text = {(const char *)input->at, size};
    input->at += size;
    return text;
}

/* A length, then that many bytes. */
static inline tl_text tl_input_text(tl_input *input) {
    return tl_input_take(input, tl_input_number(input));
}

enum { TL_NUMBER_MAX_SIZE = 10 };

static inline uint8_t *tl_number_put(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline size_t tl_number_size(uint64_t value) {
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

#endif
