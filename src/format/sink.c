#include "format/sink.h"

#include <errno.h>

#ifdef TL_HAVE_ZSTD

#define ZSTD_STATIC_LINKING_ONLY /* for a context in our own memory: zstd must not call malloc */
#include <zstd.h>

enum { LEVEL = 1 };

static bool start_compressor(tl_sink *sink) {
    if (!sink->compressor && tl_buffer_reserve(&sink->workspace, ZSTD_estimateCCtxSize(LEVEL)))
        sink->compressor = ZSTD_initStaticCCtx(sink->workspace.data, sink->workspace.capacity);
    return sink->compressor != NULL;
}

/* Returns false if the column is to be stored as it is. */
static bool pack(tl_sink *sink, const tl_buffer *column, bool is_noise) {
    sink->packed.size = 0;
    if (column->size < 64 || !start_compressor(sink) ||
        !tl_buffer_reserve(&sink->packed, column->size))
        return false;
    /* Times do not repeat, and looking for repeats in them costs more than all the rest. A very
     * long stride leaves only the Huffman coding, which zstd must then be told to keep (1). */
    ZSTD_CCtx *context = sink->compressor;
    (void)ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
    (void)ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
    (void)ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, 1);
    (void)ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength,
                                 is_noise ? ZSTD_TARGETLENGTH_MAX : 0);
    (void)ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, is_noise ? 8 : 12);
    (void)ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, 7);
    size_t size =
        ZSTD_compress2(context, sink->packed.data, column->size - 1, column->data, column->size);
    sink->packed.size = ZSTD_isError(size) ? 0 : size;
    return sink->packed.size > 0;
}

#else

static bool pack(tl_sink *sink, const tl_buffer *column, bool is_noise) {
    (void)is_noise;
    (void)sink;
    (void)column;
    return false;
}

#endif

static void emit(tl_sink *sink, const void *data, size_t size) {
    if (!sink->write)
        return;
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
    if (!sink->write)
        return;
    block->size = 0;
    tl_buffer_add(block, &header, sizeof header);
    for (const tl_buffer *column = columns; column < columns + count && !sink->error; column++) {
        size_t index = (size_t)(column - columns);
        bool is_noise =
            header.kind == TL_BLOCK_EVENTS && index >= TL_COLUMN_BEGINS && index <= TL_COLUMN_TIMES;
        tl_buffer_add_number(block, column->size);
        tl_buffer_add_text(block,
                           tl_buffer_text(pack(sink, column, is_noise) ? &sink->packed : column));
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
