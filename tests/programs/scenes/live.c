/* A program to watch while it runs. It does what the letters on its standard input say. */
#include "subject.h"

#include "arena/arena.h"

#include <inttypes.h>
#include <poll.h>

TICKLINE_CHANNEL(chatter, "chatter", 0);
TICKLINE_CHANNEL_OFF(quiet, "quiet", 0);
TICKLINE_CHANNEL(beyond, "beyond the mask", TICKLINE_MASK_DRAIN);

static void on_parameter(void *context, const char *name, int64_t value) {
    (void)context;
    char line[200];
    (void)snprintf(line, sizeof line, "%.100s is %" PRId64, name, value);
    say(line);
}

/* A site's state is in its channel's entry, which is then made to follow itself. */
static void ruin_the_channels(void) {
    tickline_site *site = tickline_site_register(&chatter, "ruin", "", "", 1, 0);
    tickline_zone_push(site);
    tickline_zone_pop();
    tl_channel *channel = (void *)((char *)site->state - offsetof(tl_channel, state));
    channel->entry.next = channel->id;
    say("ruined");
}

static void obey(char letter) {
    if (letter == 'l') {
        TICKLINE_ZONE("long");
        sleep_ms(50);
    } else if (letter == 'r') {
        ruin_the_channels();
    } else if (letter == 's') {
        tickline_shutdown_request();
    } else if (letter == 'c') {
        (void)raise(SIGSEGV);
    } else if (letter >= '0' && letter <= '9') {
        exit(letter - '0');
    }
}

static void live(void) {
    (void)TICKLINE_PARAMETER_INT("speed", 5, on_parameter, NULL);
    (void)TICKLINE_PARAMETER_BOOL("shadows", true, on_parameter, NULL);
    bool was_on = false;
    for (char letter;;) {
        TICKLINE_BEGIN(zone, "tick");
        TICKLINE_NEXT_IN(chatter, zone, "chat");
        TICKLINE_NEXT_IN(quiet, zone, "whisper");
        TICKLINE_NEXT_IN(beyond, zone, "unheard");
        TICKLINE_END(zone);
        TICKLINE_FRAME();
        if (was_on != (bool)tickline_channel_is_on(&chatter))
            say((was_on = !was_on) ? "chatter is on" : "chatter is off");
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 10) <= 0)
            continue;
        if (read(STDIN_FILENO, &letter, 1) <= 0)
            return;
        obey(letter);
    }
}

/* Would run or fetch something if it were ever taken for markup. The last part tells them apart. */
#define MARKUP(what)                                                                               \
    "<img src=/planted onerror=planted=1>\"'</script><script>planted=1</script> " what

TICKLINE_CHANNEL(marked, MARKUP("channel"), 0);

/* Every kind of text that a trace can hold. */
static void markup(void) {
    static int lock, block;
    static const uint8_t picture[4 * 4][4];
    TICKLINE_THREAD_NAME(MARKUP("thread"));
    TICKLINE_THREAD_GROUP(MARKUP("group"));
    TICKLINE_APP_INFO(MARKUP("app"));
    (void)TICKLINE_PARAMETER_INT(MARKUP("parameter"), 1, on_parameter, NULL);
    TICKLINE_LOCK_CREATE(&lock, MARKUP("lock"));
    TICKLINE_FRAME();
    for (int i = 0; i < 2; i++) {
        TICKLINE_FRAME_BEGIN(MARKUP("frames"));
        TICKLINE_BEGIN_IN(marked, zone, MARKUP("zone"));
        TICKLINE_ZONE_TEXT(MARKUP("text"));
        TICKLINE_ZONE_INT(MARKUP("argument"), i);
        TICKLINE_ASYNC_BEGIN(MARKUP("async"), i);
        TICKLINE_FLOW_BEGIN(MARKUP("flow"), i);
        TICKLINE_LOCK_WAIT(&lock);
        TICKLINE_LOCK_OBTAINED(&lock);
        TICKLINE_POOL_ALLOC(MARKUP("pool"), &block + i, sizeof block);
        TICKLINE_MESSAGE(MARKUP("message"));
        TICKLINE_PLOT(MARKUP("plot"), i);
        sleep_ms(20);
        TICKLINE_LOCK_RELEASED(&lock);
        TICKLINE_FLOW_END(i);
        TICKLINE_ASYNC_END(i);
        TICKLINE_END(zone);
        TICKLINE_FRAME_END(MARKUP("frames"));
        TICKLINE_FRAME();
        TICKLINE_FRAME_IMAGE(picture, 4, 4, 0, false);
    }
    TICKLINE_POOL_FREE(MARKUP("pool"), &lock); /* a mistake, to have one explained */
    await_input();
}

SCENES({"live", live}, {"markup", markup})
