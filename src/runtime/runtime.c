#include "runtime/runtime.h"

#include "runtime/output.h"

static tl_probe *probe; /* null if there can be no recording */

/* ---- Opening the arena. It may happen inside any event, so it makes system calls only. ---- */

static bool make_arena(bool recording, bool for_recorder) {
    tl_arena *arena = &probe->arena;
    /* Sizing a file past the limit would raise SIGXFSZ. Only a recorder needs a file at all costs.
     */
    uint64_t limit = tl_os_file_size_limit();
    bool shared = for_recorder || !recording;
    if (!tl_arena_plan(&arena->layout, shared ? limit : UINT64_MAX))
        return false;
    /* An idle program maps the header alone, so that mlockall finds nothing else. */
    arena->mapped_size = recording ? arena->layout.size : TL_ARENA_HEADER_SIZE;
    if (!shared)
        arena->header = tl_os_map_unforked(arena->mapped_size);
    else if (tl_os_file_adopt(&probe->arena_file, tl_os_shared_create(arena->layout.size)) == 0)
        arena->header = tl_os_map_shared(probe->arena_file.descriptor, arena->mapped_size);
    if (!arena->header) {
        tl_os_file_close(&probe->arena_file);
        return false;
    }
    tl_os_hide_from_race_detector(arena->header, arena->mapped_size);
    arena->layout.process_id = tl_os_process_id();
    if (recording) {
        char timer[16] = "";
        if (tl_os_setting("TICKLINE_TIMER", timer, sizeof timer) &&
            strcmp(timer, "monotonic") != 0 && strcmp(timer, "auto") != 0)
            tl_os_warn("TICKLINE_TIMER must be auto or monotonic; using auto", NULL);
        arena->layout.start_ns = tl_os_monotonic_ns();
        if (strcmp(timer, "monotonic") != 0 && tl_os_counter_is_trusted()) {
            tl_os_counter_pair(&arena->layout.start_tick, &arena->layout.start_ns);
            arena->header->timer = TL_TIMER_COUNTER;
        }
        tl_os_program_name(arena->header->program, sizeof arena->header->program);
    }
    arena->header->layout = arena->layout;
    tl_arena_switch(arena, recording);
    return true;
}

static void discard_arena(void) {
    tl_os_unmap(probe->arena.header, probe->arena.mapped_size);
    tl_os_file_close(&probe->arena_file);
    probe->arena.header = NULL;
}

static bool start_recording(bool for_recorder) {
    bool made = make_arena(true, for_recorder);
    if (!made)
        tl_os_warn("not recording: no memory for events (see ulimit -v, -f and -n)", NULL);
    return made;
}

static void open_arena(void) {
    static char setting[TL_OS_PATH_SIZE + 1]; /* static: this may be on a small stack */
    if (!(probe = tl_os_map_unforked(sizeof *probe)))
        return;
    tl_os_hide_from_race_detector(probe, sizeof *probe);
    probe->arena_file.descriptor = -1;
    /* A recorder that cannot be reached has ended, or says itself that nothing arrived. */
    if (tl_os_setting(TL_ARENA_RECORDER_VARIABLE, setting, sizeof setting) &&
        start_recording(true)) {
        if (tl_os_hand_over(setting, probe->arena_file.descriptor) == 0)
            return;
        discard_arena();
    }
    if (tl_os_setting(TL_OUTPUT_VARIABLE, setting, sizeof setting) && start_recording(false)) {
        if (tl_output_open(probe, setting))
            return;
        discard_arena();
    }
    (void)make_arena(false, false);
}

/* False only on the thread that is doing the opening, when an event is raised inside that. */
static bool ensure_open(void) {
    enum { DONE = 1 };
    static _Atomic uint64_t state; /* 0, DONE, or the opener's process and thread */
    uint64_t seen = atomic_load(&state);
    if (TL_LIKELY(seen == DONE))
        return true;
    uint64_t self = (uint64_t)tl_os_process_id() << 32 | tl_os_thread_id();
    if (!seen && atomic_compare_exchange_strong(&state, &seen, self)) {
        open_arena();
        atomic_store(&state, DONE);
        return true;
    }
    /* An opener in another process is one that we were forked from. It will never finish here. */
    for (; seen != DONE && seen != self && seen >> 32 == self >> 32; seen = atomic_load(&state))
        tl_os_sleep(100 * TL_MICROSECOND);
    return seen == DONE;
}

/* ---- Fork ---- */

/* The probe itself is wiped in a child, so what the child must let go of is kept here. */
static tl_arena inherited_arena;
static tl_os_file inherited_file;

/* A child records nothing. Its sites still point into the arena, so zeros take its place. */
static void leave_parent(void) {
    tl_os_map_detach(inherited_arena.header, inherited_arena.mapped_size);
    tl_os_file_close(&inherited_file);
    tl_output_leave_parent();
    probe->arena.header = NULL;
}

static void start(void) {
    static atomic_flag started = ATOMIC_FLAG_INIT;
    if (!ensure_open() || atomic_flag_test_and_set(&started))
        return;
    tl_os_module_pin();
    if (!probe || !probe->arena.header)
        return;
    inherited_arena = probe->arena;
    inherited_file = probe->arena_file;
    tl_os_on_fork_in_child(leave_parent);
    tl_output_start();
}

/* ---- Events ---- */

static uint32_t bind(tickline_site *site) {
    return ensure_open() ? tl_site_bind(probe, site) : 0;
}

static _Thread_local struct {
    tl_pen *pen;
    bool arriving;
} this_thread __attribute__((tls_model("initial-exec")));

/* A thread's first event. It starts with the name that the system has for it. */
static tl_pen *arrive(void) {
    this_thread.arriving = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (!this_thread.pen) { /* a signal handler may have got here first */
        tl_pen *pen = tl_pen_acquire(probe);
        char name[16];
        tl_os_thread_name(name);
        if (pen)
            (void)tl_event_put(
                probe, pen,
                &(tl_probe_event){.tag = TICKLINE_KIND_THREAD_NAME, .text = tl_text_of(name)});
        this_thread.pen = pen;
    }
    atomic_signal_fence(memory_order_seq_cst);
    this_thread.arriving = false;
    return this_thread.pen;
}

static uint32_t put(const tl_probe_event *event, tickline_thread **cache) {
    if (!probe || !probe->arena.header || !tl_arena_is_on(&probe->arena))
        return 0;
    bool nested = this_thread.arriving;
    tl_pen *pen = nested ? NULL : this_thread.pen ? this_thread.pen : arrive();
    if (!pen) {
        tl_probe_count_drop(probe, nested ? TL_DROP_NESTED : TL_DROP_NO_CHUNK, 1);
        return 0;
    }
    *cache = &pen->abi;
    return tl_event_put(probe, pen, event);
}

const tl_runtime tl_runtime_own = {sizeof(tl_runtime), start, bind, put};
