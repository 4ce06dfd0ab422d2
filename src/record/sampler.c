/* The kernel's reports, in order of time, to records. */
#include "record/sampler_internal.h"

/* A report has its time a moment before it is in its ring. One that is later than this is still
 * written, a little out of order. */
#define SLACK_NS TL_MILLISECOND

/* A thread's last reports come twice if it is followed twice. Any from later than this are of a new
 * thread with its id, whose birth was lost. */
#define ECHO_NS (100 * TL_MILLISECOND)

/* ---- Records ---- */

void tl_sampler_write(tl_sampler *self, const tl_sampled_process *process, tl_record record,
                      const tl_stack_frame *frames, size_t count) {
    tl_writer *writer = self->writer;
    if (!process->track || !tl_writer_select(writer, process->track))
        return;
    tl_writer_rewind(writer, record.time_ns);
    record.stack = count ? tl_writer_stack(writer, frames, count) : 0;
    tl_writer_record(writer, &record);
    self->sampling->samples += record.kind == TL_RECORD_SAMPLE;
    self->sampling->switches += record.kind == TL_RECORD_SWITCH;
}

static bool holds_back(tl_sampled_process *process, tl_early_record record) {
    bool holds = !process->in_file && process->born_ns && process->threads.count == 1 &&
                 process->early_count < TL_COUNT(process->early);
    if (holds)
        process->early[process->early_count++] = record;
    return holds;
}

void tl_sampler_set_state(tl_sampler *self, tl_sampled_process *process, tl_sampled_thread *thread,
                          tl_thread_state state, uint32_t cpu, uint64_t time_ns) {
    if (state == thread->state && (state == TL_STATE_UNKNOWN || cpu == thread->cpu))
        return;
    thread->state = state;
    thread->cpu = cpu;
    thread->state_ns = time_ns = tl_max(time_ns, tl_max(thread->state_ns, self->start_ns));
    uint64_t extra = tl_switch_extra(state, cpu);
    if (!holds_back(process, (tl_early_record){TL_RECORD_SWITCH, time_ns, extra}) &&
        tl_sampler_enter(self, process))
        tl_sampler_write(self, process,
                         (tl_record){TL_RECORD_SWITCH, .time_ns = time_ns, .value = thread->in_file,
                                     .extra = extra},
                         NULL, 0);
}

static void take_sample(tl_sampler *self, tl_sampled_process *process, tl_sampled_thread *thread,
                        const tl_os_perf_event *event) {
    if (thread->state == TL_STATE_UNKNOWN)
        tl_sampler_set_state(self, process, thread, TL_STATE_RUNNING, event->cpu, event->time_ns);
    uint64_t extra = tl_sample_extra(event->sample.counter, event->sample.period);
    /* In the middle of an exec, not even the program is known. */
    if ((!process->program && event->sample.is_in_kernel &&
         holds_back(process, (tl_early_record){TL_RECORD_SAMPLE, event->time_ns, extra})) ||
        !tl_sampler_enter(self, process))
        return;
    tl_stack_frame frames[TL_STACK_LIMIT];
    size_t count = tl_sampler_frames(self, process, event, frames);
    self->sampling->shallow += count <= 1U + event->sample.is_in_kernel;
    tl_sampler_write(self, process,
                     (tl_record){TL_RECORD_SAMPLE, .time_ns = event->time_ns,
                                 .value = thread->in_file, .extra = extra},
                     frames, count);
}

/* ---- Losses ---- */

/* A thread that is running on a CPU other than `cpu` cannot have come to it unnoticed. */
static void forget_states(tl_sampler *self, uint32_t cpu, uint64_t time_ns) {
    for (tl_map_entry *one = NULL; (one = tl_map_next(&self->processes, one));) {
        tl_sampled_process *process = one->pointer;
        for (tl_map_entry *entry = NULL; (entry = tl_map_next(&process->threads, entry));) {
            tl_sampled_thread *thread = entry->pointer;
            if (thread->is_followed &&
                (thread->state != TL_STATE_RUNNING || thread->cpu == cpu || cpu == UINT32_MAX))
                tl_sampler_set_state(self, process, thread, TL_STATE_UNKNOWN, thread->cpu, time_ns);
        }
    }
}

/* A CPU's ring is shared, so whose reports were lost is not known. The loss goes to the process
 * that ran there next, or else to the first. */
