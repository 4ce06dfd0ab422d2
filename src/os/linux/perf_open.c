/* Asking the kernel for events and rings, and for less where it will not give all. */
#include "os/linux/perf.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

enum { FORMAT_LOST = 1 << 4 }; /* PERF_FORMAT_LOST, which older headers lack */

/* Descriptors left for the rest of the recorder, however many threads there are to follow. */
enum { SPARE_DESCRIPTORS = 48 };

enum { RING_SIZE = 1 << 20, COPYING_RING_SIZE = 8 << 20, ALL_RINGS_SIZE = 64 << 20 };

#define BIT(counter) (1U << (counter))

static int open_event(struct perf_event_attr attributes, uint32_t thread_id, uint32_t cpu) {
    int descriptor = tl_linux_result(syscall(SYS_perf_event_open, &attributes, (pid_t)thread_id,
                                             (int)cpu, -1, PERF_FLAG_FD_CLOEXEC));
    return descriptor > STDERR_FILENO ? descriptor : tl_linux_move_up(descriptor);
}

static struct perf_event_attr idle_attributes(void) {
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC};
}

/* The event of TL_COUNTER_TIME is always there, and brings all reports but the others' samples.
 * perf_read.c knows the layout that these ask for. */
static struct perf_event_attr attributes_of(const tl_os_perf *self, tl_counter counter) {
    static const uint8_t configs[TL_COUNTER_COUNT] = {
        [TL_COUNTER_TIME] = PERF_COUNT_SW_CPU_CLOCK,
        [TL_COUNTER_CYCLES] = PERF_COUNT_HW_CPU_CYCLES,
        [TL_COUNTER_INSTRUCTIONS] = PERF_COUNT_HW_INSTRUCTIONS,
        [TL_COUNTER_CACHE_REFERENCES] = PERF_COUNT_HW_CACHE_REFERENCES,
        [TL_COUNTER_CACHE_MISSES] = PERF_COUNT_HW_CACHE_MISSES,
        [TL_COUNTER_BRANCHES] = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
        [TL_COUNTER_BRANCH_MISSES] = PERF_COUNT_HW_BRANCH_MISSES,
        [TL_COUNTER_PAGE_FAULTS] = PERF_COUNT_SW_PAGE_FAULTS};
    const tl_os_perf_terms *terms = &self->terms;
    struct perf_event_attr made = idle_attributes();
    made.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    made.read_format = self->counts_losses ? FORMAT_LOST : 0;
    made.inherit = made.sample_id_all = 1;
    made.inherit_thread = self->inherits_threads_only;
    if (counter == TL_COUNTER_TIME) {
        made.task = made.comm = made.comm_exec = made.context_switch = 1;
        made.mmap = made.mmap2 = 1;
    }
    if (!(terms->counters & BIT(counter)))
        return made;

    if (counter != TL_COUNTER_TIME && counter != TL_COUNTER_PAGE_FAULTS)
        made.type = PERF_TYPE_HARDWARE;
    made.config = configs[counter];
    made.freq = counter != TL_COUNTER_TIME;
    made.sample_period = made.freq ? terms->rate_hz : TL_SECOND / terms->rate_hz;
    made.exclude_kernel = !terms->sees_kernel;
    made.sample_type |= PERF_SAMPLE_PERIOD;
    if (terms->stack_size) {
        made.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        made.sample_regs_user = TL_PERF_REGISTER_MASK;
        made.sample_stack_user = terms->stack_size;
    } else {
        made.sample_type |= PERF_SAMPLE_CALLCHAIN;
        made.exclude_callchain_kernel = 1;
    }
    return made;
}

/* ---- What this machine has ---- */

