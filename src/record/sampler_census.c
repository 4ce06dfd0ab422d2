/* The sampled processes and threads, from their births to a while after their ends.
 *
 * A drain and the kernel's reports each run a little ahead of the other at times. So a drain may
 * ask for a thread that has not been reported yet, or for one that has been reported dead. */
#include "record/sampler_internal.h"

#include <stdlib.h>

/* The dead are forgotten at the third sweep. To count sweeps, and not time, gives the drains their
 * turn even after the recorder was stopped. */
#define SWEEP_NS (500 * TL_MILLISECOND)
enum { LAST_SWEEP = 3 };

#define TEND_NS (10 * TL_MILLISECOND)
#define USAGE_AFTER_NS (50 * TL_MILLISECOND) /* most processes never need its descriptors */

static void *put_new(tl_sampler *self, tl_map *map, uint64_t key, size_t size) {
    void *made = calloc(1, size);
    tl_map_entry *entry = made ? tl_map_put(map, key) : NULL;
    if (entry)
        return entry->pointer = made;
    self->failed = true;
    free(made);
    return NULL;
}

static void *find(const tl_map *map, uint64_t key) {
    const tl_map_entry *entry = tl_map_find(map, key);
    return entry ? entry->pointer : NULL;
}

/* ---- Threads ---- */

static void write_name(tl_sampler *self, const tl_sampled_process *process,
                       const tl_sampled_thread *thread) {
    if (thread->in_file && !thread->is_drained)
        tl_writer_name_track(self->writer,
                             &(tl_track){.id = thread->in_file,
                                         .process = process->in_file,
                                         .thread_id = thread->id},
                             tl_text_of(thread->name));
}

void tl_sampler_name_thread(tl_sampler *self, const tl_sampled_process *process,
                            tl_sampled_thread *thread, const char *name) {
    memset(thread->name, 0, sizeof thread->name);
    memcpy(thread->name, name, strnlen(name, sizeof thread->name - 1));
    write_name(self, process, thread);
}

/* Nothing of ours goes on its track. */
static void enter_thread(tl_sampler *self, const tl_sampled_process *process,
                         tl_sampled_thread *thread) {
    tl_track *track = tl_writer_add_track(self->writer, process->in_file, thread->id);
    if (!track)
        return;
    thread->in_file = track->id;
    tl_writer_end_track(self->writer, track);
    write_name(self, process, thread);
}

static tl_sampled_thread *add_thread(tl_sampler *self, tl_sampled_process *process, uint32_t id,
                                     const char *name) {
    if (process->threads.count && self->has_read_start)
        (void)tl_sampler_enter(self, process);
    free(find(&process->threads, id));
    tl_map_remove(&process->threads, id);
    tl_sampled_thread *thread = put_new(self, &process->threads, id, sizeof *thread);
    if (!thread)
        return NULL;
    thread->id = id;
    tl_os_thread now = {0};
    if ((!name || process->is_contained) && tl_os_thread_describe(process->id, id, &now))
        thread->own_id = now.own_id;
    tl_sampler_name_thread(self, process, thread, name ? name : now.name);
    if (process->in_file)
        enter_thread(self, process, thread);
    return thread;
}

tl_sampled_thread *tl_sampler_follow(tl_sampler *self, tl_sampled_process *process, uint32_t id,
                                     const char *name) {
    tl_sampled_thread *thread = find(&process->threads, id);
    if (!thread || thread->state == TL_STATE_ENDED)
        thread = add_thread(self, process, id, name);
    if (thread && !thread->is_followed) {
        thread->is_followed = true;
        process->followed++;
    }
    return thread;
}

static void close_thread(tl_sampler *self, tl_sampled_process *process, tl_sampled_thread *thread,
                         uint64_t time_ns) {
    if (thread->is_followed)
        tl_sampler_set_state(self, process, thread, TL_STATE_ENDED, thread->cpu, time_ns);
    else if (thread->state != TL_STATE_ENDED)
        thread->state_ns = time_ns;
    thread->state = TL_STATE_ENDED;
    process->followed -= thread->is_followed;
    thread->is_followed = false;
}

void tl_sampler_end_thread(tl_sampler *self, tl_sampled_process *process, tl_sampled_thread *thread,
                           uint64_t time_ns) {
    close_thread(self, process, thread, time_ns);
    /* After a loss there may be threads that we have yet to hear of. */
    tl_os_process now;
    if (!process->followed && (process->born_ns > self->blind_until_ns || !self->blind_until_ns ||
                               tl_os_process_describe(process->id, &now) < 0))
        tl_sampler_end_process(self, process, time_ns);
}

