/* What a game does with the profiler from inside: it reads its own frames, as for an on-screen
 * overlay, sends pictures of them, and takes settings from the recorder.
 *
 * Try: tickline run --set pictures=false@1s -- game */
#include "game.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { SHRINK = 8, THUMBNAIL = SIDE / SHRINK, FRAMES_BETWEEN_PICTURES = 10 };

static atomic_bool wants_pictures = true, is_watched;
static tickline_watch watch;
static char worst[200];
static uint64_t worst_ns;

/* These two run on Tickline's own thread. */
static void on_pictures(void *context, const char *name, int64_t value) {
    (void)context, (void)name;
    wants_pictures = value;
}

static void on_change(void *context, uint64_t mask, int is_recording) {
    (void)context;
    is_watched = is_recording && mask;
}

void overlay_start(void) {
    (void)TICKLINE_PARAMETER_BOOL("pictures", true, on_pictures, NULL);
    is_watched = tickline_is_recording();
    watch = tickline_watch_add(on_change, NULL);
    (void)tickline_monitor_start(NULL);
}

static void send_picture(const uint8_t *screen) {
    TICKLINE_FUNCTION_IN(gfx);
    static uint8_t rgba[THUMBNAIL * THUMBNAIL][4];
    memset(rgba, 0, sizeof rgba);
    for (int y = 0; y < SIDE; y += 2)
        for (int x = 0; x < SIDE; x += 2)
            rgba[y / SHRINK * THUMBNAIL + x / SHRINK][1] |= screen[y * SIDE + x];
    TICKLINE_FRAME_IMAGE_IN(gfx, rgba, THUMBNAIL, THUMBNAIL, 1, false);
}

/* A real overlay would draw the zones. This remembers the slowest frame's longest inner one. */
static void read_last_frame(void) {
    const tickline_monitor_frame *frame = tickline_monitor_acquire();
    const tickline_monitor_zone *longest = NULL;
    for (size_t i = 0; frame && i < frame->main_thread->zone_count; i++) {
        const tickline_monitor_zone *zone = &frame->main_thread->zones[i];
        if (zone->depth == 2 && (!longest || zone->duration_ns > longest->duration_ns))
            longest = zone;
    }
    if (longest && frame->duration_ns > worst_ns) {
        worst_ns = frame->duration_ns;
        (void)snprintf(worst, sizeof worst,
                       "game: the slowest frame took %.1f ms, %.1f of them in \"%s\"\n",
                       (double)worst_ns / 1e6, (double)longest->duration_ns / 1e6, longest->name);
    }
    tickline_monitor_release(frame);
}

void overlay_update(int frame, const uint8_t *screen) {
    /* As a script's binding would do it: the site is made at run time, once. */
    static tickline_site *site;
    if (!site)
        site = tickline_site_register(&gfx, "overlay", "draw", "overlay.script", 1, 0);
    tickline_zone_push(site);
    read_last_frame();
    if (is_watched && wants_pictures && frame % FRAMES_BETWEEN_PICTURES == 0)
        send_picture(screen);
    tickline_zone_pop();
}

void overlay_stop(void) {
    tickline_monitor_stop();
    tickline_watch_remove(watch);
    (void)fputs(worst, stdout);
}
