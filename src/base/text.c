#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#define REPLACEMENT "\xef\xbf\xbd"
enum { INVALID = -1 };

/* Takes one character off the front; or one byte, and returns INVALID. */
static int32_t take_character(tl_text *text) {
    const uint8_t *at = (const uint8_t *)text->data;
    size_t size = at[0] < 0x80 ? 1 : at[0] < 0xc2 ? 0 : at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    int32_t code = size == 1 ? at[0] : at[0] & (0xff >> (size + 1));
    bool valid = size && size <= text->size && at[0] < 0xf5;
    for (size_t i = 1; valid && i < size; i++) {
        valid = (at[i] & 0xc0) == 0x80;
        code = code << 6 | (at[i] & 0x3f);
    }
    static const int32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    valid = valid && code >= smallest[size] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    size = valid ? size : 1;
    text->data += size;
    text->size -= size;
    return valid ? code : INVALID;
}

/* Controls, line separators, and the marks that reorder the text around them. */
static bool is_control(int32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void tl_text_format(tl_buffer *out, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    int size = vsnprintf(NULL, 0, format, arguments);
    if (size > 0 && tl_buffer_reserve(out, (size_t)size + 1))
        out->size +=
            (size_t)vsnprintf((char *)out->data + out->size, (size_t)size + 1, format, again);
    va_end(again);
    va_end(arguments);
}

void tl_text_grouped(tl_buffer *out, uint64_t value) {
    uint64_t unit = 1;
    while (value / unit >= 1000)
        unit *= 1000;
    tl_text_decimal(out, value / unit);
    while (unit /= 1000)
        tl_text_format(out, ",%03" PRIu64, value / unit % 1000);
}

void tl_text_duration(tl_buffer *out, uint64_t ns) {
    static const char *const units[] = {"us", "ms", "s"};
    if (ns < 1000) {
        tl_text_format(out, "%" PRIu64 " ns", ns);
        return;
    }
    size_t unit = 0;
    double value = (double)ns / 1000;
    for (; value >= 999.5 && unit + 1 < TL_COUNT(units); unit++)
        value /= 1000;
    tl_text_format(out, "%.*f %s", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value, units[unit]);
}

void tl_text_size(tl_buffer *out, uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    double value = (double)bytes;
    for (; value >= 1024 && unit + 1 < TL_COUNT(units); unit++)
        value /= 1024;
    tl_text_format(out, "%.*f %s", unit ? 1 : 0, value, units[unit]);
}

void tl_text_utf8(tl_buffer *out, tl_text text) {
    const char *unwritten = text.data;
    while (text.size) {
        const char *start = text.data;
        if (take_character(&text) != INVALID)
            continue;
        tl_buffer_add(out, unwritten, (size_t)(start - unwritten));
        tl_buffer_add_string(out, REPLACEMENT);
        unwritten = text.data;
    }
    tl_buffer_add(out, unwritten, (size_t)(text.data - unwritten));
}

void tl_text_json(tl_buffer *out, tl_text text) {
    tl_buffer_add_byte(out, '"');
    while (text.size) {
        const char *start = text.data;
        size_t plain = 0;
        while (plain < text.size && start[plain] >= ' ' && start[plain] <= '~' &&
               start[plain] != '"' && start[plain] != '\\')
            plain++;
        if (plain) {
            tl_buffer_add(out, start, plain);
            text = (tl_text){start + plain, text.size - plain};
            continue;
        }
        int32_t code = take_character(&text);
        if (code == INVALID)
            tl_buffer_add_string(out, REPLACEMENT);
        else if (code == '"' || code == '\\')
            tl_buffer_add(out, (char[]){'\\', (char)code}, 2);
        else if (code == '\n')
            tl_buffer_add_string(out, "\\n");
        else if (is_control(code))
            tl_text_format(out, "\\u%04x", (unsigned)code);
        else
            tl_buffer_add(out, start, (size_t)(text.data - start));
    }
    tl_buffer_add_byte(out, '"');
}

void tl_text_json_real(tl_buffer *out, double value) {
    if (!isfinite(value)) {
        tl_text_json(out, tl_text_of(isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity"));
        return;
    }
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        (void)snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    tl_buffer_add_string(out, digits);
}

static bool is_one_of(char byte, const char *set) {
    return byte && strchr(set, byte);
}

void tl_text_csv(tl_buffer *out, tl_text text) {
    size_t first = 0; /* some spreadsheets trim spaces before they look for a formula */
    while (first < text.size && text.data[first] == ' ')
        first++;
    bool formula = first < text.size && is_one_of(text.data[first], "=+-@\t\r\n");
    bool quoted = formula;
    for (size_t i = 0; i < text.size && !quoted; i++)
        quoted = is_one_of(text.data[i], ",;\"\t\r\n");
    tl_buffer_add_string(out, formula ? "\"'" : quoted ? "\"" : "");
    while (text.size) {
        const char *start = text.data;
        int32_t code = take_character(&text);
        if (code == INVALID || code == 0)
            tl_buffer_add_string(out, REPLACEMENT);
        else if (code == '"')
            tl_buffer_add_string(out, "\"\"");
        else
            tl_buffer_add(out, start, (size_t)(text.data - start));
    }
    tl_buffer_add_string(out, quoted ? "\"" : "");
}

void tl_text_plain(tl_buffer *out, tl_text text) {
    while (text.size) {
        const char *start = text.data;
        int32_t code = take_character(&text);
        if (code == '\n' || code == '\t')
            tl_buffer_add_string(out, code == '\n' ? "\\n" : "\\t");
        else if (!is_control(code))
            tl_buffer_add(out, start, (size_t)(text.data - start));
        else if (code < 0x80)
            tl_text_format(out, "\\x%02x", (uint8_t)*start);
        else
            tl_text_format(out, "\\u%04x", (unsigned)code);
    }
}

void tl_text_shell(tl_buffer *out, const char *word) {
    static const char safe[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,%@";
    if (*word && !word[strspn(word, safe)]) {
        tl_buffer_add_string(out, word);
        return;
    }
    tl_buffer_add_byte(out, '\'');
    for (; *word; word++)
        tl_buffer_add(out, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    tl_buffer_add_byte(out, '\'');
}

size_t tl_text_width(tl_text text) {
    size_t width = 0;
    while (text.size) {
        int cells = wcwidth((wchar_t)take_character(&text));
        width += cells < 0 ? 1 : (size_t)cells;
    }
    return width;
}

bool tl_text_matches(tl_text text, const char *pattern) {
    const char *after_star = NULL; /* only the last star ever needs another try */
    tl_text retry = text;
    while (text.size) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == '?') {
            pattern++;
            (void)take_character(&text);
        } else if (*pattern && *pattern == *text.data) {
            pattern++;
            text = (tl_text){text.data + 1, text.size - 1};
        } else if (after_star) {
            (void)take_character(&retry);
            text = retry;
            pattern = after_star;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

static int lowered(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool tl_text_contains(tl_text text, const char *part) {
    for (size_t start = 0, size = strlen(part); start + size <= text.size; start++) {
        size_t same = 0;
        while (same < size && lowered(text.data[start + same]) == lowered(part[same]))
            same++;
        if (same == size)
            return true;
    }
    return false;
}
