/* Java's UTF-16 to UTF-8. JNI's own conversion gives a form that nothing else reads: six bytes for
 * a character outside the basic plane, and two for a NUL. */
#include "native.h"

#include <stdlib.h>

/* The library's limits in bytes. Two more units than that are sure to pass them, so that it reports
 * the cut, and the rest of a huge string is never read. */
enum { NAME_UNITS = (4 << 10) + 2, TEXT_UNITS = (1 << 20) + 2 };

enum { MOST_BYTES_A_UNIT = 3, PIECE_UNITS = 256, REPLACEMENT = 0xfffd };

static bool is_high(uint32_t unit) {
    return unit >> 10 == 0xd800 >> 10;
}

static bool is_low(uint32_t unit) {
    return unit >> 10 == 0xdc00 >> 10;
}

static char *put(char *at, uint32_t point) {
    int trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    static const uint8_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    *at++ = (char)(lead[trailing] | point >> 6 * trailing);
    while (trailing--)
        *at++ = (char)(0x80 | (point >> 6 * trailing & 0x3f));
    return at;
}

static char *encode(char *at, const jchar *units, jsize count, tl_java_text_kind kind) {
    for (jsize i = 0; i < count; i++) {
        uint32_t point = units[i];
        if (point && point < 0x80) {
            *at++ = (char)point;
            continue;
        }
        if (is_high(point) && i + 1 < count && is_low(units[i + 1]))
            point = 0x10000 + ((point & 0x3ff) << 10 | (units[++i] & 0x3ffu));
        else if (is_high(point) || is_low(point) || (!point && kind == TL_JAVA_NAME))
            point = REPLACEMENT;
        at = put(at, point);
    }
    return at;
}

void tl_java_text_read(tl_java_text *text, JNIEnv *env, jstring string, tl_java_text_kind kind) {
    const jsize limit = kind == TL_JAVA_NAME ? NAME_UNITS : TEXT_UNITS;
    const jsize fitting = (sizeof text->room - 1) / MOST_BYTES_A_UNIT;
    jsize length = string ? (*env)->GetStringLength(env, string) : 0;
    length = length < limit ? length : limit;
    text->data = length > fitting ? malloc((size_t)length * MOST_BYTES_A_UNIT + 1) : NULL;
    if (!text->data) { /* it is short, or its start is better than nothing */
        text->data = text->room;
        length = length < fitting ? length : fitting;
    }
    char *at = text->data;
    for (jsize done = 0, count; done < length; done += count) {
        jchar piece[PIECE_UNITS];
        count = length - done < PIECE_UNITS ? length - done : PIECE_UNITS;
        (*env)->GetStringRegion(env, string, done, count, piece);
        count -= done + count < length && is_high(piece[count - 1]); /* keeps a pair together */
        at = encode(at, piece, count, kind);
    }
    *at = '\0';
    text->size = (size_t)(at - text->data);
}

void tl_java_text_free(tl_java_text *text) {
    if (text->data != text->room)
        free(text->data);
}
