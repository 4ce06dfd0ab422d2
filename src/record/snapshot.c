#include "record/snapshot.h"

#include "arena/recorder.h"
#include "drain/family_find.h"
#include "drain/snapshot.h"
#include "format/jpeg.h"
#include "record/symbolizer.h"

#include <errno.h>

#define PATIENCE_NS (10 * TL_SECOND)

typedef struct {
    int descriptor;
    tl_arena arena;
    tl_snapshot snapshot;
} source;

static void close_source(const source *one) {
    tl_recorder_unmap(&one->arena);
    tl_os_close(one->descriptor);
}

static bool claim(const source *one, tl_error *error) {
    uint32_t process_id = one->arena.layout.process_id;
    for (uint64_t end_ns = tl_os_monotonic_ns() + PATIENCE_NS;
         !tl_os_shared_claim(one->descriptor, TL_CLAIM_OF_SNAPSHOT);) {
        if (tl_os_monotonic_ns() > end_ns)
            return tl_error_set(
                error, "process %u has been taking a snapshot of process %u for 10 s",
                tl_os_shared_claimant(one->descriptor, TL_CLAIM_OF_SNAPSHOT), process_id);
        tl_os_sleep(5 * TL_MILLISECOND);
    }
    if (atomic_exchange(&one->arena.header->is_pinned, 1)) /* by one that was killed */
        tl_arena_evict(&one->arena, TL_READER_OUTSIDE_SNAPSHOT);
    return true;
}

/* Returns as tl_snapshot_record does, or -EBUSY with the recording's `refusal`. */
static int open_source(tl_recording *recording, uint32_t process_id, source *one) {
    tl_os_process process;
    if ((one->descriptor = tl_family_find(process_id, NULL, &process)) < 0)
        return one->descriptor;
    if (!tl_recorder_map(&one->arena, one->descriptor, &recording->refusal)) {
        tl_os_close(one->descriptor);
        return -EBUSY;
    }
    /* As they are known here, and not inside a container. */
    one->arena.layout.process_id = process.id;
    one->arena.layout.parent_id = process.parent;
    if (tl_arena_readers(&one->arena) >> TL_READER_RING & 1)
        return 0;
    close_source(one);
    return -ENODATA;
}

/* Returns whether it has started the writer and the symbolizer. */
static bool write_all(tl_recording *recording, source *all, size_t count, tl_writer *writer,
                      tl_symbolizer *symbolizer) {
    uint64_t start_ns = UINT64_MAX, end_ns = 0;
    for (source *one = all; one < all + count; one++) {
        start_ns = tl_min(start_ns, one->snapshot.start_ns);
        end_ns = tl_max(end_ns, one->snapshot.end_ns);
    }
    if (!tl_recording_begin(recording, NULL))
        return false;
    (void)tl_writer_start(writer, &tl_heap, tl_recording_write, recording, start_ns,
                          tl_os_wall_ns() - (tl_os_monotonic_ns() - start_ns));
    tl_symbolizer_start(symbolizer, writer, &recording->symbols);
    for (source *one = all; one < all + count; one++) {
        one->snapshot.start_ns = start_ns;
        tl_snapshot_write(&one->snapshot, writer,
                          (tl_drain_options){.encode_image = tl_jpeg_encode},
                          tl_text_of("tickline snapshot asked for it"), TL_SEAL_STOPPED);
    }
    tl_writer_seal(writer, end_ns, true);
    tl_recording_end(recording);
    recording->elapsed_ns = end_ns - start_ns;
    return true;
}

/* Symbols may take long, so they come once the rings are free again. */
static void finish(tl_recording *recording, tl_writer *writer, tl_symbolizer *symbolizer) {
    tl_symbolizer_finish(symbolizer, &recording->symbol_warning);
    if (writer->sink.error && !recording->failure.message[0])
        tl_error_set(&recording->failure, "cannot make the snapshot: %s",
                     tl_os_error_text(writer->sink.error));
    recording->zones = writer->zones;
    recording->lost_events = writer->lost_events;
    recording->problems = writer->problems;
    recording->threads = writer->threads;
    recording->processes = writer->processes;
    tl_writer_free(writer);
}

int tl_snapshot_record(tl_recording *recording, uint32_t process_id) {
    tl_buffer ids = tl_buffer_make(&tl_heap), sources = ids;
    tl_buffer_add(&ids, &process_id, sizeof process_id);
    if (!recording->leaves_descendants_out)
        tl_os_process_add_descendants(&ids);
    int own_result = -ENOMEM;
    for (size_t i = 0; i < TL_LENGTH(uint32_t, &ids) && tl_buffer_reserve(&sources, sizeof(source));
         i++) {
        source one;
        int result = open_source(recording, TL_ITEMS(uint32_t, &ids)[i], &one);
        own_result = i ? own_result : result;
        if (result == 0)
            tl_buffer_add(&sources, &one, sizeof one);
        recording->left_out += result == -EBUSY;
    }
    /* Only now: a child may have its parent's arena too, and closing that would end a claim. */
    source *all = TL_ITEMS(source, &sources);
    size_t count = 0;
    for (size_t i = 0; i < TL_LENGTH(source, &sources); i++) {
        if (claim(&all[i], &recording->refusal)) {
            memmove(&all[count++], &all[i], sizeof *all);
        } else {
            close_source(&all[i]);
            recording->left_out++;
        }
    }
    /* All are taken before any is written, so that they end at nearly one moment. */
    for (size_t i = 0; i < count; i++)
        tl_snapshot_take(&all[i].snapshot, &all[i].arena, TL_READER_OUTSIDE_SNAPSHOT, &tl_heap);
    tl_writer writer;
    tl_symbolizer symbolizer;
    bool is_written = false;
    if (ids.failed || sources.failed)
        tl_error_set(&recording->failure, "out of memory");
    else if (count)
        is_written = write_all(recording, all, count, &writer, &symbolizer);
    else if (recording->left_out)
        recording->failure = recording->refusal;
    for (size_t i = 0; i < count; i++) {
        tl_snapshot_free(&all[i].snapshot);
        atomic_store(&all[i].arena.header->is_pinned, 0);
        close_source(&all[i]);
    }
    if (is_written)
        finish(recording, &writer, &symbolizer);
    tl_buffer_free(&ids);
    tl_buffer_free(&sources);
    return count || recording->failure.message[0] ? 0 : own_result;
}
