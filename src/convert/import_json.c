#include "convert/import_json.h"

#include "base/text.h"
#include "convert/import.h"

#include <inttypes.h>
#include <stdio.h>

enum { PADDING = 16 };
static const char nothing[PADDING];

static uint64_t count_characters(const char *at, const char *end) {
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t count = (uint64_t)(end - at);
    for (uint64_t bytes; end - at >= 8; at += 8) {
        memcpy(&bytes, at, 8);
        if (bytes & ones << 7)
            count -= (bytes >> 7 & ~bytes >> 6 & ones) * ones >> 56;
    }
    for (; at < end; at++)
        count -= (*at & 0xc0) == 0x80;
    return count;
}

void tl_json_give_up(tl_json *self) {
    self->failed = self->has_ended = true;
    self->at = self->end = self->line_start = nothing;
}

void tl_json_fail(tl_json *self, const char *reason) {
    if (!self->failed)
        tl_error_set(self->source->error, "%s, line %" PRIu64 ", column %" PRIu64 ": %s",
                     self->source->name, self->line,
                     1 + self->column + count_characters(self->line_start, self->at), reason);
    tl_json_give_up(self);
}

void tl_json_expected(tl_json *self, const char *what) {
    char reason[128];
    uint8_t byte = (uint8_t)*self->at;
    if (self->at == self->end) {
        self->is_cut |= !self->failed;
        (void)snprintf(reason, sizeof reason, "expected %s, but the input ends", what);
    } else if (byte >= ' ' && byte < 0x7f) {
        (void)snprintf(reason, sizeof reason, "expected %s, not '%c'", what, byte);
    } else {
        (void)snprintf(reason, sizeof reason, "expected %s, not the byte 0x%02x", what, byte);
    }
    tl_json_fail(self, reason);
}

/* Keeps all from `at` on, and reads more after it. False if there is none. */
static bool refill(tl_json *self) {
    if (self->has_ended)
        return false;
    tl_buffer *window = &self->window;
    self->column += count_characters(self->line_start, self->at);
    size_t kept = (size_t)(self->end - self->at);
    if (window->data != (const uint8_t *)self->at)
        memmove(window->data, self->at, kept);
    window->size = kept;
    bool has_room = tl_buffer_reserve(window, tl_min(kept, 1 << 20) + 4 + PADDING);
    char *start = (char *)window->data;
    size_t got = has_room
                     ? tl_import_source_read(self->source, start + kept,
                                             tl_min(window->capacity - kept - PADDING, 1 << 20))
                     : 0;
    memset(start + kept + got, 0, PADDING);
    self->at = self->line_start = start;
    self->end = start + kept + got;
    self->has_ended = !got;
    if (!has_room)
        tl_json_fail(self, "out of memory");
    else if (self->source->failed)
        tl_json_give_up(self);
    return !self->has_ended;
}

void tl_json_start(tl_json *self, tl_import_source *source, size_t window_size) {
    *self = (tl_json){nothing, nothing, .source = source, .line = 1, .line_start = nothing};
    self->window = self->unescaped = self->key = tl_buffer_make(&tl_heap);
    if (!tl_buffer_reserve(&self->window, window_size))
        tl_json_fail(self, "out of memory");
}

void tl_json_free(tl_json *self) {
    tl_buffer_free(&self->window);
    tl_buffer_free(&self->unescaped);
    tl_buffer_free(&self->key);
}

int tl_json_skip_space(tl_json *self) {
    do {
        const char *at = self->at;
        for (; *at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'; at++) {
            if (*at == '\n') {
                self->line++;
                self->column = 0;
                self->line_start = at + 1;
            }
        }
        self->at = at;
        if (at != self->end)
            return (uint8_t)*at;
    } while (refill(self));
    return TL_JSON_END;
}

/* ---- Strings ---- */

/* Above 0xffff if there are not four hexadecimal digits. */
static uint32_t read_unit(const char *at) {
    uint32_t unit = 0;
    for (size_t i = 0; i < 4; i++) {
        if (tl_hex_digit(at[i]) > 15)
            return UINT32_MAX;
        unit = unit << 4 | tl_hex_digit(at[i]);
    }
    return unit;
}