/* ---- Processes ---- */

tl_sampled_process *tl_sampler_find(const tl_sampler *self, uint32_t id) {
    return find(&self->processes, id);
}

tl_sampled_process *tl_sampler_add_process(tl_sampler *self, uint32_t id, uint64_t born_ns) {
    tl_sampled_process *older = tl_sampler_find(self, id);
    if (older && !older->ended_ns)
        tl_sampler_end_process(self, older, born_ns ? born_ns : self->now_ns);
    tl_sampled_process *made = put_new(self, &self->processes, id, sizeof *made);
    if (made)
        *made = (tl_sampled_process){.id = id,
                                     .born_ns = born_ns,
                                     .threads = tl_map_make(&tl_heap),
                                     .mappings = tl_buffer_make(&tl_heap),
                                     .mappings_ns = born_ns,
                                     .older = older};
    return made;
}

void tl_sampler_set_program(tl_sampler *self, tl_sampled_process *process, const char *path) {
    if (!process->program && path && *path)
        self->failed |= !(process->program = strdup(path));
}

tl_sampled_process *tl_sampler_discover(tl_sampler *self, uint32_t id) {
    tl_sampled_process *process = tl_sampler_add_process(self, id, 0);
    if (!process)
        return NULL;
    tl_os_process described;
    if (tl_os_process_describe(id, &described) == 0)
        process->parent_id = described.parent;
    char path[TL_OS_PATH_SIZE];
    tl_os_process_program(id, path);
    tl_sampler_set_program(self, process, path);
    return process;
}

static uint32_t add_to_file(tl_sampler *self, const tl_arrival *arrival) {
    uint32_t id = tl_arrival_add(self->writer, arrival);
    tl_writer_add_fact(self->writer, id, TL_FACT_SAMPLING, tl_buffer_text(&self->fact));
    return id;
}

/* The drain ends all tracks of its process, so ours names none. */
static void open_track(tl_sampler *self, tl_sampled_process *process) {
    process->track = tl_writer_reopen_track(self->writer, TL_PROCESS_THREADS, 0, TL_TRACK_THREAD);
    if (process->track)
        process->track->id = tl_thread_of_process(process->in_file);
}

static void close_track(tl_sampler *self, tl_sampled_process *process) {
    tl_usage_stop(&process->usage, self->writer);
    if (process->track)
        tl_writer_end_track(self->writer, process->track);
    process->track = NULL;
}

static void enter_as(tl_sampler *self, tl_sampled_process *process, const tl_arrival *arrival) {
    process->in_file = add_to_file(self, arrival);
    process->has_arguments = arrival->arguments.size;
    open_track(self, process);
    /* The main thread comes first in every list. */
    tl_sampled_thread *first = find(&process->threads, process->id);
    if (first)
        enter_thread(self, process, first);
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&process->threads, entry));)
        if (entry->pointer != first)
            enter_thread(self, process, entry->pointer);
    if (process->early_count && !first)
        first = tl_map_next(&process->threads, NULL)->pointer;
    for (size_t i = 0; first && i < process->early_count; i++) {
        const tl_early_record *early = &process->early[i];
        bool is_sample = early->kind == TL_RECORD_SAMPLE;
        tl_stack_frame frame = is_sample ? tl_sampler_kernel_frame(self) : (tl_stack_frame){0};
        tl_sampler_write(self, process,
                         (tl_record){early->kind, .time_ns = early->time_ns,
                                     .value = first->in_file, .extra = early->extra},
                         &frame, is_sample);
    }
    if (process->ended_ns)
        close_track(self, process);
}

bool tl_sampler_enter(tl_sampler *self, tl_sampled_process *process) {
    if (process->in_file || !tl_family_begin(self->family))
        return process->in_file;
    /* It may have gone on to another program since, whose arguments are not this one's. */
    char words[4 * TL_OS_PATH_SIZE], path[TL_OS_PATH_SIZE];
    size_t size = process->ended_ns ? 0 : tl_os_process_arguments(process->id, words, sizeof words);
    tl_os_process_program(process->id, path);
    if (!process->ended_ns)
        tl_sampler_set_program(self, process, path);
    const char *program = process->program ? process->program : "";
    enter_as(self, process,
             &(tl_arrival){process->id, process->parent_id, .program = tl_text_of(program),
                           .arguments = {words, strcmp(path, program) == 0 ? size : 0}});
    return true;
}

