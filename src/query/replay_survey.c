/* The first pass of a replay: which blocks it needs, and when. */
#include "query/replay_internal.h"

#include "query/spans.h"

#include <stdlib.h>

typedef struct {
    tl_replay *replay;
    tl_buffer *blocks;
} survey;

/* One span's share. */
typedef struct {
    uint64_t kinds;
    bool needed, some_channel_off, default_channel_off;
    uint64_t first_ns; /* in the block being decoded */
    tl_buffer blocks;
} share;

static void note_tally(void *context, tl_tally tally) {
    share *self = context;
    self->needed |= tl_kinds_have(self->kinds, tally.kind);
}

static void note_record(void *context, uint32_t thread, const tl_record *record) {
    share *self = context;
    (void)thread;
    if (tl_kinds_have(self->kinds, record->kind))
        self->first_ns = tl_min(self->first_ns, record->time_ns);
    if (record->kind == TL_RECORD_CHANNEL &&
        (record->extra & (TL_CHANNEL_ON | TL_CHANNEL_SWITCHED)) != TL_CHANNEL_ON) {
        self->some_channel_off = true;
        self->default_channel_off |= record->site == 0;
    }
}

static void add_block(share *self, tl_surveyed_block block) {
    tl_buffer_add(&self->blocks, &block, sizeof block);
}

/* What damage took is unknown, so it is placed between the sound blocks on either side. */
static void survey_blocks(share *self, tl_reader *reader) {
    const tl_span *span = reader->span;
    tl_visitor visitor = {.record = note_record, .context = self};
    tl_block_header header;
    uint64_t sound_ns = span->first_ns;
    bool broken = false;
    for (uint64_t offset = span->start, expected = offset;
         tl_trace_find_block(reader->trace, &offset, span->end, &header);
         expected = offset = tl_block_end(offset, &header)) {
        broken |= offset != expected;
        if (header.kind != TL_BLOCK_EVENTS)
            continue;
        self->first_ns = UINT64_MAX;
        bool sound = tl_reader_load(reader, offset, &header, TL_COLUMNS) &&
                     tl_reader_decode(reader, &visitor);
        if (self->first_ns != UINT64_MAX)
            add_block(self, (tl_surveyed_block){self->first_ns, span, .offset = offset});
        if (!sound) {
            reader->trace->damaged = broken = true;
            continue;
        }
        if (broken)
            add_block(self, (tl_surveyed_block){sound_ns, .last_ns = header.last_ns});
        broken = false;
        sound_ns = header.last_ns;
    }
    if (broken)
        add_block(self, (tl_surveyed_block){sound_ns, .last_ns = span->last_ns});
}

static bool survey_span(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    survey *self = context;
    share part = {self->replay->kinds | TL_GAP_KINDS, .blocks = tl_buffer_make(&tl_heap)};
    if (!tl_reader_visit_summary(reader, &(tl_visitor){.tally = note_tally, .context = &part}) ||
        part.needed)
        survey_blocks(&part, reader);
    pthread_mutex_lock(lock);
    tl_buffer_add(self->blocks, part.blocks.data, part.blocks.size);
    self->replay->some_channel_off |= part.some_channel_off;
    self->replay->default_channel_off |= part.default_channel_off;
    pthread_mutex_unlock(lock);
    bool ok = !part.blocks.failed;
    tl_buffer_free(&part.blocks);
    return ok;
}

static int compare_blocks(const void *left, const void *right) {
    const tl_surveyed_block *a = left, *b = right;
    if (a->first_ns != b->first_ns)
        return a->first_ns < b->first_ns ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

bool tl_replay_survey(tl_replay *replay, tl_buffer *blocks) {
    survey self = {replay, blocks};
    if (!tl_spans_run(&(tl_span_job){replay->trace, 0, UINT64_MAX, survey_span, &self}) ||
        blocks->failed)
        return false;
    if (blocks->size)
        qsort(blocks->data, TL_LENGTH(tl_surveyed_block, blocks), sizeof(tl_surveyed_block),
              compare_blocks);
    return true;
}
