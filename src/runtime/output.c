/* The service thread drains; a crashing or exiting thread only asks it to seal the file, and waits
 * for a bounded time. So the crash path touches nothing that the crash may have interrupted. */
#include "runtime/output.h"

#include "drain/drain.h"

#include <errno.h>
#include <stdlib.h>

/* A wait ends when the file has not grown for the first, or after the second in any case. */
#define STALLED_NS (2 * TL_SECOND)
#ifdef TL_SANITIZED /* the drain then takes far longer over the same backlog */
#define LONGEST_WAIT_NS (50 * TL_SECOND)
#else
#define LONGEST_WAIT_NS (10 * TL_SECOND)
#endif
#define CHECK_NS (50 * TL_MILLISECOND)

/* Some runtimes take faults all the time, and handle them. Those must stay cheap. */
enum { HANDLED_SAVES_PER_CHECK = 4 };

static struct {
    tl_probe *probe;
    tl_output_place place;
    uint32_t process_id; /* 0 until the service thread is there */
    _Atomic uint32_t service_id;
    _Atomic uint32_t asked, answered; /* seals, counted */
    _Atomic bool exiting, finished;
    _Atomic uint32_t writes;
    _Atomic uint32_t handled_saves;

    /* The service thread's own. */
    tl_os_heap heap;
    tl_writer writer;
    tl_drain drain;
    bool failure_reported;
} output;

/* False in a child, however it was forked: the service thread did not come along. */
static bool is_running(void) {
    return output.process_id == tl_os_process_id();
}

static int write_file(void *context, const void *data, size_t size) {
    tl_output_place *place = context;
    int result =
        tl_os_file_is_intact(&place->file) ? 0 : tl_os_file_reopen(&place->file, place->path);
    if (result == 0)
        result = tl_os_write(place->file.descriptor, data, size);
    atomic_fetch_add(&output.writes, 1);
    return result;
}

static void stop_on_failure(void) {
    if (!output.writer.sink.error || output.failure_reported)
        return;
    output.failure_reported = true;
    tl_arena_switch(&output.probe->arena, false);
    tl_os_warn("recording stopped: cannot write ", output.place.path, ": ",
               tl_os_error_text(output.writer.sink.error), NULL);
}

static void seal(bool for_good) {
    tl_drain_seal(&output.drain, for_good);
    stop_on_failure();
}

static void ask_for_seal(void) {
    uint32_t ticket = atomic_fetch_add(&output.asked, 1) + 1;
    tl_os_wake_all(&output.asked);
    uint64_t start_ns = tl_os_monotonic_ns(), moved_ns = start_ns;
    uint32_t writes = output.writes;
    for (uint32_t answered;
         (int32_t)((answered = output.answered) - ticket) < 0 && !output.finished;) {
        uint64_t now_ns = tl_os_monotonic_ns();
        if (output.writes != writes) {
            writes = output.writes;
            moved_ns = now_ns;
        }
        if (now_ns - moved_ns > STALLED_NS || now_ns - start_ns > LONGEST_WAIT_NS) {
            tl_os_warn("gave up waiting to write ", output.place.path, "; it is cut short", NULL);
            return;
        }
        tl_os_wait_while(&output.answered, answered, CHECK_NS);
    }
}

static void save_on_crash(bool fatal) {
    if (is_running() && !output.exiting &&
        (fatal || atomic_fetch_add(&output.handled_saves, 1) < HANDLED_SAVES_PER_CHECK))
        ask_for_seal();
}

static void on_first_use(void **thread_word) {
    if (thread_word)
        tl_os_crash_prepare_thread(thread_word);
    tl_os_crash_watch(save_on_crash);
}

static void serve(void) {
    output.service_id = tl_os_thread_id();
    const tl_arena *arena = &output.probe->arena;
    output.heap = tl_os_heap_make();
    uint64_t checked_ns = tl_os_monotonic_ns();
    uint64_t wall_ns = tl_os_wall_ns() - (checked_ns - arena->layout.start_ns);
    (void)tl_writer_start(&output.writer, &output.heap.allocator, write_file, &output.place,
                          arena->layout.start_ns, wall_ns);
    tl_os_wake_all(&output.writes);
    tl_drain_start(&output.drain, arena, &output.writer);

    while (!output.finished) {
        uint32_t asked = output.asked;
        if (asked != output.answered) {
            bool for_good = output.exiting;
            seal(for_good);
            output.finished = for_good;
            output.answered = asked;
            tl_os_wake_all(&output.answered);
            continue;
        }
        uint64_t wait_ns = tl_drain_poll(&output.drain);
        stop_on_failure();
        if (tl_os_monotonic_ns() - checked_ns >= CHECK_NS) {
            checked_ns = tl_os_monotonic_ns();
            output.handled_saves = 0;
            tl_os_crash_watch(save_on_crash);
            /* After pthread_exit in main, the last thread to end would have called this. */
            if (tl_os_service_is_alone())
                exit(0);
        }
        tl_os_wait_while(&output.asked, asked, wait_ns);
    }
}

static void finish(void *unused) {
    (void)unused;
    int saved_errno = errno;
    tl_arena_switch(&output.probe->arena, false);
    output.exiting = true;
    if (tl_os_thread_id() == output.service_id)
        seal(true);
    else
        ask_for_seal();
    errno = saved_errno;
}

/* The elected copy is never unloaded, so for it this runs only at exit. */
__attribute__((destructor(101))) static void on_unload(void) {
    if (is_running())
        tl_os_after_destructors(finish);
}

bool tl_output_open(tl_probe *probe, const char *pattern) {
    int result = tl_output_place_open(&output.place, pattern);
    if (result == 0)
        result = tl_os_output_empty(&output.place.file);
    if (result < 0) {
        tl_os_warn("not recording: cannot write " TL_OUTPUT_VARIABLE "=", pattern, ": ",
                   tl_os_error_text(result), NULL);
        return false;
    }
    probe->on_first_use = on_first_use;
    output.probe = probe;
    return true;
}

void tl_output_start(void) {
    static void *stack;
    if (!output.probe)
        return;
    tl_os_setting_replace(output.place.for_children);
    output.process_id = tl_os_process_id();
    int result = tl_os_service_start(serve);
    if (result == 0) {
        on_first_use(&stack);
        /* With its header written, the file opens however soon the program dies. */
        tl_os_wait_while(&output.writes, 0, STALLED_NS);
        return;
    }
    output.process_id = 0;
    tl_arena_switch(&output.probe->arena, false);
    tl_os_warn("not recording: cannot start a thread: ", tl_os_error_text(result), NULL);
}

void tl_output_leave_parent(void) {
    if (output.probe)
        tl_os_file_close(&output.place.file);
}