/* Returns the end of the escape, or null if it is none. */
static const char *unescape_one(const char *at, char **out) {
    static const char letters[] = "\"\\/bfnrt'", meanings[] = "\"\\/\b\f\n\r\t'";
    const char *letter = at[1] ? strchr(letters, at[1]) : NULL;
    if (letter) {
        *(*out)++ = meanings[letter - letters];
        return at + 2;
    }
    uint32_t code = at[1] == 'u' ? read_unit(at + 2) : UINT32_MAX;
    if (code > 0xffff)
        return NULL;
    at += 6;
    if (tl_is_high_surrogate(code) && at[0] == '\\' && at[1] == 'u' &&
        tl_is_low_surrogate(read_unit(at + 2))) {
        code = tl_join_surrogates(code, read_unit(at + 2));
        at += 6;
    }
    *out = tl_import_put_character(*out, code);
    return at;
}

/* No escape is shorter than what it stands for. */
static tl_text unescape(tl_json *self, tl_text raw) {
    if (!tl_buffer_reserve(&self->unescaped, raw.size)) {
        tl_json_fail(self, "out of memory");
        return tl_text_of("");
    }
    char *start = (char *)self->unescaped.data, *out = start;
    for (const char *at = raw.data, *end = at + raw.size, *next; at < end; at = next) {
        next = at + 1;
        if (*at != '\\') {
            *out++ = *at;
        } else if (!(next = unescape_one(at, &out))) {
            self->at = at;
            tl_json_fail(self, "this is no escape of JSON's; a backslash is written \\\\");
            return tl_text_of("");
        }
    }
    return (tl_text){start, (size_t)(out - start)};
}

tl_text tl_json_hard_string(tl_json *self) {
    bool has_escapes = false;
    for (size_t done = 1; !self->failed;) {
        const char *at = tl_json_scan(self->at + done);
        done = (size_t)(at - self->at);
        if (done - 1 > TL_IMPORT_STRING_LIMIT) {
            tl_json_fail(self, "a string is longer than the limit of 64 MiB");
        } else if (*at == '"') {
            tl_text raw = {self->at + 1, done - 1};
            self->at = at + 1;
            return has_escapes ? unescape(self, raw) : raw;
        } else if (*at == '\n') {
            self->at = at;
            tl_json_fail(self, "the line ends inside a string");
        } else if (at + (*at == '\\') < self->end) {
            has_escapes |= *at == '\\';
            done += *at == '\\' ? 2 : 1;
        } else if (!refill(self)) {
            self->at = self->end;
            tl_json_expected(self, "the rest of a string");
        }
    }
    return tl_text_of("");
}

/* ---- Other values ---- */

static bool is_in_word(char byte) {
    return (unsigned)((byte | 0x20) - 'a') < 26 || (unsigned)(byte - '0') < 10 || byte == '.' ||
           byte == '+' || byte == '-';
}

static void read_name(tl_json *self, tl_json_word *word) {
    static const struct {
        const char *name;
        unsigned type;
    } names[] = {{"true", TL_JSON_TRUE},           {"false", TL_JSON_FALSE},
                 {"null", TL_JSON_NULL},           {"NaN", TL_JSON_NOT_FINITE},
                 {"Infinity", TL_JSON_NOT_FINITE}, {"-Infinity", TL_JSON_NOT_FINITE},
                 {"nan", TL_JSON_NOT_FINITE},      {"-nan", TL_JSON_NOT_FINITE},
                 {"inf", TL_JSON_NOT_FINITE},      {"-inf", TL_JSON_NOT_FINITE}};
    tl_text text = {self->at, 0};
    while (is_in_word(text.data[text.size]))
        text.size++;
    for (size_t i = 0; i < TL_COUNT(names); i++) {
        if (tl_text_equal(text, tl_text_of(names[i].name))) {
            *word = (tl_json_word){names[i].type, .text = text};
            self->at += text.size;
            return;
        }
    }
    *word = (tl_json_word){TL_JSON_NULL, .text = tl_text_of("null")};
    char reason[64];
    (void)snprintf(reason, sizeof reason, "expected a value, not '%.*s'",
                   (int)tl_min(text.size, 24), text.data);
    if (text.size > TL_DECIMAL_LIMIT && strchr("+-.0123456789", *text.data)) {
        tl_json_fail(self, "a number is longer than the limit of 1,024 characters");
    } else if (text.size && (self->at + text.size < self->end || text.size > TL_DECIMAL_LIMIT)) {
        tl_json_fail(self, reason);
    } else {
        self->at += text.size;
        tl_json_expected(self, "a value");
    }
}

