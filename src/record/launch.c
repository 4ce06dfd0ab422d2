#include "record/launch.h"

#include "arena/settings.h"
#include "drain/drain.h"
#include "format/jpeg.h"

#include <errno.h>
#include <stdio.h>

#define PROGRESS_NS (250 * TL_MILLISECOND)

typedef struct {
    const tl_launch *launch;
    tl_recording *recording;
    tl_os_file file;
    tl_os_inbox inbox;
    uint64_t origin_ns, wall_ns;
    tl_os_heap heap; /* so that the drain never waits for a viewer's thread inside malloc */
    tl_writer writer;
    tl_drain drain;
    int arena_descriptor;
    bool draining;
} recorder;

static int write_file(void *file, const void *data, size_t size) {
    return tl_os_write(((tl_os_file *)file)->descriptor, data, size);
}

static void fail_to_write(recorder *self, int error) {
    tl_error_set(&self->recording->failure, "cannot write %s: %s", self->launch->output,
                 error == -EBUSY ? "another process is recording to it" : tl_os_error_text(error));
}

static void set_draining(recorder *self, bool draining) {
    self->draining = draining;
    if (self->launch->on_arena)
        self->launch->on_arena(self->launch->context, draining ? &self->drain.arena : NULL);
}

static bool start_draining(recorder *self, const tl_arena *arena, int descriptor) {
    int emptied = tl_os_output_empty(&self->file);
    if (emptied < 0) {
        fail_to_write(self, emptied);
        return false;
    }
    /* The claim ends with this process, which is how the program learns that we were killed. */
    atomic_store(&arena->header->claimed, tl_os_shared_claim(descriptor, TL_CLAIM_OF_RECORDER));
    self->heap = tl_os_heap_make();
    (void)tl_writer_start(&self->writer, &self->heap.allocator, write_file, &self->file,
                          self->origin_ns, self->wall_ns);
    tl_drain_start(&self->drain, arena, &self->writer,
                   (tl_drain_options){TL_READER_RECORDER, true, .encode_image = tl_jpeg_encode});
    self->recording->failure.message[0] = '\0';
    self->arena_descriptor = descriptor;
    set_draining(self, true);
    return self->recording->recorded = true;
}

/* The program may have other readers, which go on. */
static void let_go(const tl_arena *arena) {
    tl_settings_switch_reader(arena, TL_READER_RECORDER, false);
    tl_arena_evict(arena, TL_READER_RECORDER);
    atomic_store(&arena->header->recorder_done, 1);
}

/* The first instrumented process is recorded. Any other is switched off again. */
static void take_arenas(recorder *self) {
    for (int descriptor; (descriptor = tl_os_inbox_take(&self->inbox)) >= 0;) {
        size_t size = tl_os_shared_size(descriptor);
        void *memory = size ? tl_os_map_shared(descriptor, size) : NULL;
        tl_arena arena;
        tl_error why;
        bool valid = memory ? tl_arena_view(&arena, memory, size, &why)
                            : tl_error_set(&why, "cannot map the program's shared memory");
        if (self->recording->recorded)
            self->recording->processes_left_out++;
        else if (!valid)
            self->recording->failure = why;
        else if (start_draining(self, &arena, descriptor))
            continue;
        if (valid)
            let_go(&arena);
        if (memory)
            tl_os_unmap(memory, size);
        tl_os_close(descriptor);
    }
}

static void take_stock(recorder *self) {
    tl_recording *recording = self->recording;
    recording->elapsed_ns = tl_os_monotonic_ns() - self->origin_ns;
    recording->zones = self->writer.zones;
    recording->lost_events = self->writer.lost_events;
    recording->problems = self->writer.problems;
    recording->stalls = self->writer.stalls;
    recording->threads = self->writer.threads;
    recording->bytes = self->writer.sink.bytes;
    if (self->writer.sink.error && !recording->failure.message[0]) {
        fail_to_write(self, self->writer.sink.error);
        let_go(&self->drain.arena);
        set_draining(self, false);
    }
}

static void finish(recorder *self, tl_seal why) {
    set_draining(self, false);
    tl_settings_switch_reader(&self->drain.arena, TL_READER_RECORDER, false);
    tl_drain_seal(&self->drain, why);
    take_stock(self);
}

