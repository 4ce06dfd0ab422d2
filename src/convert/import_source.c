#include "convert/import_source.h"

#include "convert/import.h"
#include "format/format.h"
#include "os/stream.h"

#include <errno.h>
#include <zlib.h>

/* zlib passes a file through if it is not gzip. */
static size_t read_bytes(tl_import_source *self, void *out, size_t room) {
    int got = self->failed ? 0 : gzread(self->file, out, (unsigned)tl_min(room, 1 << 30));
    int code = Z_OK, system_error = errno;
    if (got <= 0 && !self->failed)
        (void)gzerror(self->file, &code);
    self->is_cut |= code == Z_BUF_ERROR;
    if (code != Z_OK && code != Z_BUF_ERROR)
        self->failed = !tl_error_set(self->error, "cannot read %s: %s", self->name,
                                     code == Z_ERRNO       ? tl_os_error_text(-system_error)
                                     : code == Z_MEM_ERROR ? "out of memory"
                                                           : "its gzip data is damaged");
    return got > 0 ? (size_t)got : 0;
}

static void hold_more(tl_import_source *self) {
    memmove(self->held, self->held + self->at, self->end - self->at);
    self->end -= self->at;
    self->at = 0;
    self->end += read_bytes(self, self->held + self->end, sizeof self->held - self->end);
}

static bool starts_with(tl_text text, const char *bytes, size_t size) {
    return text.size >= size && memcmp(text.data, bytes, size) == 0;
}

#define STARTS_WITH(text, literal) starts_with(text, literal, sizeof(literal) - 1)

/* What else people have by the name of a trace, or null. */
static const char *other_format(tl_text start) {
    return STARTS_WITH(start, TL_FILE_MAGIC)
               ? "a Tickline trace already, which commands read from a plain file"
           : STARTS_WITH(start, "PK\3\4")           ? "a zip archive: unpack it first"
           : STARTS_WITH(start, "\x28\xb5\x2f\xfd") ? "compressed by zstd: pipe it from zstd -dc"
           : STARTS_WITH(start, "\xfd\x37zXZ")      ? "compressed by xz: pipe it from xz -dc"
           : STARTS_WITH(start, "BZh")              ? "compressed by bzip2: pipe it from bzcat"
           : STARTS_WITH(start, "\xff\xfe\0\0") || STARTS_WITH(start, "\0\0\xfe\xff")
               ? "in UTF-32: save it as UTF-8"
               : NULL;
}

bool tl_import_source_open(tl_import_source *self, const char *path, tl_error *error) {
    *self = (tl_import_source){.name = tl_import_name_of(path), .error = error};
    int descriptor = tl_os_stream_open(path);
    if (descriptor < 0)
        return tl_error_set(error, "cannot open %s: %s", self->name, tl_os_error_text(descriptor));
    if (!(self->file = gzdopen(descriptor, "rb"))) {
        tl_os_close(descriptor);
        return tl_error_set(error, "out of memory");
    }
    (void)gzbuffer(self->file, 32 << 10);
    hold_more(self);
    tl_text start = {(const char *)self->held, self->end};
    if (other_format(start))
        return tl_error_set(error, "%s is %s", self->name, other_format(start));
    /* JSON starts with ASCII, so without a mark, a zero byte gives UTF-16 away. */
    bool has_mark = STARTS_WITH(start, "\xff\xfe") || STARTS_WITH(start, "\xfe\xff");
    if (has_mark || (start.size >= 2 && !start.data[0] != !start.data[1]))
        self->encoding =
            self->held[0] == 0xfe || !self->held[0] ? TL_SOURCE_UTF16_BIG : TL_SOURCE_UTF16_LITTLE;
    self->at = has_mark ? 2 : STARTS_WITH(start, "\xef\xbb\xbf") ? 3 : 0;
    return !self->failed;
}

void tl_import_source_close(tl_import_source *self) {
    if (self->file)
        (void)gzclose(self->file);
    self->file = NULL;
}

char *tl_import_put_character(char *out, uint32_t code) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    code = tl_is_high_surrogate(code) || tl_is_low_surrogate(code) ? 0xfffd : code;
    unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more)
        *out++ = (char)(0x80 | (code >> 6 * --more & 0x3f));
    return out;
}

static uint32_t next_unit(const tl_import_source *self) {
    const uint8_t *bytes = self->held + self->at;
    bool is_big = self->encoding == TL_SOURCE_UTF16_BIG;
    return (uint32_t)bytes[!is_big] << 8 | bytes[is_big];
}

static size_t read_utf16(tl_import_source *self, char *out, size_t room) {
    char *at = out;
    while ((size_t)(at - out) + 4 <= room) {
        if (self->end - self->at < 4)
            hold_more(self);
        if (self->end - self->at < 2)
            break;
        uint32_t code = next_unit(self);
        self->at += 2;
        if (tl_is_high_surrogate(code) && self->end - self->at >= 2 &&
            tl_is_low_surrogate(next_unit(self))) {
            code = tl_join_surrogates(code, next_unit(self));
            self->at += 2;
        }
        at = tl_import_put_character(at, code);
    }
    return (size_t)(at - out);
}

size_t tl_import_source_read(tl_import_source *self, char *out, size_t room) {
    if (self->encoding != TL_SOURCE_UTF8)
        return read_utf16(self, out, room);
    size_t size = tl_min(self->end - self->at, room);
    memcpy(out, self->held + self->at, size);
    self->at += size;
    return size ? size : read_bytes(self, out, room);
}

bool tl_import_recognises(const char *path) {
    uint64_t size;
    char bytes[4096];
    int descriptor = tl_os_input_open(path, &size);
    if (descriptor < 0)
        return strcmp(path, "-") == 0;
    tl_text start = {bytes, tl_os_read_at(descriptor, bytes, sizeof bytes, 0)};
    tl_os_close(descriptor);
    if (STARTS_WITH(start, "\x1f\x8b") || STARTS_WITH(start, "\xff\xfe") ||
        STARTS_WITH(start, "\xfe\xff") || STARTS_WITH(start, "\xef\xbb\xbf"))
        return true;
    size_t at = 0;
    while (at < start.size && strchr(" \t\r\n", bytes[at])) /* which finds UTF-16's zeros too */
        at++;
    return at < start.size ? bytes[at] == '[' || bytes[at] == '{'
                           : at == sizeof bytes && (bytes[0] || bytes[1]);
}
