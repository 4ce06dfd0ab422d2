/* A streaming JSON tokenizer. It holds a window on the input, which only a long string makes grow.
 * The caller walks the document and asks for what it expects; any text that it gets lasts until its
 * next call.
 *
 * Beyond JSON it takes what tracing tools write: a comma before a closing bracket, NaN and
 * Infinity, and strings with any bytes but a line break.
 *
 * After a mistake the input seems to end, so the caller's loops unwind, and it checks once. */
#ifndef TL_CONVERT_IMPORT_JSON_H
#define TL_CONVERT_IMPORT_JSON_H

#include "base/buffer.h"
#include "convert/import_number.h"
#include "convert/import_source.h"

enum { TL_JSON_END = -1 }; /* in place of a byte */

typedef struct {
    const char *at, *end; /* zeros follow the end */
    tl_buffer window, unescaped, key;
    tl_import_source *source;
    bool has_ended; /* the window holds the last of the input */
    bool failed;    /* the source's `error` says why, and where */
    bool is_cut;    /* the failure is that the input ended too soon */
    uint32_t depth;
    uint32_t open_depth;    /* the caller's: the input may end between values up to this deep */
    uint64_t line;          /* from 1 */
    uint64_t column;        /* the characters of this line before `line_start` */
    const char *line_start; /* or the window's start */
} tl_json;

/* A number, or one of JSON's words. */
typedef struct {
    enum { TL_JSON_NUMBER, TL_JSON_NOT_FINITE, TL_JSON_TRUE, TL_JSON_FALSE, TL_JSON_NULL } type;
    tl_text text;
    tl_decimal number;
} tl_json_word;

/* `window_size` is at least 4 KiB. */
void tl_json_start(tl_json *self, tl_import_source *source, size_t window_size);
void tl_json_free(tl_json *self);

/* Fails with no reason, for a caller that has one of its own. */
void tl_json_give_up(tl_json *self);
/* Fails at the present place, with this reason. */
void tl_json_fail(tl_json *self, const char *reason);
/* The same, saying what is there instead. */
void tl_json_expected(tl_json *self, const char *what);

int tl_json_skip_space(tl_json *self);
tl_text tl_json_hard_string(tl_json *self);
void tl_json_hard_word(tl_json *self, tl_json_word *word);
bool tl_json_hard_member(tl_json *self, bool is_first, tl_text *key);

/* The first byte of the next token. */
static inline int tl_json_peek(tl_json *self) {
    uint8_t byte = (uint8_t)*self->at;
    if (TL_LIKELY(byte > ' '))
        return byte;
    if (byte == ' ' && (uint8_t)self->at[1] > ' ')
        return (uint8_t) * ++self->at;
    return tl_json_skip_space(self);
}

/* The first quote, backslash, or byte up to a line feed. The zeros after the window stop it. */
static inline const char *tl_json_scan(const char *at) {
    const uint64_t ones = UINT64_MAX / 255;
    for (uint64_t bytes;; at += 8) {
        memcpy(&bytes, at, 8);
        uint64_t found = (((bytes ^ ones * '"') - ones) | ((bytes ^ ones * '\\') - ones) |
                          (bytes - ones * ('\n' + 1))) &
                         ~bytes & ones << 7;
        if (found)
            return at + __builtin_ctzll(found) / 8;
    }
}

/* Each of these four is for a token that tl_json_peek has just shown. */

static inline tl_text tl_json_string(tl_json *self) {
    const char *start = self->at + 1, *stop = tl_json_scan(start);
    if (TL_UNLIKELY(*stop != '"'))
        return tl_json_hard_string(self);
    self->at = stop + 1;
    return (tl_text){start, (size_t)(stop - start)};
}

/* For anything but a string, an object or an array. After a failure it is null. Most are a few
 * digits, perhaps with a point, and are read here. */
static inline __attribute__((always_inline)) void tl_json_read_word(tl_json *self,
                                                                    tl_json_word *word) {
    const char *start = self->at, *at = start, *point = NULL;
    uint64_t digits = 0;
    for (unsigned digit; (digit = (unsigned)(*at - '0')) < 10; at++)
        digits = digits * 10 + digit;
    if (*at == '.' && at > start) {
        point = ++at;
        for (unsigned digit; (digit = (unsigned)(*at - '0')) < 10; at++)
            digits = digits * 10 + digit;
    }
    size_t size = (size_t)(at - start);
    if (TL_UNLIKELY((*at != ',' && *at != '}') || !size || size > (point ? 20 : 19))) {
        tl_json_hard_word(self, word);
        return;
    }
    word->type = TL_JSON_NUMBER;
    word->text = (tl_text){start, size};
    word->number = (tl_decimal){digits, point ? (int32_t)(point - at) : 0, .is_plain = !point};
    self->at = at;
}

/* Goes into an object or an array. */
void tl_json_enter(tl_json *self);

/* Passes over any value. With `copy`, appends it there without white space, until that holds `most`
 * bytes or more. */
void tl_json_skip(tl_json *self, tl_buffer *copy, size_t most);

/* These move to the next value of what was entered, or leave that and return false. */

bool tl_json_element(tl_json *self, bool is_first);

/* Where the next key's quote is, if nothing unusual comes before it; 8 bytes can be read there. A
 * caller that knows the key by those may pass it, by setting `at` after its colon. */
static inline const char *tl_json_key_ahead(const tl_json *self, bool is_first) {
    const char *at = self->at;
    if (!is_first && *at++ != ',')
        return self->end;
    return TL_LIKELY(*at == '"') ? at : at + (*at == ' ');
}

static inline bool tl_json_member(tl_json *self, bool is_first, tl_text *key) {
    const char *at = tl_json_key_ahead(self, is_first);
    const char *stop = *at == '"' ? tl_json_scan(at + 1) : NULL;
    if (stop && stop[0] == '"' && stop[1] == ':') {
        *key = (tl_text){at + 1, (size_t)(stop - at - 1)};
        self->at = stop + 2;
        return true;
    }
    if (*self->at != '}')
        return tl_json_hard_member(self, is_first, key);
    self->at++;
    self->depth--;
    return false;
}

#endif
