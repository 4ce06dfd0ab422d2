#include "format/sink.h"

#include <errno.h>

#ifdef TL_HAVE_ZSTD

#define ZSTD_STATIC_LINKING_ONLY /* for a context in our own memory: zstd must not call malloc */
#include <zstd.h>

enum { LEVEL = 1 };

/* Returns false if the column is to be stored as it is. */
static bool pack(tl_sink *sink, const tl_buffer *column) {
    if (column->size < 64)
        return false;
    if (!sink->compressor && tl_buffer_reserve(&sink->workspace, ZSTD_estimateCCtxSize(LEVEL)))
        sink->compressor = ZSTD_initStaticCCtx(sink->workspace.data, sink->workspace.capacity);
    sink->packed.size = 0;
    if (!sink->compressor || !tl_buffer_reserve(&sink->packed, column->size))
        return false;
    size_t size = ZSTD_compressCCtx(sink->compressor, sink->packed.data, column->size - 1,
                                    column->data, column->size, LEVEL);
    sink->packed.size = ZSTD_isError(size) ? 0 : size;
    return sink->packed.size > 0;
}

#else

static bool pack(tl_sink *sink, const tl_buffer *column) {
    (void)sink;
    (void)column;
    return false;
}

#endif

static void emit(tl_sink *sink, const void *data, size_t size) {
    if (!sink->error)
        sink->error = sink->write(sink->context, data, size);
    if (!sink->error)
        sink->bytes += size;
}

void tl_sink_start(tl_sink *sink, tl_allocator *allocator, tl_write_function *write, void *context,
                   uint64_t origin_ns, uint64_t wall_ns) {
    *sink = (tl_sink){.write = write, .context = context};
    sink->block = sink->packed = sink->workspace = tl_buffer_make(allocator);
    tl_file_header header = {.version = TL_FORMAT_VERSION,
                             .size = sizeof header,
                             .origin_ns = origin_ns,
                             .wall_ns = wall_ns};
    memcpy(header.magic, TL_FILE_MAGIC, sizeof header.magic);
    header.checksum = tl_checksum(&header, offsetof(tl_file_header, checksum));
    emit(sink, &header, sizeof header);
}

void tl_sink_block(tl_sink *sink, tl_block_header header, const tl_buffer *columns, size_t count) {
    tl_buffer *block = &sink->block;
    block->size = 0;
    tl_buffer_add(block, &header, sizeof header);
    for (const tl_buffer *column = columns; column < columns + count && !sink->error; column++) {
        tl_buffer_add_number(block, column->size);
        tl_buffer_add_text(block, tl_buffer_text(pack(sink, column) ? &sink->packed : column));
        if (column->failed || block->failed)
            tl_sink_out_of_memory(sink);
        else if (column->size > TL_COLUMN_LIMIT || block->size > TL_COLUMN_LIMIT)
            sink->error = -EOVERFLOW;
    }
    if (sink->error)
        return;
    memcpy(header.magic, TL_BLOCK_MAGIC, sizeof header.magic);
    header.size = (uint32_t)(block->size - sizeof header);
    header.sequence = sink->blocks++;
    header.payload_checksum = tl_checksum(block->data + sizeof header, header.size);
    header.checksum = tl_checksum(&header, offsetof(tl_block_header, checksum));
    memcpy(block->data, &header, sizeof header);
    emit(sink, block->data, block->size);
}

void tl_sink_out_of_memory(tl_sink *sink) {
    if (!sink->error)
        sink->error = -ENOMEM;
}

void tl_sink_free(tl_sink *sink) {
    tl_buffer_free(&sink->block);
    tl_buffer_free(&sink->packed);
    tl_buffer_free(&sink->workspace);
}