static void take_loss(tl_sampler *self, const tl_os_perf_event *event) {
    tl_sampled_process *process = tl_sampler_find(self, event->process_id);
    if (!process || process->ended_ns)
        process = tl_sampler_find(self, self->root);
    if (process && !process->ended_ns)
        (void)tl_sampler_enter(self, process);
    if (!self->family->has_begun)
        return;
    uint64_t since_ns = tl_min(tl_max(event->loss.since_ns, self->start_ns), event->time_ns);
    tl_track *own = self->writer->no_thread;
    uint64_t own_ns = own->last_ns;
    self->sampling->lost += event->loss.count;
    tl_sampler_write(
        self, process && process->track ? process : &(tl_sampled_process){.track = own},
        (tl_record){TL_RECORD_LOSS, .time_ns = since_ns, .duration_ns = event->time_ns - since_ns,
                    .value = event->loss.count, .extra = TL_LOSS_SAMPLES},
        NULL, 0);
    if (self->writer->track == own) /* which a drain may be using */
        tl_writer_rewind(self->writer, own_ns);
}

/* ---- Births and deaths ---- */

static void take_birth(tl_sampler *self, tl_sampled_process *parent, const tl_sampled_thread *maker,
                       const tl_os_perf_event *event) {
    uint32_t id = event->born.process_id;
    tl_sampled_process *child = tl_sampler_find(self, id);
    if (id != parent->id) {
        bool is_known =
            child && !child->ended_ns &&
            (event->time_ns < self->start_ns || child->born_ns + ECHO_NS > event->time_ns);
        if (is_known || self->terms.leaves_children_out ||
            !(child = tl_sampler_add_process(self, id, event->time_ns)))
            return;
        child->is_forked = true;
        child->parent_id = parent->id;
        tl_sampler_set_program(self, child, parent->program);
        tl_sampler_copy_mappings(self, child, parent);
    }
    (void)tl_sampler_follow(self, child, event->born.thread_id, maker->name);
}

static void take_exec(tl_sampler *self, const tl_os_perf_event *event) {
    const tl_sampled_process *before = tl_sampler_find(self, event->process_id);
    const tl_map_entry *entry = before ? tl_map_find(&before->threads, event->thread_id) : NULL;
    uint32_t source = entry ? ((tl_sampled_thread *)entry->pointer)->source : 0;
    if (before ? event->time_ns < self->start_ns || event->source < source ||
                     (!before->program && !before->ended_ns && event->source > source)
               : self->terms.leaves_children_out)
        return;
    uint32_t parent_id = before                            ? before->parent_id
                         : event->process_id == self->root ? self->root_parent
                                                           : 0;
    tl_sampled_process *process = tl_sampler_add_process(self, event->process_id, event->time_ns);
    tl_sampled_thread *thread =
        process ? tl_sampler_follow(self, process, event->thread_id, event->name) : NULL;
    if (!thread)
        return;
    process->parent_id = parent_id;
    thread->source = event->source;
    tl_sampler_set_state(self, process, thread, TL_STATE_RUNNING, event->cpu, event->time_ns);
}

/* ---- Any report ---- */

/* Null if the report is to be passed over. */
static tl_sampled_thread *thread_of(tl_sampler *self, const tl_os_perf_event *event,
                                    tl_sampled_process **owner) {
    tl_sampled_process *process = *owner = tl_sampler_find(self, event->process_id);
    const tl_map_entry *entry = process ? tl_map_find(&process->threads, event->thread_id) : NULL;
    tl_sampled_thread *thread = entry ? entry->pointer : NULL;
    if (thread && thread->is_followed)
        return thread;
    /* Ids are 0 or -1 for what is outside our namespace, or at its very end. */
    if ((int32_t)event->process_id <= 0 || (int32_t)event->thread_id <= 0 ||
        (self->terms.leaves_children_out && event->process_id != self->root) ||
        (thread && thread->state == TL_STATE_ENDED && event->time_ns < thread->state_ns + ECHO_NS))
        return NULL;
    if (!process || process->ended_ns)
        process = *owner = tl_sampler_discover(self, event->process_id);
    if (process && !process->mappings_ns)
        tl_sampler_read_mappings(self, process, event->thread_id);
    return process ? tl_sampler_follow(self, process, event->thread_id, NULL) : NULL;
}

