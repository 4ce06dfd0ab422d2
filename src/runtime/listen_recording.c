/* The recording that the listener serves: a family, a writer, and what they have written. */
#include "arena/settings.h"
#include "runtime/listen_internal.h"
#include "runtime/runtime.h"
#include "runtime/service.h"

/* Of the backlog. Events are shed from the first until it is down to half of that. Names and the
 * counts of what was shed still come then, so the second ends the recording. It is far off, since a
 * drain that has begun may yet write two pools' worth of bytes that do not compress. */
#define SHED_BYTES (UINT64_C(16) << 20)
#define SEAL_BYTES (UINT64_C(96) << 20)

void tl_served_promise(tl_listener *self) {
    tl_served *served = &self->served;
    /* It tells this recording from any other that a recorder might find at this port. */
    uint64_t seed[] = {self->instance, tl_os_monotonic_ns()};
    served->id = tl_hash(seed, sizeof seed) | 1;
    served->has_terms = false;
    served->changes = 0;
}

void tl_served_forgo_birth(tl_listener *self) {
    if (!self->is_on_from_birth)
        return;
    self->is_on_from_birth = false;
    tl_settings_switch_reader(&self->probe->arena, TL_READER_REMOTE, false);
    if (atomic_load(&self->probe->arena.header->announced[TL_READER_REMOTE]))
        atomic_store(&self->probe->arena.header->has_past, 1);
    tl_arena_evict(&self->probe->arena, TL_READER_REMOTE);
}

static uint64_t held_by(const tl_served *served) {
    return served->backlog.written - served->backlog.saved;
}

/* Shedding begins here, since one poll of a large family can write a great deal. */
static int write_backlog(void *context, const void *data, size_t size) {
    tl_served *served = context;
    served->family.sheds |= held_by(served) + size >= SHED_BYTES;
    return tl_backlog_write(&served->backlog, data, size);
}

static bool thread_is_gone(void *unused, uint32_t thread_id) {
    (void)unused;
    return !tl_os_thread_exists(thread_id);
}

void tl_served_begin(tl_listener *self, const char *channels, uint32_t stacks,
                     bool with_descendants) {
    tl_served *served = &self->served;
    const tl_arena *arena = &self->probe->arena;
    if (tl_runtime_wake(self->probe) < 0) {
        served->ending = TL_ENDED_BY_FAILURE;
        return;
    }
    bool from_birth = self->is_on_from_birth;
    self->is_on_from_birth = false;
    if (from_birth)
        atomic_store(&arena->header->has_past, 1);
    uint64_t now_ns = tl_os_monotonic_ns();
    uint64_t origin_ns = from_birth ? arena->layout.start_ns : now_ns;
    (void)tl_writer_start(&served->writer, &self->heap.allocator, write_backlog, served, origin_ns,
                          tl_os_wall_ns() - (now_ns - origin_ns));
    tl_family_start(&served->family, (tl_family_options){.allocator = &self->heap.allocator,
                                                         .writer = &served->writer,
                                                         .drops = true,
                                                         .channels = channels,
                                                         .stacks = stacks,
                                                         .is_in_program = true});
    served->is_running = true;
    tl_crash_watch(TL_SAVER_LISTENER, &tl_listen_saver);
    tl_drain_options own = {TL_READER_REMOTE, from_birth, .thread_is_gone = thread_is_gone};
    if (!tl_family_take_own(&served->family, arena, own))
        tl_sink_out_of_memory(&served->writer.sink);
    else if (with_descendants)
        (void)tl_family_follow(&served->family, tl_os_process_id(), true, &(uint32_t){0});
    tl_served_add_offset(self, tl_text_of(served->offset));
    tl_service_ring(); /* for the watches */
}

static void stop_running(tl_listener *self) {
    self->served.is_running = false;
    tl_family_free(&self->served.family);
    tl_service_ring();
}

uint64_t tl_served_poll(tl_listener *self) {
    tl_served *served = &self->served;
    if (!served->is_running)
        return TL_LISTEN_FOR_EVER;
    if (held_by(served) >= SEAL_BYTES || served->writer.sink.error) {
        tl_served_seal(self, TL_ENDED_BY_BACKLOG);
        return 0;
    }
    served->family.sheds &= held_by(served) >= SHED_BYTES / 2;
    return tl_family_poll(&served->family);
}

void tl_served_add_offset(tl_listener *self, tl_text fact) {
    tl_served *served = &self->served;
    bool is_sound = fact.size && fact.size < sizeof served->offset;
    for (size_t i = 0; is_sound && i < fact.size; i++)
        is_sound = fact.data[i] >= ' ' && fact.data[i] <= '~';
    if (!is_sound || served->ending == TL_ENDED_BY_FAILURE)
        return;
    if (!tl_served_has_begun(served)) {
        memcpy(served->offset, fact.data, fact.size);
        served->offset[fact.size] = '\0';
        return;
    }
    tl_writer_add_fact(&served->writer, 1, TL_FACT_CLOCK_OFFSET, fact);
    /* The recorder has come after the end, and a file is whole only if the seal is last. */
    if (served->ending)
        tl_writer_seal(&served->writer, served->sealed_ns, false);
}

void tl_served_seal(tl_listener *self, tl_ending why) {
    tl_served *served = &self->served;
    if (!served->is_running)
        return;
    tl_family_finish(&served->family, why == TL_ENDED_BY_EXIT || why == TL_ENDED_BY_CRASH
                                          ? TL_SEAL_ENDED
                                          : TL_SEAL_STOPPED);
    served->sealed_ns = tl_os_monotonic_ns();
    served->ending = served->writer.sink.error ? TL_ENDED_BY_FAILURE : why;
    stop_running(self);
}

void tl_served_discard(tl_listener *self) {
    tl_served *served = &self->served;
    if (served->is_running)
        stop_running(self);
    if (served->writer.allocator) {
        tl_writer_free(&served->writer);
        /* Not at the seal: a second thread may crash while the first waits for the recorder. */
        tl_crash_watch(TL_SAVER_LISTENER, NULL);
    }
    tl_backlog_free(&served->backlog);
    memset(served, 0, sizeof *served);
}
