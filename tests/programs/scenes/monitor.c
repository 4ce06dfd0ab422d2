/* A program that reads its own frames, and checks them against what it did. */
#include "subject.h"

#include <errno.h>

static pthread_barrier_t barrier;
static long frames;

static void *help(void *unused) {
    TICKLINE_THREAD_NAME("helper");
    for (long frame = 0; frame < frames; frame++) {
        pthread_barrier_wait(&barrier);
        make_zones(frame % 10 ? frame : 20000);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

static void check_frame(const tickline_monitor_frame *frame, long index, uint64_t before_ns,
                        uint64_t after_ns) {
    enum { SLACK_NS = 20000 };
    REQUIRE(frame && frame->number == (uint64_t)index + 1 && frame->lost_events == 0);
    REQUIRE(frame->size == sizeof *frame && frame->thread_count == 2);
    uint64_t end_ns = frame->start_ns + frame->duration_ns;
    REQUIRE(end_ns + SLACK_NS >= before_ns && end_ns <= after_ns + SLACK_NS);

    const tickline_monitor_thread *own = frame->main_thread;
    REQUIRE(own->id == tickline_thread_id() && strcmp(own->name, "main") == 0 &&
            own->zone_count == 3);
    char name[32];
    (void)snprintf(name, sizeof name, "update %ld", index);
    const tickline_monitor_zone *whole = &own->zones[0], *update = whole + 1, *wait = whole + 2;
    REQUIRE(strcmp(whole->name, "whole") == 0 && whole->depth == 1 && whole->is_open);
    REQUIRE(strcmp(update->name, name) == 0 && update->depth == 2 && !update->is_open);
    REQUIRE(strcmp(wait->name, "wait") == 0 && wait->depth == 3 && wait->color == 0x123456);
    REQUIRE(whole->start_ns >= frame->start_ns && wait->start_ns >= update->start_ns);
    REQUIRE(wait->duration_ns + SLACK_NS >= 1000000 && update->duration_ns >= wait->duration_ns);
    REQUIRE(update->start_ns + update->duration_ns <= end_ns);

    const tickline_monitor_thread *helper = own == frame->threads ? own + 1 : frame->threads;
    REQUIRE(strcmp(helper->name, "helper") == 0);
    REQUIRE(helper->zone_count == (size_t)(index % 10 ? index : 20000));
    for (size_t i = 1; i < helper->zone_count; i++)
        REQUIRE(helper->zones[i].depth == 0 &&
                helper->zones[i].start_ns >=
                    helper->zones[i - 1].start_ns + helper->zones[i - 1].duration_ns);
}

static void monitor_frames(void) {
    frames = number(0);
    TICKLINE_THREAD_NAME("main");
    int was_recording = tickline_is_recording();
    REQUIRE(!tickline_monitor_acquire());
    REQUIRE(tickline_monitor_start(NULL) == 0);
    REQUIRE(tickline_monitor_start(NULL) == EALREADY);
    REQUIRE(tickline_is_recording() == was_recording);
    TICKLINE_ZONE("game");
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    start_thread(&thread, help, NULL);
    TICKLINE_FRAME();
    REQUIRE(!tickline_monitor_acquire());

    const tickline_monitor_frame *first = NULL;
    for (long index = 0; index < frames; index++) {
        TICKLINE_ZONE("whole");
        {
            TICKLINE_ZONEF("update %ld", index);
            TICKLINE_BEGIN_COLORED(zone, "wait", 0x123456);
            pthread_barrier_wait(&barrier);
            sleep_ms(1);
            pthread_barrier_wait(&barrier);
            TICKLINE_END(zone);
        }
        TICKLINE_FRAME_NAMED("another set");
        uint64_t before_ns = tickline_now_ns();
        TICKLINE_FRAME();
        uint64_t after_ns = tickline_now_ns();
        const tickline_monitor_frame *frame = tickline_monitor_acquire();
        check_frame(frame, index, before_ns, after_ns);
        if (index)
            tickline_monitor_release(frame);
        else
            first = frame;
    }
    pthread_join(thread, NULL);
    tickline_monitor_stop();
    REQUIRE(!tickline_monitor_acquire());
    REQUIRE(first && strcmp(first->main_thread->zones[1].name, "update 0") == 0);
    tickline_monitor_release(first);
    tickline_monitor_release(NULL);
}

/* Many times the pool goes by, and nobody asks for a frame. */
static void monitor_unasked(void) {
    REQUIRE(tickline_monitor_start("render") == 0);
    say("ready");
    if (number(1))
        await_input();
    for (long frame = 0; frame < number(0); frame++) {
        TICKLINE_FRAME_BEGIN("render");
        make_zones(10000);
        TICKLINE_FRAME_END("render");
        make_zones(frame == number(0) - 2 ? 800000 : 3); /* more than it can hold */
    }
    const tickline_monitor_frame *frame = tickline_monitor_acquire();
    REQUIRE(frame && frame->number == (uint64_t)number(0) && frame->lost_events == 0);
    REQUIRE(frame->main_thread->zone_count == 10000);
    tickline_monitor_release(frame);
    say("done");
}

SCENES({"monitor-frames", monitor_frames}, {"monitor-unasked", monitor_unasked})
