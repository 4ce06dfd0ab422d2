/* Making the arena, and deciding who reads it. That may happen inside any event, so it makes system
 * calls only; threads and hooks wait for tl_runtime_load. */
#include "runtime/output.h"
#include "runtime/runtime.h"

#define MASK_VARIABLE "TICKLINE_MASK"

enum { ARGUMENTS_LIMIT = 32 << 10 };

static tl_probe *_Atomic opened;          /* null if there can be no recording */
static char setting[TL_OS_PATH_SIZE + 1]; /* static: the opening may be on a small stack */

static void keep_arguments(tl_probe *probe) {
    char *words = tl_os_map(ARGUMENTS_LIMIT);
    if (!words)
        return;
    size_t size =
        tl_os_arguments(words, tl_min(ARGUMENTS_LIMIT, probe->arena.layout.catalog_size / 8));
    uint32_t id;
    tl_entry *entry = tl_catalog_add(probe, sizeof *entry + size, &id);
    if (entry) {
        *entry = (tl_entry){TL_ENTRY_ARGUMENTS, sizeof *entry, (uint16_t)size, 0};
        memcpy(entry + 1, words, size);
        probe->arena.header->arguments = id;
    }
    tl_os_unmap(words, ARGUMENTS_LIMIT);
}

/* What an idle program does not spend its time on. */
static void prepare_to_record(tl_probe *probe) {
    tl_arena *arena = &probe->arena;
    char timer[16] = "";
    if (tl_os_setting("TICKLINE_TIMER", timer, sizeof timer) && strcmp(timer, "monotonic") != 0 &&
        strcmp(timer, "auto") != 0)
        tl_os_warn("TICKLINE_TIMER must be auto or monotonic; using auto", NULL);
    arena->layout.start_ns = tl_os_monotonic_ns();
    if (strcmp(timer, "monotonic") != 0 && tl_os_counter_is_trusted()) {
        tl_os_counter_pair(&arena->layout.start_tick, &arena->layout.start_ns);
        arena->header->timer = TL_TIMER_COUNTER;
    }
    arena->header->layout = arena->layout;
    tl_os_program_name(arena->header->program, sizeof arena->header->program);
    keep_arguments(probe);
}

int tl_runtime_wake(tl_probe *probe) {
    static tl_latch waking;
    if (!tl_probe_reach(probe, probe->arena.layout.size))
        return -ENOMEM;
    if (!tl_latch_take(&waking))
        return -EBUSY;
    if (!probe->arena.layout.start_ns)
        prepare_to_record(probe);
    tl_latch_release(&waking);
    /* Or a new reader would list threads that died long ago. */
    probe->collect_after_ns = 0;
    tl_pen_collect_dead(probe, tl_os_monotonic_ns());
    return 0;
}

/* With TL_READERS, the program is idle. */
static bool make_arena(tl_probe *probe, tl_reader_kind reader) {
    tl_arena *arena = &probe->arena;
    /* Sizing a file past the limit would raise SIGXFSZ. The program's own output needs no file. */
    bool shared = reader != TL_READER_FILE;
    if (!tl_arena_plan(&arena->layout, shared ? tl_os_file_size_limit() : UINT64_MAX))
        return false;
    /* An idle program maps the header alone, so that mlockall finds nothing else. */
    arena->mapped_size = reader == TL_READERS ? TL_ARENA_HEADER_SIZE : arena->layout.size;
    if (!shared)
        arena->header = tl_os_map_unforked(arena->mapped_size);
    else if (tl_os_file_adopt(&probe->arena_file, tl_os_shared_create(arena->layout.size)) == 0)
        arena->header = tl_os_map_shared(probe->arena_file.descriptor, arena->mapped_size);
    if (!arena->header) {
        tl_os_file_close(&probe->arena_file);
        return false;
    }
    tl_os_hide_from_race_detector(arena->header, arena->mapped_size);
    arena->base = (char *)arena->header;
    arena->layout.process_id = tl_os_process_id();
    arena->header->layout = arena->layout;
    tl_settings_start(arena);
    if (reader != TL_READERS) {
        prepare_to_record(probe);
        arena->header->has_past = 1;
        tl_settings_switch_reader(arena, reader, true);
    }
    return true;
}

static void discard_arena(tl_probe *probe) {
    tl_os_unmap(probe->arena.header, probe->arena.mapped_size);
    tl_os_file_close(&probe->arena_file);
    probe->arena.header = NULL;
}

static bool start_recording(tl_probe *probe, tl_reader_kind reader) {
    bool made = make_arena(probe, reader);
    if (!made)
        tl_os_warn("not recording: no memory for events (see ulimit -v, -f and -n)", NULL);
    return made;
}

static bool choose_reader(tl_probe *probe) {
    /* A recorder that cannot be reached has ended, or says itself that nothing arrived. */
    if (tl_os_setting(TL_ARENA_RECORDER_VARIABLE, setting, sizeof setting) &&
        start_recording(probe, TL_READER_RECORDER)) {
        if (tl_os_hand_over(setting, probe->arena_file.descriptor) == 0)
            return probe->has_recorder = true;
        discard_arena(probe);
    }
    if (tl_os_setting(TL_OUTPUT_VARIABLE, setting, sizeof setting) &&
        start_recording(probe, TL_READER_FILE)) {
        if (tl_output_open_at_birth(probe, setting))
            return true;
        discard_arena(probe);
    }
    return make_arena(probe, TL_READERS);
}

