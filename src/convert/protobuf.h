/* Writing the wire format of Protocol Buffers. Every function appends a field to `out`. */
#ifndef TL_CONVERT_PROTOBUF_H
#define TL_CONVERT_PROTOBUF_H

#include "base/text.h"

enum { TL_PROTO_VARINT = 0, TL_PROTO_FIXED64 = 1, TL_PROTO_SIZED = 2 };

/* For any integer but sint32 and sint64; a negative one as its two's complement. */
static inline void tl_proto_number(tl_buffer *out, unsigned field, uint64_t value) {
    if (!tl_buffer_reserve(out, 2 * TL_NUMBER_MAX_SIZE))
        return;
    uint8_t *at = tl_number_put(out->data + out->size, field << 3 | TL_PROTO_VARINT);
    out->size = (size_t)(tl_number_put(at, value) - out->data);
}

/* Also for the bits of a double. */
static inline void tl_proto_fixed(tl_buffer *out, unsigned field, uint64_t bits) {
    tl_buffer_add_number(out, field << 3 | TL_PROTO_FIXED64);
    tl_buffer_add(out, &bits, sizeof bits);
}

static inline void tl_proto_bytes(tl_buffer *out, unsigned field, tl_text bytes) {
    tl_buffer_add_number(out, field << 3 | TL_PROTO_SIZED);
    tl_buffer_add_text(out, bytes);
}

/* Starts a message or a packed list. Returns what tl_proto_close needs. */
static inline size_t tl_proto_open(tl_buffer *out, unsigned field) {
    tl_proto_bytes(out, field, (tl_text){"", 0});
    return out->size;
}

/* One byte was left for the size, which is nearly always enough. */
static inline void tl_proto_close(tl_buffer *out, size_t start) {
    size_t size = out->size - start, more = tl_number_size(size) - 1;
    if (out->failed || (more && !tl_buffer_extend(out, more)))
        return;
    if (more)
        memmove(out->data + start + more, out->data + start, size);
    (void)tl_number_put(out->data + start - 1, size);
}

/* Strict readers refuse a whole file for one string that is not UTF-8. */
static inline void tl_proto_string(tl_buffer *out, unsigned field, tl_text text) {
    size_t start = tl_proto_open(out, field);
    tl_text_utf8(out, text);
    tl_proto_close(out, start);
}

#endif
