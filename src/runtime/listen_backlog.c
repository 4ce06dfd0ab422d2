/* A queue of mappings, so that memory is given back as soon as the recorder has saved it. */
#include "runtime/listen_internal.h"

#include <errno.h>

/* Far beyond where the recording is sealed. Only huge images or names could come to it. */
#define LIMIT (UINT64_C(192) << 20)

enum { PIECE_BYTES = (256 << 10) - sizeof(void *) };

/* The piece for an offset holds the file from the multiple of PIECE_BYTES before it. */
typedef struct tl_backlog_piece {
    struct tl_backlog_piece *next;
    char bytes[PIECE_BYTES];
} piece;

static bool add_piece(tl_backlog *backlog) {
    /* A forked child would keep a copy for as long as it lives. */
    piece *added = backlog->spare ? backlog->spare : tl_os_map_unforked(sizeof *added);
    if (!added)
        return false;
    added->next = backlog->spare = NULL;
    *(backlog->oldest ? &backlog->newest->next : &backlog->oldest) = added;
    backlog->newest = added;
    return true;
}

static void drop_piece(tl_backlog *backlog) {
    if (backlog->spare)
        tl_os_unmap(backlog->spare, sizeof(piece));
    backlog->spare = backlog->oldest;
    backlog->oldest = backlog->oldest->next;
}

int tl_backlog_write(tl_backlog *backlog, const void *data, size_t size) {
    if (backlog->written - backlog->saved + size > LIMIT)
        return -ENOBUFS;
    for (const char *at = data; size;) {
        size_t used = backlog->written % PIECE_BYTES, step = tl_min(size, PIECE_BYTES - used);
        if (!used && !add_piece(backlog))
            return -ENOMEM;
        memcpy(backlog->newest->bytes + used, at, step);
        backlog->written += step;
        at += step;
        size -= step;
    }
    return 0;
}

tl_text tl_backlog_at(const tl_backlog *backlog, uint64_t offset) {
    const piece *holder = backlog->oldest;
    for (uint64_t index = backlog->saved / PIECE_BYTES; index < offset / PIECE_BYTES; index++)
        holder = holder->next;
    size_t within = offset % PIECE_BYTES;
    return (tl_text){holder->bytes + within,
                     tl_min(PIECE_BYTES - within, backlog->written - offset)};
}

bool tl_backlog_forget_until(tl_backlog *backlog, uint64_t offset) {
    if (offset < backlog->saved || offset > backlog->written)
        return false;
    for (uint64_t index = backlog->saved / PIECE_BYTES; index < offset / PIECE_BYTES; index++)
        drop_piece(backlog);
    backlog->saved = offset;
    return true;
}

void tl_backlog_free(tl_backlog *backlog) {
    while (backlog->oldest)
        drop_piece(backlog);
    if (backlog->spare)
        tl_os_unmap(backlog->spare, sizeof(piece));
    *backlog = (tl_backlog){0};
}