/* The list is such as "0-3,8". */
static bool list_cpus(tl_os_perf *self) {
    char list[4096];
    tl_linux_read_text("/sys/devices/system/cpu/online", list, sizeof list);
    if (!list[0])
        (void)snprintf(list, sizeof list, "0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
    tl_buffer rings = tl_buffer_make(&tl_heap);
    for (char *at = list; *at >= '0' && *at <= '9'; at += *at == ',') {
        uint32_t cpu = (uint32_t)strtoul(at, &at, 10);
        for (uint32_t last = *at == '-' ? (uint32_t)strtoul(at + 1, &at, 10) : cpu; cpu <= last;)
            tl_buffer_add(&rings, &(tl_perf_ring){.cpu = cpu++, .descriptor = -1},
                          sizeof(tl_perf_ring));
    }
    self->rings = TL_ITEMS(tl_perf_ring, &rings);
    self->ring_count = TL_LENGTH(tl_perf_ring, &rings);
    self->heap = calloc(self->ring_count + 1, sizeof(void *));
    return self->ring_count && self->heap && !rings.failed;
}

static uint64_t read_clock_offset(void) {
    char text[128];
    tl_linux_read_text("/proc/self/timens_offsets", text, sizeof text);
    char *at = text + strcspn(text, " "); /* the first line is the monotonic clock's */
    uint64_t seconds = (uint64_t)strtoll(at, &at, 10);
    return seconds * TL_SECOND + strtoull(at, NULL, 10);
}

static int try_on_self(struct perf_event_attr attributes, uint32_t cpu) {
    int descriptor = open_event(attributes, 0, cpu);
    tl_os_close(descriptor);
    return descriptor < 0 ? descriptor : 0;
}

static int settle_terms(tl_os_perf *self) {
    tl_os_perf_terms *terms = &self->terms;
    uint32_t cpu = self->rings[0].cpu;
    struct perf_event_attr idle = idle_attributes(), lossy = idle, narrow = idle, kernel = idle;
    lossy.read_format = FORMAT_LOST;
    narrow.inherit = narrow.inherit_thread = 1;
    kernel.exclude_kernel = 0;
    self->counts_losses = try_on_self(lossy, cpu) == 0;
    self->inherits_threads_only = terms->leaves_children_out && try_on_self(narrow, cpu) == 0;
    terms->sees_kernel = try_on_self(kernel, cpu) == 0;
    long most_hz = tl_perf_setting("perf_event_max_sample_rate", TL_OS_PERF_MOST_HZ);
    terms->rate_hz = (uint32_t)tl_max(1, tl_min(terms->rate_hz, (uint64_t)most_hz));
    if (!TL_PERF_REGISTER_MASK)
        terms->stack_size = 0;

    /* CPUs of two kinds have two sets of counters, of which the kernel gives us one. */
    uint32_t anywhere = BIT(TL_COUNTER_TIME), everywhere = UINT32_MAX;
    for (tl_perf_ring *ring = self->rings; ring < self->rings + self->ring_count; ring++) {
        ring->counters = BIT(TL_COUNTER_TIME);
        for (tl_counter counter = TL_COUNTER_TIME + 1; counter < TL_COUNTER_COUNT; counter++)
            if (terms->counters & BIT(counter) &&
                try_on_self(attributes_of(self, counter), ring->cpu) == 0)
                ring->counters |= BIT(counter);
        anywhere |= ring->counters;
        everywhere &= ring->counters;
    }
    if (terms->counters && !(terms->counters &= anywhere))
        terms->counters = BIT(TL_COUNTER_TIME);
    terms->partial_counters = terms->counters & ~everywhere;
    return try_on_self(attributes_of(self, TL_COUNTER_TIME), cpu);
}

/* ---- Rings ---- */

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void unmap_rings(tl_os_perf *self) {
    for (tl_perf_ring *ring = self->rings; ring < self->rings + self->ring_count; ring++) {
        if (ring->page)
            (void)munmap(ring->page, page_size() + self->ring_size);
        ring->page = NULL;
    }
}

static int map_rings(tl_os_perf *self) {
    for (tl_perf_ring *ring = self->rings; ring < self->rings + self->ring_count; ring++) {
        void *memory = mmap(NULL, page_size() + self->ring_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                            ring->descriptor, 0);
        if (memory == MAP_FAILED) {
            int error = -errno;
            unmap_rings(self);
            return error;
        }
        ring->page = memory;
        ring->data = (const uint8_t *)memory + page_size();
    }
    return 0;
}

/* Rings are locked memory. A user's allowance is shared with their other profilers, so the only way
 * to learn what is left is to ask. */
static int make_rings(tl_os_perf *self) {
    size_t least = tl_max(page_size(), tl_max(16 << 10, 2 * (size_t)self->terms.stack_size));
    self->ring_size = self->terms.stack_size ? COPYING_RING_SIZE : RING_SIZE;
    while (self->ring_size > RING_SIZE / 2 && self->ring_size * self->ring_count > ALL_RINGS_SIZE)
        self->ring_size /= 2;
    int result;
    while ((result = map_rings(self)) < 0 && self->ring_size / 2 >= least)
        self->ring_size /= 2;
    return result;
}

static bool prepare(tl_os_perf *self, tl_error *why) {
    int result = list_cpus(self) ? 0 : -ENOMEM;
    for (size_t i = 0; result >= 0 && i < self->ring_count; i++)
        result = self->rings[i].descriptor = open_event(idle_attributes(), 0, self->rings[i].cpu);
    if (result >= 0)
        result = settle_terms(self);
    if (result < 0)
        tl_perf_explain(result, why);
    else if ((result = make_rings(self)) < 0)
        tl_perf_explain_ring(result, why);
    return result >= 0;
}

tl_os_perf *tl_os_perf_open(tl_os_perf_terms *terms, tl_error *why) {
    if (tl_perf_is_fatal(why))
        return NULL;
    tl_os_perf *self = calloc(1, sizeof *self);
    if (!self) {
        tl_perf_explain(-ENOMEM, why);
        return NULL;
    }
    self->terms = *terms;
    self->events = tl_buffer_make(&tl_heap);
    self->sources = tl_map_make(&tl_heap);
    self->clock_offset_ns = read_clock_offset();
    if (!prepare(self, why)) {
        tl_os_perf_close(self);
        return NULL;
    }
    *terms = self->terms;
    self->read_ns = tl_os_monotonic_ns();
    return self;
}

static void close_events_from(tl_os_perf *self, size_t first) {
    for (size_t i = first; i < TL_LENGTH(int, &self->events); i++)
        tl_os_close(TL_ITEMS(int, &self->events)[i]);
    self->events.size = first * sizeof(int);
}

void tl_os_perf_close(tl_os_perf *perf) {
    if (!perf)
        return;
    close_events_from(perf, 0);
    unmap_rings(perf);
    for (size_t i = 0; i < perf->ring_count; i++)
        tl_os_close(perf->rings[i].descriptor);
    tl_buffer_free(&perf->events);
    tl_map_free(&perf->sources);
    free(perf->rings);
    free((void *)perf->heap);
    free(perf);
}

/* ---- Threads ---- */

static int add_event(tl_os_perf *self, const tl_perf_ring *ring, tl_counter counter,
                     uint32_t thread_id, bool from_exec) {
    struct perf_event_attr attributes = attributes_of(self, counter);
    attributes.disabled = attributes.enable_on_exec = from_exec;
    if (!tl_buffer_reserve(&self->events, sizeof(int)))
        return -ENOMEM;
    int descriptor = open_event(attributes, thread_id, ring->cpu);
    if (descriptor < 0)
        return descriptor;
    tl_buffer_add(&self->events, &descriptor, sizeof descriptor);
    uint64_t id;
    if (ioctl(descriptor, PERF_EVENT_IOC_ID, &id) != 0 ||
        ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor) != 0)
        return -errno;
    tl_map_entry *entry = tl_map_put(&self->sources, id);
    if (entry)
        entry->number = (uint64_t)self->source_count << 8 | counter;
    return entry ? 0 : -ENOMEM;
}

static int check_room(const tl_os_perf *self) {
    size_t wanted = TL_LENGTH(int, &self->events);
    for (size_t i = 0; i < self->ring_count; i++)
        wanted += 1 + (size_t)__builtin_popcount(self->rings[i].counters);
    uint64_t limit = tl_os_descriptor_limit();
    return wanted + tl_min(SPARE_DESCRIPTORS, limit / 2) > limit ? -EMFILE : 0;
}

int tl_os_perf_follow(tl_os_perf *perf, uint32_t thread_id, bool from_exec, tl_error *why) {
    size_t before = TL_LENGTH(int, &perf->events);
    int result = check_room(perf);
    for (const tl_perf_ring *ring = perf->rings; ring < perf->rings + perf->ring_count; ring++)
        for (tl_counter counter = 0; result == 0 && counter < TL_COUNTER_COUNT; counter++)
            if (ring->counters & BIT(counter))
                result = add_event(perf, ring, counter, thread_id, from_exec);
    perf->source_count++;
    if (result < 0)
        close_events_from(perf, before);
    if (result < 0 && result != -ESRCH)
        tl_perf_explain_thread(result, why);
    return result;
}
