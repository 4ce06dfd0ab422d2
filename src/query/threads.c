#include "query/threads.h"

#include <inttypes.h>
#include <stdio.h>

static bool fits(const tl_trace *trace, const tl_member *thread, const char *pattern) {
    char id[16];
    (void)snprintf(id, sizeof id, "%" PRIu32, thread->system_id);
    return (thread->kind == TL_TRACK_THREAD && strcmp(id, pattern) == 0) ||
           tl_text_matches(tl_trace_name(trace, thread), pattern) ||
           (thread->group && tl_text_matches(tl_intern_get(&trace->names, thread->group), pattern));
}

bool tl_threads_choose(tl_map *chosen, const tl_trace *trace, tl_patterns patterns,
                       tl_error *error) {
    for (size_t i = 0; i < patterns.count; i++) {
        bool found = false;
        for (size_t place = 0; place < tl_roster_count(&trace->threads); place++) {
            const tl_member *thread = tl_roster_at(&trace->threads, place);
            if (!fits(trace, thread, patterns.items[i]))
                continue;
            if (!tl_map_put(chosen, thread->id))
                return tl_error_set(error, "out of memory");
            found = true;
        }
        if (!found)
            return tl_error_set(
                error, "no thread has the name, group or id '%s'; tickline info lists them",
                patterns.items[i]);
    }
    return true;
}

bool tl_processes_choose(tl_map *chosen, const tl_trace *trace, uint64_t pid, tl_error *error) {
    bool found = false;
    for (size_t place = 0; place < tl_roster_count(&trace->processes); place++) {
        const tl_member *process = tl_roster_at(&trace->processes, place);
        if (process->system_id == pid && !tl_map_put(chosen, process->id))
            return tl_error_set(error, "out of memory");
        found |= process->system_id == pid;
    }
    return found ||
           tl_error_set(error, "no process has the pid %" PRIu64 "; tickline info lists them", pid);
}
