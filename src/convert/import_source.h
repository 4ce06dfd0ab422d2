/* A file or a pipe as UTF-8: without its gzip, its byte-order mark or its UTF-16. */
#ifndef TL_CONVERT_IMPORT_SOURCE_H
#define TL_CONVERT_IMPORT_SOURCE_H

#include "base/bytes.h"
#include "base/error.h"

typedef struct {
    int descriptor;
    bool has_ended;
    struct tl_import_gzip *gzip; /* null for a plain file */
    const char *name;            /* for messages */
    tl_error *error;
    bool failed; /* `error` says why */
    bool is_cut; /* the gzip stream stops before its end */
    enum { TL_SOURCE_UTF8, TL_SOURCE_UTF16_LITTLE, TL_SOURCE_UTF16_BIG } encoding;
    uint8_t held[16384]; /* read, and not yet given */
    size_t at, end;
} tl_import_source;

/* "-" is standard input. tl_import_source_close is needed either way. */
bool tl_import_source_open(tl_import_source *self, const char *path, tl_error *error);
void tl_import_source_close(tl_import_source *self);

/* `room` is at least 4. Returns the bytes given: 0 only at the end, or after a failure. */
size_t tl_import_source_read(tl_import_source *self, char *out, size_t room);

/* Writes up to 4 bytes of UTF-8, and returns their end. Half of a surrogate pair is U+FFFD. */
char *tl_import_put_character(char *out, uint32_t code);

static inline bool tl_is_high_surrogate(uint32_t unit) {
    return unit >> 10 == 0xd800 >> 10;
}

static inline bool tl_is_low_surrogate(uint32_t unit) {
    return unit >> 10 == 0xdc00 >> 10;
}

static inline uint32_t tl_join_surrogates(uint32_t high, uint32_t low) {
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

#endif