void tl_sampler_end_process(tl_sampler *self, tl_sampled_process *process, uint64_t time_ns) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&process->threads, entry));)
        close_thread(self, process, entry->pointer, time_ns);
    process->ended_ns = time_ns;
    if (!process->is_forked)
        (void)tl_sampler_enter(self, process);
    if (process->in_file && !process->track)
        open_track(self, process);
    if (process->in_file && !process->is_drained)
        tl_sampler_write(self, process, (tl_record){TL_RECORD_EXITED, .time_ns = time_ns}, NULL, 0);
    close_track(self, process);
    tl_sampler_drop_mappings(process);
}

static void free_process(tl_sampler *self, tl_sampled_process *process) {
    for (tl_sampled_process *older; process; process = older) {
        older = process->older;
        for (tl_map_entry *entry = NULL; (entry = tl_map_next(&process->threads, entry));)
            free(entry->pointer);
        tl_map_free(&process->threads);
        tl_map_remove(&self->drained, process->in_file);
        tl_usage_stop(&process->usage, NULL);
        tl_sampler_drop_mappings(process);
        free(process->program);
        free(process);
    }
}

/* ---- What the drains ask ---- */

static tl_sampled_process *process_at(tl_sampler *self, const tl_arrival *arrival) {
    /* Its own fork or exec came before that moment, and so has been reported. */
    uint64_t time_ns = tl_min(arrival->time_ns, tl_os_monotonic_ns());
    if (self->perf)
        (void)tl_sampler_read(self, time_ns);
    tl_sampled_process *newest = tl_sampler_find(self, arrival->id), *found = newest;
    while (found && found->born_ns > time_ns)
        found = found->older;
    if (found && !found->is_drained && (!found->ended_ns || found->ended_ns >= time_ns))
        return found;
    /* The report was lost, or it is not being sampled. */
    return self->perf && arrival->id && found == newest ? tl_sampler_discover(self, arrival->id)
                                                        : NULL;
}

static uint32_t take_process(tl_census *census, const tl_arrival *arrival) {
    tl_sampler *self = (tl_sampler *)census;
    tl_sampled_process *process = process_at(self, arrival);
    if (!process)
        return add_to_file(self, arrival);
    if (!process->in_file)
        enter_as(self, process, arrival);
    else if (!process->has_arguments)
        tl_arrival_add_arguments(self->writer, process->in_file, arrival->arguments);
    process->is_drained = true;
    process->is_contained = arrival->own_id != arrival->id;
    tl_usage_stop(&process->usage, self->writer);
    tl_sampled_thread *first = find(&process->threads, process->id);
    if (first)
        first->own_id = arrival->own_id;
    tl_map_entry *entry = tl_map_put(&self->drained, process->in_file);
    if (entry)
        entry->pointer = process;
    return process->in_file;
}

static tl_sampled_thread *find_by_own_id(const tl_sampled_process *process, uint32_t own_id) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&process->threads, entry));) {
        tl_sampled_thread *thread = entry->pointer;
        if (thread->own_id == own_id && !thread->is_drained)
            return thread;
    }
    return NULL;
}

/* A container's threads have other ids for the kernel's reports than for the drain. */
static tl_sampled_thread *find_contained(tl_sampler *self, tl_sampled_process *process,
                                         uint32_t own_id) {
    tl_buffer ids = tl_buffer_make(&tl_heap);
    if (!process->ended_ns && !find_by_own_id(process, own_id))
        tl_os_threads_list(process->id, &ids);
    for (size_t i = 0; i < TL_LENGTH(uint32_t, &ids); i++) {
        uint32_t id = TL_ITEMS(uint32_t, &ids)[i];
        tl_sampled_thread *thread = find(&process->threads, id);
        tl_os_thread now;
        if (!thread)
            (void)add_thread(self, process, id, NULL);
        else if (!thread->own_id && tl_os_thread_describe(process->id, id, &now))
            thread->own_id = now.own_id;
    }
    tl_buffer_free(&ids);
    return find_by_own_id(process, own_id);
}

static tl_sampled_thread *thread_at(tl_sampler *self, tl_sampled_process *process, uint32_t own_id,
                                    uint64_t time_ns) {
    if (process->is_contained)
        return find_contained(self, process, own_id);
    tl_sampled_thread *thread = find(&process->threads, own_id);
    if (thread && (thread->state != TL_STATE_ENDED || thread->state_ns >= time_ns))
        return thread;
    return process->ended_ns ? NULL : add_thread(self, process, own_id, "");
}