static void apply_settings(recorder *self) {
    const tl_launch *launch = self->launch;
    for (tl_launch_setting *one = launch->settings; one < launch->settings + launch->setting_count;
         one++)
        if (!one->done && one->after_ns <= tl_os_monotonic_ns() - self->origin_ns)
            one->done = tl_settings_request_parameter(&self->drain.arena, one->name, one->value);
}

/* Returns how long to wait before the next call. */
static uint64_t drain_some(recorder *self) {
    if (!tl_arena_is_shut_down(&self->drain.arena)) {
        if (self->launch->setting_count)
            apply_settings(self);
        return tl_drain_poll(&self->drain);
    }
    finish(self, TL_SEAL_STOPPED);
    let_go(&self->drain.arena);
    return PROGRESS_NS;
}

static void follow_program(recorder *self, tl_os_child *child) {
    tl_recording *recording = self->recording;
    uint64_t wait_ns = PROGRESS_NS, shown_ns = 0;
    for (bool mail = false; tl_os_child_wait(child, &self->inbox, wait_ns, &mail);) {
        if (mail)
            take_arenas(self);
        wait_ns = self->draining ? drain_some(self) : PROGRESS_NS;
        take_stock(self);
        if (self->launch->progress && recording->elapsed_ns - shown_ns >= PROGRESS_NS) {
            shown_ns = recording->elapsed_ns;
            self->launch->progress(recording);
        }
    }
    take_arenas(self);
    if (recording->recorded) {
        uint32_t process_id = self->drain.arena.layout.process_id;
        recording->still_running =
            process_id != (uint32_t)child->process_id && tl_os_process_exists(process_id);
        bool stopped = tl_arena_is_shut_down(&self->drain.arena);
        if (self->draining)
            finish(self, stopped || recording->still_running ? TL_SEAL_STOPPED : TL_SEAL_ENDED);
        if (recording->still_running)
            let_go(&self->drain.arena);
        tl_drain_free(&self->drain);
        tl_writer_free(&self->writer);
        /* A viewer may keep this process going for long. */
        tl_os_unmap(self->drain.arena.base, self->drain.arena.mapped_size);
        tl_os_close(self->arena_descriptor);
    }
}

static tl_launch_result run_program(recorder *self, tl_os_child *child) {
    int result = tl_os_inbox_open(&self->inbox);
    if (result < 0) {
        tl_error_set(&self->recording->failure, "cannot make a socket in TMPDIR or /tmp: %s",
                     tl_os_error_text(result));
        return TL_LAUNCH_NO_RECORDER;
    }
    self->origin_ns = tl_os_monotonic_ns();
    self->wall_ns = tl_os_wall_ns();
    result = tl_os_child_start(child, self->launch->arguments, TL_ARENA_RECORDER_VARIABLE,
                               self->inbox.path);
    if (result == 0 && self->launch->on_start)
        self->launch->on_start(self->launch->context);
    if (result == 0)
        follow_program(self, child);
    else
        tl_error_set(&self->recording->failure, "cannot run %s: %s", self->launch->arguments[0],
                     tl_os_error_text(result));
    tl_os_inbox_close(&self->inbox);
    return result == 0         ? TL_LAUNCH_RAN
           : result == -ENOENT ? TL_LAUNCH_NOT_FOUND
                               : TL_LAUNCH_NOT_RUNNABLE;
}

tl_launch_result tl_launch_record(const tl_launch *launch, tl_recording *recording,
                                  tl_os_child *child) {
    *recording = (tl_recording){0};
    recorder self = {.launch = launch, .recording = recording};
    int opened = tl_os_output_open(&self.file, launch->output, true);
    bool created = opened == 0;
    if (opened == -EEXIST)
        opened = tl_os_output_open(&self.file, launch->output, false);
    if (opened < 0) {
        fail_to_write(&self, opened);
        return TL_LAUNCH_NO_RECORDER;
    }
    tl_launch_result result = run_program(&self, child);
    if (created && !recording->recorded)
        (void)remove(launch->output);
    tl_os_file_close(&self.file);
    return result;
}
