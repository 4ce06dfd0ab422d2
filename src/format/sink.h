/* The writer's lowest layer: compresses columns, frames them as checksummed blocks, and sends the
 * bytes on. After the first failure it sends nothing more, so the file is merely cut short. */
#ifndef TL_FORMAT_SINK_H
#define TL_FORMAT_SINK_H

#include "base/hash.h"
#include "format/format.h"

/* Writes all of it and returns 0, or returns a negative errno. */
typedef int tl_write_function(void *context, const void *data, size_t size);

typedef struct {
    tl_write_function *write;
    void *context;
    int error;
    uint64_t bytes, blocks;
    tl_buffer block, packed, workspace;
    void *compressor;
} tl_sink;

static inline uint32_t tl_checksum(const void *data, size_t size) {
    return (uint32_t)tl_hash(data, size);
}

/* Sets TL_FILE_FOREIGN in a header that is about to be written. */
static inline void tl_file_mark_foreign(tl_file_header *header) {
    bool is_sound = header->checksum == tl_checksum(header, offsetof(tl_file_header, checksum));
    header->flags |= TL_FILE_FOREIGN;
    header->checksum = tl_checksum(header, offsetof(tl_file_header, checksum)) + !is_sound;
}

/* Writes the file's header. With no `write`, everything is thrown away. */
void tl_sink_start(tl_sink *sink, tl_allocator *allocator, tl_write_function *write, void *context,
                   uint64_t origin_ns, uint64_t wall_ns);

/* The caller gives the header's kind, flags, span and times. */
void tl_sink_block(tl_sink *sink, tl_block_header header, const tl_buffer *columns, size_t count);

void tl_sink_out_of_memory(tl_sink *sink);
void tl_sink_free(tl_sink *sink);

#endif