static tl_track *take_thread(tl_census *census, uint32_t in_file, uint32_t own_id,
                             uint64_t time_ns) {
    tl_sampler *self = (tl_sampler *)census;
    tl_sampled_process *process = find(&self->drained, in_file);
    tl_sampled_thread *thread = process ? thread_at(self, process, own_id, time_ns) : NULL;
    if (!thread || thread->is_drained || !thread->in_file)
        return tl_writer_add_track(self->writer, in_file, own_id);
    thread->is_drained = true;
    tl_track *track =
        tl_writer_reopen_track(self->writer, thread->in_file, in_file, TL_TRACK_THREAD);
    if (track)
        track->thread_id = own_id;
    return track;
}

static bool has_ended(tl_census *census, uint32_t in_file) {
    const tl_sampled_process *process = find(&((tl_sampler *)census)->drained, in_file);
    return process && process->ended_ns;
}

/* ---- Upkeep ---- */

/* The end of a thread that only a drain has met is never reported, and any other's may be lost. */
static void sweep_threads(tl_sampler *self, tl_sampled_process *process, tl_buffer *ids) {
    bool was_blind = self->blind_until_ns > self->swept_ns;
    ids->size = 0;
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&process->threads, entry));) {
        tl_sampled_thread *thread = entry->pointer;
        if (thread->state == TL_STATE_ENDED) {
            if (++thread->sweeps >= LAST_SWEEP)
                tl_buffer_add(ids, &thread->id, sizeof thread->id);
        } else if (thread->is_missing) { /* its last reports have had their time to come */
            close_thread(self, process, thread, self->now_ns);
        } else if (was_blind || !thread->is_followed) {
            thread->is_missing = tl_os_process_lacks_thread(process->id, thread->id);
        }
    }
    for (size_t i = 0; process->in_file && i < TL_LENGTH(uint32_t, ids); i++) {
        free(find(&process->threads, TL_ITEMS(uint32_t, ids)[i]));
        tl_map_remove(&process->threads, TL_ITEMS(uint32_t, ids)[i]);
    }
    tl_os_process described;
    if (!process->followed && tl_os_process_describe(process->id, &described) < 0)
        tl_sampler_end_process(self, process, self->now_ns);
}

static void sweep(tl_sampler *self) {
    tl_buffer gone = tl_buffer_make(&tl_heap), ids = gone;
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self->processes, entry));) {
        tl_sampled_process *newest = entry->pointer, **link = &newest;
        if (!newest->ended_ns)
            sweep_threads(self, newest, &ids);
        while (*link && (!(*link)->ended_ns || ++(*link)->sweeps < LAST_SWEEP))
            link = &(*link)->older;
        if (link == &newest) {
            tl_buffer_add(&gone, &newest->id, sizeof newest->id);
        } else {
            free_process(self, *link);
            *link = NULL;
        }
    }
    for (size_t i = 0; i < TL_LENGTH(uint32_t, &gone); i++) {
        free_process(self, tl_sampler_find(self, TL_ITEMS(uint32_t, &gone)[i]));
        tl_map_remove(&self->processes, TL_ITEMS(uint32_t, &gone)[i]);
    }
    tl_buffer_free(&gone);
    tl_buffer_free(&ids);
    tl_sampler_prune_modules(self, false);
    self->swept_ns = self->now_ns;
}

static void plot_usage(tl_sampler *self, tl_sampled_process *process) {
    enum { SHARE = 8 }; /* of the descriptors */
    if (!process->has_usage && self->now_ns >= process->born_ns + USAGE_AFTER_NS) {
        process->has_usage = true;
        if (self->processes.count <= tl_os_descriptor_limit() / SHARE)
            tl_usage_start(&process->usage, process->id);
    }
    tl_usage_poll(&process->usage, self->writer, process->track, self->now_ns);
}

void tl_sampler_tend(tl_sampler *self) {
    if (self->now_ns < self->tended_ns + TEND_NS)
        return;
    self->tended_ns = self->now_ns;
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self->processes, entry));) {
        tl_sampled_process *process = entry->pointer;
        if (!process->ended_ns && self->now_ns >= process->born_ns + TL_SAMPLER_PROBATION_NS &&
            tl_sampler_enter(self, process) && process->track && !process->is_drained)
            plot_usage(self, process);
    }
    self->census.settled_ns = self->now_ns - TL_SAMPLER_PROBATION_NS;
    if (self->now_ns >= self->swept_ns + SWEEP_NS)
        sweep(self);
}

void tl_sampler_start_census(tl_sampler *self) {
    self->census = (tl_census){take_process, take_thread, has_ended, UINT64_MAX};
    self->processes = self->drained = tl_map_make(&tl_heap);
}

/* The tracks are the writer's to free. */
void tl_sampler_free_census(tl_sampler *self) {
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&self->processes, entry));)
        free_process(self, entry->pointer);
    tl_map_free(&self->processes);
    tl_map_free(&self->drained);
}
