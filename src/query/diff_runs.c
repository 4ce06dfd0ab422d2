#include "query/diff_runs.h"

#include "query/frames.h"
#include "query/stats.h"

#include <stdlib.h>

bool tl_measure_join(tl_measure *into, tl_pool *pool, const tl_measure *part) {
    if (!part->count)
        return true;
    tl_buffer encoded = tl_buffer_make(&tl_heap);
    tl_measure_encode(part, &encoded);
    /* Only a file that lies about its counts or sums makes a measure that does not merge. */
    if (!encoded.failed)
        (void)tl_measure_merge(into, pool, tl_buffer_text(&encoded));
    bool ok = !encoded.failed && !pool->failed;
    tl_buffer_free(&encoded);
    return ok;
}

/* ---- Zones ---- */

static tl_site site_of(const tl_stats *stats, uint32_t row) {
    return tl_site_decode(tl_intern_get(&stats->sites, row));
}

bool tl_run_zones(tl_trace *trace, const tl_filter *filter, tl_run_function *take, void *context) {
    tl_stats stats;
    tl_stats_start(&stats);
    tl_error error;
    tl_stats_filter kept = {
        .from_ns = filter->from_ns, .to_ns = filter->to_ns, .processes = filter->processes};
    bool ok = tl_stats_gather(&stats, trace, &kept, &error) &&
              tl_table_sort(&stats.table, tl_table_find(&stats.table, "name"), false);
    const uint32_t *rows = TL_ITEMS(uint32_t, &stats.table.order);
    tl_measure *measures = TL_ITEMS(tl_measure, &stats.measures);
    for (size_t first = 0, end = 1; ok && first < stats.table.row_count; first = end++) {
        tl_site site = site_of(&stats, rows[first]);
        tl_measure *all = &measures[rows[first]];
        for (uint64_t most_ns = all->total_ns; ok && end < stats.table.row_count; end++) {
            tl_site other = site_of(&stats, rows[end]);
            if (!tl_text_equal(other.name, site.name))
                break;
            const tl_measure *part = &measures[rows[end]];
            site = part->total_ns > most_ns ? other : site;
            most_ns = tl_max(most_ns, part->total_ns);
            ok = tl_measure_join(all, &stats.pool, part);
        }
        if (all->count)
            take(context, &site, all);
    }
    tl_stats_free(&stats);
    return ok;
}

/* ---- Frames ---- */

typedef struct {
    const tl_filter *filter;
    tl_replay replay;
    tl_named sets;
    tl_buffer measures; /* tl_measure, by the replay's names */
    tl_pool pool;
} frame_pass;

static void take_event(void *context, const tl_event *event) {
    frame_pass *self = context;
    bool is_new;
    tl_frame frame;
    tl_frame_set *set = tl_named_get(&self->sets, event, &is_new);
    if (!set || tl_frame_set_take(set, &self->replay, event, &frame) != TL_FRAME_FINISHED ||
        !tl_filter_keeps_time(self->filter, self->replay.trace, frame.start_ns))
        return;
    size_t needed = ((size_t)set->key.name + 1) * sizeof(tl_measure);
    if (needed <= self->measures.size ||
        tl_buffer_extend(&self->measures, needed - self->measures.size))
        tl_measure_add(&TL_ITEMS(tl_measure, &self->measures)[set->key.name], &self->pool,
                       frame.duration_ns, 0, false);
    self->replay.failed |= self->measures.failed || self->pool.failed;
}

bool tl_run_frames(tl_trace *trace, const tl_filter *filter, tl_run_function *take, void *context,
                   bool *gaps) {
    frame_pass self = {filter, .measures = tl_buffer_make(&tl_heap), tl_pool_make(&tl_heap)};
    tl_replay_start(&self.replay, trace, TL_FRAME_KINDS);
    self.replay.processes = filter->processes;
    self.sets = tl_named_make(&self.replay, sizeof(tl_frame_set));
    bool ok = tl_replay_run(&self.replay, take_event, &self);
    for (uint32_t name = 0; ok && name < TL_LENGTH(tl_measure, &self.measures); name++) {
        const tl_measure *measure = &TL_ITEMS(tl_measure, &self.measures)[name];
        if (measure->count)
            take(context, &(tl_site){.name = tl_replay_name(&self.replay, name)}, measure);
    }
    *gaps |= tl_replay_had_gaps(&self.replay);
    tl_pool_free(&self.pool);
    tl_buffer_free(&self.measures);
    tl_named_free(&self.sets);
    tl_replay_free(&self.replay);
    return ok;
}