static void take_of_thread(tl_sampler *self, const tl_os_perf_event *event) {
    tl_sampled_process *process;
    tl_sampled_thread *thread = thread_of(self, event, &process);
    if (!thread)
        return;
    if (event->kind == TL_OS_PERF_NAME) { /* its source is that of the thread that did the naming */
        tl_sampler_name_thread(self, process, thread, event->name);
        return;
    }
    if (event->source < thread->source)
        return;
    thread->source = event->source;
    bool is_in_trace = event->time_ns >= self->start_ns;
    if (event->kind == TL_OS_PERF_SAMPLE && is_in_trace) {
        take_sample(self, process, thread, event);
    } else if (event->kind == TL_OS_PERF_SWITCH && is_in_trace) {
        /* One that leaves a CPU may come to the blind one at any moment. */
        bool is_unsure = event->state != TL_STATE_RUNNING && event->time_ns < self->blind_until_ns;
        tl_sampler_set_state(self, process, thread, is_unsure ? TL_STATE_UNKNOWN : event->state,
                             event->cpu, event->time_ns);
    } else if (event->kind == TL_OS_PERF_MAPPING) {
        /* An exec maps the program before its loader. */
        if (process->born_ns && event->mapping.path[0] == '/')
            tl_sampler_set_program(self, process, event->mapping.path);
        if (self->terms.counters)
            tl_sampler_map(self, process, &event->mapping, event->time_ns);
    } else if (event->kind == TL_OS_PERF_BIRTH) {
        take_birth(self, process, thread, event);
    } else if (event->kind == TL_OS_PERF_DEATH) {
        tl_sampler_end_thread(self, process, thread, event->time_ns);
    }
}

static void take(void *context, const tl_os_perf_event *event) {
    tl_sampler *self = context;
    self->now_ns = tl_max(self->now_ns, event->time_ns);
    if (event->kind == TL_OS_PERF_EXEC) {
        self->awaits_exec = false;
        take_exec(self, event);
    } else if (event->kind == TL_OS_PERF_LOSS) {
        take_loss(self, event);
    } else if (event->kind == TL_OS_PERF_BLIND) {
        self->blind_until_ns = tl_max(self->blind_until_ns, event->until_ns);
        forget_states(self, event->cpu, event->time_ns);
    } else if (!self->awaits_exec) {
        take_of_thread(self, event);
    }
}

/* ---- Polling ---- */

/* Threads that were asleep at the attach may stay so, and never be reported. */
static void write_start(tl_sampler *self) {
    self->has_read_start = true;
    tl_sampled_process *root = tl_sampler_find(self, self->root);
    if (root)
        (void)tl_sampler_enter(self, root);
    for (tl_map_entry *one = NULL; (one = tl_map_next(&self->processes, one));) {
        tl_sampled_process *process = one->pointer;
        for (tl_map_entry *entry = NULL; (entry = tl_map_next(&process->threads, entry));) {
            tl_sampled_thread *thread = entry->pointer;
            tl_thread_state found = thread->state;
            thread->state = TL_STATE_UNKNOWN;
            tl_sampler_set_state(self, process, thread, found, thread->cpu, self->start_ns);
        }
    }
}

uint64_t tl_sampler_read(tl_sampler *self, uint64_t until_ns) {
    if (!self->has_read_start)
        write_start(self);
    uint64_t wait_ns = tl_os_perf_read(self->perf, until_ns, take, self);
    self->now_ns = tl_max(self->now_ns, until_ns);
    return wait_ns;
}

static void stop(tl_sampler *self) {
    tl_os_perf_close(self->perf);
    self->perf = NULL;
    self->census.settled_ns = UINT64_MAX;
}

uint64_t tl_sampler_poll(tl_sampler *sampler) {
    if (!sampler || !sampler->perf)
        return UINT64_MAX;
    uint64_t wait_ns = tl_sampler_read(sampler, tl_os_monotonic_ns() - SLACK_NS);
    tl_sampler_tend(sampler);
    if (sampler->failed && tl_family_begin(sampler->family))
        tl_sink_out_of_memory(&sampler->writer->sink);
    if (sampler->family->has_failed) /* so that the program runs on at full speed */
        stop(sampler);
    return wait_ns;
}

uint32_t tl_sampler_finish(tl_sampler *sampler) {
    if (!sampler || !sampler->perf)
        return 0;
    uint64_t end_ns = tl_os_monotonic_ns();
    (void)tl_sampler_read(sampler, end_ns - SLACK_NS);
    tl_os_perf_finish(sampler->perf, take, sampler);
    stop(sampler);
    end_ns = tl_max(end_ns, sampler->now_ns);
    forget_states(sampler, UINT32_MAX, end_ns);
    uint32_t running = 0;
    for (tl_map_entry *entry = NULL; (entry = tl_map_next(&sampler->processes, entry));) {
        tl_sampled_process *process = entry->pointer;
        tl_os_process now;
        if (process->ended_ns || !tl_sampler_enter(sampler, process) || process->is_drained ||
            tl_os_process_describe(process->id, &now) < 0)
            continue;
        running++;
        tl_sampler_write(sampler, process, (tl_record){TL_RECORD_STOPPED, .time_ns = end_ns}, NULL,
                         0);
    }
    return running;
}
