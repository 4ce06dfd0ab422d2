/* An input's processes and threads, and what they are in the copy. */
#include "convert/copy.h"

#include <stdlib.h>

static int compare_keys(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void sort_facts(tl_source *source) {
    const tl_fact *facts = TL_ITEMS(tl_fact, &source->trace->facts);
    size_t count = TL_LENGTH(tl_fact, &source->trace->facts);
    uint64_t *keys = count ? malloc(count * sizeof *keys) : NULL;
    for (size_t i = 0; keys && i < count; i++)
        keys[i] = (uint64_t)facts[i].process << 32 | i;
    if (keys)
        qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; keys && i < count; i++)
        tl_buffer_add(&source->facts, &facts[(uint32_t)keys[i]], sizeof *facts);
    (void)tl_copy_require(source->copy, source->facts.size == source->trace->facts.size);
    free(keys);
}

const tl_fact *tl_source_facts(tl_source *source, uint32_t process, size_t *count) {
    static const tl_fact none;
    if (!source->facts.size)
        sort_facts(source);
    const tl_fact *facts = source->facts.size ? TL_ITEMS(tl_fact, &source->facts) : &none;
    size_t total = TL_LENGTH(tl_fact, &source->facts), first = 0;
    for (size_t high = total; first < high;) {
        size_t middle = (first + high) / 2;
        if (facts[middle].process < process)
            first = middle + 1;
        else
            high = middle;
    }
    for (*count = 0; first + *count < total && facts[first + *count].process == process;)
        ++*count;
    return facts + first;
}

uint32_t tl_source_process(tl_source *source, uint32_t process) {
    /* Finding moves no entries, so callers may walk the map meanwhile. */
    tl_map_entry *entry = tl_map_find(&source->processes, process);
    if (entry || !process)
        return entry ? (uint32_t)entry->number : 0;
    entry = tl_map_put(&source->processes, process);
    if (!tl_copy_require(source->copy, entry))
        return 0;
    /* Its entry may have been in a damaged block. */
    const tl_member *member = tl_roster_find(&source->trace->processes, process);
    uint32_t copied =
        tl_writer_add_process(&source->copy->writer, member ? member->system_id : 0,
                              member ? tl_trace_name(source->trace, member) : tl_text_of(""));
    entry->number = copied;
    source->hooks.describe(source->hooks.context, source, process, copied);
    return copied;
}

tl_copy_thread *tl_source_thread(tl_source *source, uint32_t id) {
    if (source->thread && source->thread->input_id == id)
        return source->thread;
    tl_map_entry *entry = tl_map_put(&source->threads, id);
    if (entry && entry->pointer)
        return entry->pointer;
    tl_copy_thread *thread = entry ? tl_pool_take(&source->copy->threads, sizeof *thread) : NULL;
    if (!tl_copy_require(source->copy, thread))
        return NULL;
    const tl_source_hooks *hooks = &source->hooks;
    thread->input_id = id;
    thread->is_loose = tl_process_of_no_thread(id) || tl_trace_is_loose(source->trace, id);
    thread->is_left_out = hooks->keeps_thread && !hooks->keeps_thread(hooks->context, id);
    return entry->pointer = thread;
}

static void define_thread(tl_source *source, tl_copy_thread *thread) {
    const tl_trace *trace = source->trace;
    tl_writer *writer = &source->copy->writer;
    const tl_member *found = tl_roster_find(&trace->threads, thread->input_id);
    tl_member member = found ? *found : (tl_member){0};
    thread->process = tl_source_process(source, member.process);
    thread->kind = member.kind;
    tl_text name = tl_trace_name(trace, &member);
    tl_track *track =
        member.kind == TL_TRACK_THREAD
            ? tl_writer_add_track(writer, thread->process, member.system_id)
            : tl_writer_add_named_track(writer, thread->process, (tl_track_kind)member.kind, name);
    if (!track)
        return;
    if (member.kind == TL_TRACK_THREAD && name.size)
        tl_writer_name_track(writer, track, name);
    if (member.group)
        tl_writer_group_track(writer, track, tl_intern_get(&trace->names, member.group));
    thread->id = track->id;
    tl_writer_end_track(writer, track);
}

bool tl_source_define(tl_source *source, tl_copy_thread *thread) {
    uint32_t process = thread->is_defined ? 0 : tl_process_of_no_thread(thread->input_id);
    if (process) {
        thread->process = tl_source_process(source, process);
        thread->id = tl_thread_of_process(thread->process);
    } else if (!thread->is_defined) {
        define_thread(source, thread);
    }
    thread->is_defined = true;
    return !tl_copy_failed(source->copy);
}

void tl_source_define_all(tl_source *source) {
    const tl_trace *trace = source->trace;
    for (size_t i = 0; i < tl_roster_count(&trace->processes); i++)
        (void)tl_source_process(source, tl_roster_at(&trace->processes, i)->id);
    for (size_t i = 0; i < tl_roster_count(&trace->threads); i++) {
        tl_copy_thread *thread = tl_source_thread(source, tl_roster_at(&trace->threads, i)->id);
        if (!thread || !tl_source_define(source, thread))
            return;
    }
}

bool tl_source_select(tl_source *source, tl_copy_thread *thread) {
    tl_writer *writer = &source->copy->writer;
    /* Defining a process may itself write to its no-thread. */
    if (!thread->track && tl_source_define(source, thread) && !thread->track) {
        thread->track = tl_writer_reopen_track(writer, thread->id, thread->process,
                                               (tl_track_kind)thread->kind);
        if (thread->track) {
            thread->next = source->tracked;
            source->tracked = thread;
            source->copy->tracks++;
        }
    }
    return thread->track && tl_writer_select(writer, thread->track);
}

void tl_source_retire(tl_source *source) {
    for (tl_copy_thread **link = &source->tracked, *thread; (thread = *link);) {
        if (thread->track->depth) {
            link = &thread->next;
            continue;
        }
        tl_writer_end_track(&source->copy->writer, thread->track);
        thread->track = NULL;
        *link = thread->next;
        source->copy->tracks--;
    }
}