void tl_json_hard_word(tl_json *self, tl_json_word *word) {
    while (TL_UNLIKELY(self->end - self->at <= TL_DECIMAL_LIMIT) && refill(self)) {
    }
    const char *start = self->at;
    const char *end = tl_decimal_read(
        start, start + tl_min((size_t)(self->end - start), TL_DECIMAL_LIMIT), &word->number);
    if (TL_UNLIKELY(!end || (*end != ',' && is_in_word(*end)))) {
        read_name(self, word);
        return;
    }
    word->type = TL_JSON_NUMBER;
    word->text = (tl_text){start, (size_t)(end - start)};
    self->at = end;
}

/* ---- Objects and arrays ---- */

void tl_json_enter(tl_json *self) {
    if (++self->depth > TL_IMPORT_NESTING_LIMIT)
        tl_json_fail(self, "objects and arrays are nested deeper than the limit of 256");
    else
        self->at++;
}

/* Passes the comma, if another value follows. */
static bool goes_on(tl_json *self, bool is_first, char closer) {
    int byte = tl_json_peek(self);
    if (!is_first && byte == ',') {
        self->at++;
        byte = tl_json_peek(self);
    } else if (!is_first && byte != closer && byte != TL_JSON_END) {
        tl_json_expected(self, closer == '}' ? "',' or '}'" : "',' or ']'");
        return false;
    }
    if (byte != closer && byte != TL_JSON_END)
        return true;
    if (byte == closer)
        self->at++;
    else if (self->depth > self->open_depth)
        tl_json_expected(self, closer == '}' ? "the rest of an object" : "the rest of an array");
    self->depth--;
    return false;
}

bool tl_json_element(tl_json *self, bool is_first) {
    const char *at = self->at;
    if (!is_first && at[0] == ',' && at[1] == '\n' && at[2] == '{') { /* as between most events */
        self->line++;
        self->column = 0;
        self->at = self->line_start = at + 2;
        return true;
    }
    return goes_on(self, is_first, ']');
}

bool tl_json_hard_member(tl_json *self, bool is_first, tl_text *key) {
    if (!goes_on(self, is_first, '}'))
        return false;
    if (*self->at != '"') {
        tl_json_expected(self, "a key in double quotes");
        return false;
    }
    *key = tl_json_string(self);
    if (*self->at != ':') { /* looking for it may move the window */
        self->key.size = 0;
        tl_buffer_add(&self->key, key->data, tl_min(key->size, TL_IMPORT_TEXT_LIMIT + 1));
        *key = tl_buffer_text(&self->key);
        if (self->key.failed)
            tl_json_fail(self, "out of memory");
        if (tl_json_peek(self) != ':')
            tl_json_expected(self, "':'");
    }
    self->at += !self->failed;
    return !self->failed;
}

static void copy_token(tl_buffer *copy, size_t most, tl_text text, bool is_string) {
    if (!copy || copy->size >= most)
        return;
    text.size = tl_min(text.size, most - copy->size);
    if (is_string)
        tl_text_json(copy, text);
    else
        tl_buffer_add(copy, text.data, text.size);
}

void tl_json_skip(tl_json *self, tl_buffer *copy, size_t most) {
    int byte = tl_json_peek(self);
    if (byte == '"') {
        copy_token(copy, most, tl_json_string(self), true);
    } else if (byte == '{' || byte == '[') {
        bool is_object = byte == '{';
        tl_json_enter(self);
        copy_token(copy, most, tl_text_of(is_object ? "{" : "["), false);
        tl_text key;
        for (bool is_first = true;
             is_object ? tl_json_member(self, is_first, &key) : tl_json_element(self, is_first);
             is_first = false) {
            copy_token(copy, most, (tl_text){",", !is_first}, false);
            if (is_object) {
                copy_token(copy, most, key, true);
                copy_token(copy, most, tl_text_of(":"), false);
            }
            tl_json_skip(self, copy, most);
        }
        copy_token(copy, most, tl_text_of(is_object ? "}" : "]"), false);
    } else {
        tl_json_word word;
        tl_json_read_word(self, &word);
        copy_token(copy, most, word.text, false);
    }
}
