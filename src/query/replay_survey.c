/* The first pass of a replay: which blocks it needs, and when. */
#include "query/replay_internal.h"

#include "query/spans.h"

#include <stdlib.h>

typedef struct {
    tl_replay *replay;
    tl_survey *survey;
} job;

/* One span's share. */
typedef struct {
    uint64_t kinds;
    bool needed;
    uint64_t first_ns; /* in the block being read */
    uint64_t settled_ns;
    tl_buffer blocks;
    tl_buffer channels_off; /* channel_off */
} share;

typedef struct {
    uint32_t thread;
    bool is_default;
} channel_off;

static void note_tally(void *context, tl_tally tally) {
    share *self = context;
    self->needed |= tl_kinds_have(self->kinds, tally.kind);
}

static void note_record(void *context, uint32_t thread, const tl_record *record) {
    share *self = context;
    if (tl_kinds_have(self->kinds, record->kind))
        self->first_ns = tl_min(self->first_ns, record->time_ns);
    if (record->kind == TL_RECORD_CHANNEL &&
        (record->extra & (TL_CHANNEL_ON | TL_CHANNEL_SWITCHED)) != TL_CHANNEL_ON)
        tl_buffer_add(&self->channels_off, &(channel_off){thread, record->site == 0},
                      sizeof(channel_off));
}

static void add_block(share *self, tl_surveyed_block block) {
    tl_buffer_add(&self->blocks, &block, sizeof block);
}

/* Finds `first_ns`, or a time before it. False if the block is damaged. */
static bool survey_block(share *self, tl_reader *reader, const tl_events_block *block) {
    tl_outline_head head;
    self->first_ns = UINT64_MAX;
    bool skips_checks = reader->trace->skips_checks;
    if (!skips_checks && !tl_reader_load(reader, block->offset, &block->header, 0))
        return false;
    if (tl_reader_load_outline(reader, block->outline, TL_OUTLINE_HEAD, &head)) {
        self->settled_ns = head.settled_ns;
        if (!(head.kinds & self->kinds))
            return true;
        if (skips_checks && !(head.kinds & TL_KIND(CHANNEL))) {
            self->first_ns = head.entered_ns;
            return true;
        }
    }
    return tl_reader_visit_records(reader, block->offset, block->outline, self->kinds,
                                   &(tl_visitor){.record = note_record, .context = self});
}

/* What damage took is unknown, so it is placed between the sound blocks on either side. */
static void survey_blocks(share *self, tl_reader *reader, const tl_replay *replay, uint64_t from) {
    const tl_span *span = reader->span;
    size_t place = (size_t)(span - TL_ITEMS(tl_span, &reader->trace->spans));
    uint64_t sound_ns = span->first_ns;
    bool broken = false;
    tl_events_block block = {0};
    while (tl_reader_next_events(reader, from, &block)) {
        if (block.header.last_ns < replay->window_first_ns ||
            block.header.first_ns > replay->window_last_ns)
            continue;
        bool sound = survey_block(self, reader, &block);
        if (self->first_ns != UINT64_MAX)
            add_block(self,
                      (tl_surveyed_block){self->first_ns, place, {block.offset}, block.outline});
        broken |= block.follows_damage || !sound;
        if (!sound)
            continue;
        if (broken)
            add_block(self,
                      (tl_surveyed_block){sound_ns, TL_DAMAGE, .last_ns = block.header.last_ns});
        broken = false;
        sound_ns = block.header.last_ns;
    }
    if (broken || block.follows_damage)
        add_block(self, (tl_surveyed_block){sound_ns, TL_DAMAGE, .last_ns = span->last_ns});
}

static void note_channel_off(tl_replay *replay, channel_off off) {
    tl_gaps *gaps = tl_replay_put_gaps(replay, tl_trace_process_of(replay->trace, off.thread));
    if (gaps) {
        gaps->some_channel_off = true;
        gaps->default_channel_off |= off.is_default;
    }
}

static bool survey_span(void *context, tl_reader *reader, pthread_mutex_t *lock) {
    job *self = context;
    tl_replay *replay = self->replay;
    tl_survey *survey = self->survey;
    share part = {replay->kinds | TL_GAP_KINDS, .blocks = tl_buffer_make(&tl_heap),
                  .channels_off = tl_buffer_make(&tl_heap)};
    /* A summary does not count lone zones. */
    if ((part.kinds & TL_KIND(LONE_ZONE)) ||
        !tl_reader_visit_summary(reader, &(tl_visitor){.tally = note_tally, .context = &part}) ||
        part.needed)
        survey_blocks(&part, reader, replay, survey->offset);
    pthread_mutex_lock(lock);
    tl_buffer_add(&survey->blocks, part.blocks.data, part.blocks.size);
    survey->settled_ns = tl_max(survey->settled_ns, part.settled_ns);
    for (size_t i = 0; i < TL_LENGTH(channel_off, &part.channels_off); i++)
        note_channel_off(replay, TL_ITEMS(channel_off, &part.channels_off)[i]);
    pthread_mutex_unlock(lock);
    bool ok = !part.blocks.failed && !part.channels_off.failed;
    tl_buffer_free(&part.channels_off);
    tl_buffer_free(&part.blocks);
    return ok;
}

static int compare_blocks(const void *left, const void *right) {
    const tl_surveyed_block *a = left, *b = right;
    if (a->first_ns != b->first_ns)
        return a->first_ns < b->first_ns ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

bool tl_replay_survey(tl_replay *replay, tl_survey *survey) {
    job self = {replay, survey};
    tl_buffer *blocks = &survey->blocks;
    tl_span_job spans = {replay->trace, replay->window_first_ns,
                         tl_min(replay->window_last_ns, UINT64_MAX - 1) + 1, survey_span, &self};
    if (!tl_spans_run_from(&spans, survey->offset) || blocks->failed)
        return false;
    survey->offset = tl_trace_resume_offset(replay->trace);
    if (blocks->size)
        qsort(blocks->data, TL_LENGTH(tl_surveyed_block, blocks), sizeof(tl_surveyed_block),
              compare_blocks);
    return true;
}
