#include "wire/wire.h"

#include "base/text.h"

#include <errno.h>

size_t tl_wire_begin(tl_buffer *out, uint8_t kind) {
    size_t start = out->size;
    tl_buffer_add(out, &(uint32_t){kind}, TL_WIRE_HEADER_SIZE);
    return start;
}

void tl_wire_end(tl_buffer *out, size_t start) {
    uint32_t size = (uint32_t)(out->size - start - TL_WIRE_HEADER_SIZE);
    if (!out->failed)
        memcpy(out->data + start + 1, &size, TL_WIRE_HEADER_SIZE - 1);
}

/* 0 until its header is there. */
static size_t size_of_next(tl_input input) {
    tl_text header = tl_input_take(&input, TL_WIRE_HEADER_SIZE);
    uint32_t word = 0;
    memcpy(&word, header.data, header.size);
    return word >> 8;
}

bool tl_wire_take(tl_input *input, tl_wire_frame *frame) {
    tl_input rest = *input;
    tl_text header = tl_input_take(&rest, TL_WIRE_HEADER_SIZE);
    tl_text fields = tl_input_take(&rest, size_of_next(*input));
    if (rest.failed)
        return false;
    *frame = (tl_wire_frame){(uint8_t)header.data[0], tl_input_of(fields)};
    *input = rest;
    return true;
}

static void fail(tl_link *link, int error) {
    link->error = link->error ? link->error : error;
}

void tl_link_start(tl_link *link, tl_os_file socket, tl_allocator *allocator, size_t frame_limit) {
    *link = (tl_link){socket, tl_buffer_make(allocator), tl_buffer_make(allocator),
                      .frame_limit = frame_limit};
    tl_buffer_add(&link->out, TL_WIRE_MAGIC, TL_WIRE_MAGIC_SIZE);
}

void tl_link_close(tl_link *link) {
    if (!tl_link_is_open(link))
        return;
    tl_os_tcp_close(&link->socket);
    tl_buffer_free(&link->in);
    tl_buffer_free(&link->out);
    *link = (tl_link){0};
}

static void drop_front(tl_buffer *buffer, size_t *count) {
    if (*count)
        memmove(buffer->data, buffer->data + *count, buffer->size -= *count);
    *count = 0;
}

tl_buffer *tl_link_begin(tl_link *link, tl_wire_kind kind) {
    if (link->sent >= tl_link_unsent(link)) /* so that no byte is moved often */
        drop_front(&link->out, &link->sent);
    link->frame_start = tl_wire_begin(&link->out, (uint8_t)kind);
    return &link->out;
}

void tl_link_end(tl_link *link) {
    tl_wire_end(&link->out, link->frame_start);
    /* A peer that asks and never reads would otherwise have the answers pile up. */
    if (link->out.failed || tl_link_unsent(link) > 4 * TL_WIRE_PROGRAM_LIMIT) {
        fail(link, link->out.failed ? -ENOMEM : -ENOBUFS);
        link->out.size = link->sent = 0;
    }
}

void tl_link_put(tl_link *link, tl_wire_kind kind, const uint64_t *numbers, size_t count) {
    tl_buffer *out = tl_link_begin(link, kind);
    for (size_t i = 0; i < count; i++)
        tl_buffer_add_number(out, numbers[i]);
    tl_link_end(link);
}

bool tl_link_send(tl_link *link) {
    if (!link->error && tl_link_unsent(link)) {
        ptrdiff_t sent =
            tl_os_tcp_send(&link->socket, link->out.data + link->sent, tl_link_unsent(link));
        if (sent < 0)
            fail(link, (int)sent);
        else
            link->sent += (size_t)sent;
    }
    return !link->error && !tl_link_unsent(link);
}

/* It reads on after a failure to send: a peer's last words may be waiting. */
bool tl_link_receive(tl_link *link) {
    size_t most = link->frame_limit / 2;
    if (link->error == -EPROTO)
        return false;
    drop_front(&link->in, &link->taken);
    ptrdiff_t got = tl_buffer_reserve(&link->in, most)
                        ? tl_os_tcp_receive(&link->socket, link->in.data + link->in.size, most)
                        : -ENOMEM;
    if (got < 0)
        fail(link, (int)got);
    else
        link->in.size += (size_t)got;
    return got > 0;
}

bool tl_link_next(tl_link *link, tl_wire_frame *frame) {
    tl_text all = tl_buffer_text(&link->in);
    if (!link->has_magic) {
        if (memcmp(all.data, TL_WIRE_MAGIC, tl_min(all.size, TL_WIRE_MAGIC_SIZE)) != 0)
            link->error = -EPROTO;
        if (link->error == -EPROTO || all.size < TL_WIRE_MAGIC_SIZE)
            return false;
        link->has_magic = true;
        link->taken = TL_WIRE_MAGIC_SIZE;
    }
    tl_input rest = tl_input_of((tl_text){all.data + link->taken, all.size - link->taken});
    if (size_of_next(rest) > link->frame_limit)
        link->error = -EPROTO;
    if (link->error == -EPROTO || !tl_wire_take(&rest, frame))
        return false;
    link->taken = (size_t)((const char *)rest.at - all.data);
    return true;
}

bool tl_wire_split_address(const char *text, char *host, size_t host_size, uint16_t *port) {
    const char *colon = strrchr(text, ':');
    tl_text name = {text, colon ? (size_t)(colon - text) : 0};
    bool has_brackets = name.size >= 2 && text[0] == '[' && colon[-1] == ']';
    if (has_brackets)
        name = (tl_text){text + 1, name.size - 2};
    uint64_t number;
    if ((colon && !name.size) || name.size >= host_size ||
        has_brackets != (memchr(name.data, ':', name.size) != NULL) ||
        !tl_text_parse_number(colon ? colon + 1 : text, UINT16_MAX, &number))
        return false;
    memcpy(host, name.data, name.size);
    host[name.size] = '\0';
    *port = (uint16_t)number;
    return true;
}