static void read_channels(tl_probe *probe) {
    if (!tl_os_setting(TL_CHANNELS_VARIABLE, setting, sizeof setting))
        return;
    tl_text list = tl_text_of(setting), name;
    bool on, valid = list.size < sizeof setting - 1;
    while (valid && list.size)
        valid = tl_settings_parse_channel(&list, &name, &on);
    if (!valid)
        tl_os_warn(TL_CHANNELS_VARIABLE
                   " must be a list such as -gfx,+net, under 4 KiB; ignoring it",
                   NULL);
    for (list = tl_text_of(setting); valid && list.size;) {
        (void)tl_settings_parse_channel(&list, &name, &on);
        setting[name.data + name.size - setting] = '\0';
        tl_channel_switch(probe, name.data, on);
    }
}

static void read_mask(tl_probe *probe) {
    if (!tl_os_setting(MASK_VARIABLE, setting, sizeof setting))
        return;
    /* By hand, since strtoull needs a locale that may not be there yet. */
    bool hexadecimal = setting[0] == '0' && (setting[1] | 0x20) == 'x' && setting[2];
    uint64_t mask = 0, base = hexadecimal ? 16 : 10;
    for (const char *at = hexadecimal ? setting + 2 : setting; *at; at++) {
        const char *digit = memchr("0123456789abcdef", *at >= 'A' ? *at | 0x20 : *at, base);
        if (!digit || __builtin_mul_overflow(mask, base, &mask) ||
            __builtin_add_overflow(mask, (uint64_t)(*digit - (*digit > '9' ? 'a' - 10 : '0')),
                                   &mask)) {
            tl_os_warn(MASK_VARIABLE " must be a 64-bit number, such as 0x11; ignoring it", NULL);
            return;
        }
    }
    tl_settings_set_mask(&probe->arena, mask);
}

static void open_probe(void) {
    tl_probe *probe = tl_os_map_unforked(sizeof *probe);
    if (!probe)
        return;
    tl_os_hide_from_race_detector(probe, sizeof *probe);
    probe->arena_file.descriptor = -1;
    if (!choose_reader(probe))
        return;
    read_channels(probe);
    read_mask(probe);
    opened = probe;
}

enum { DONE = 1 };
static _Atomic uint64_t state; /* 0, DONE, or the opener's process and thread */

/* False only on the thread that is doing the opening, when an event is raised inside that. */
static bool ensure_open(void) {
    uint64_t seen = atomic_load(&state);
    if (TL_LIKELY(seen == DONE))
        return true;
    uint64_t self = (uint64_t)tl_os_process_id() << 32 | tl_os_thread_id();
    if (!seen && atomic_compare_exchange_strong(&state, &seen, self)) {
        open_probe();
        atomic_store(&state, DONE);
        return true;
    }
    /* An opener in another process is one that we were forked from. It will never finish here. */
    for (; seen != DONE && seen != self && seen >> 32 == self >> 32; seen = atomic_load(&state))
        tl_os_sleep(100 * TL_MICROSECOND);
    return seen == DONE;
}

tl_probe *tl_runtime_open_probe(void) {
    tl_probe *probe = opened;
    return probe && probe->arena.header ? probe : NULL;
}

tl_probe *tl_runtime_probe(void) {
    return ensure_open() ? tl_runtime_open_probe() : NULL;
}

uint32_t tl_runtime_bind(tickline_site *site) {
    TL_KEEP_ERRNO;
    return ensure_open() ? tl_site_bind(tl_runtime_open_probe(), site) : 0;
}

/* ---- Fork ---- */

/* The probe itself is wiped in a child, so what the child must let go of is kept here. */
static void *inherited_header;
static size_t inherited_size;
static tl_os_file inherited_file;

/* A child records nothing. Its sites still point into the arena, so zeros take its place. */
static void leave_parent(void) {
    tl_os_map_detach(inherited_header, inherited_size);
    tl_probe_detach();
    tl_os_file_close(&inherited_file);
    tl_output_leave_parent();
    opened = NULL;
}

void tl_runtime_load(void) {
    static atomic_flag loaded = ATOMIC_FLAG_INIT;
    TL_KEEP_ERRNO;
    if (!ensure_open() || atomic_flag_test_and_set(&loaded))
        return;
    tl_os_module_pin();
    const tl_probe *probe = tl_runtime_open_probe();
    if (!probe)
        return;
    const tl_arena *arena = &probe->arena;
    size_t mapped_size = arena->mapped_size;
    inherited_header = arena->header;
    inherited_size = arena->base == (char *)arena->header ? mapped_size : TL_ARENA_HEADER_SIZE;
    inherited_file = probe->arena_file;
    tl_os_on_fork_in_child(leave_parent);
    tl_output_load();
}
