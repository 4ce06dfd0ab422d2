/* The level's script: a fiber that gets a turn in each frame. A scene lasts for many.
 *
 * It can be told to make a mistake. Try: tickline run --set careless=true@1s -- game */
#include "game.h"

#include <stddef.h>

enum { FRAMES_IN_SCENE = 40 };

static const char *const scenes[] = {"gather", "chase", "scatter"};
static tickline_parameter *careless;
static char props[256]; /* the one block of the script's own allocator */
static bool has_scene;

static void end_scene(void) {
    if (!has_scene)
        return;
    TICKLINE_POOL_FREE("script", props);
    if (tickline_parameter_get(careless, false)) {
        TICKLINE_POOL_FREE("script", props);
        tickline_parameter_set(careless, false);
    }
    TICKLINE_ASYNC_END((uintptr_t)props);
}

static void begin_scene(size_t number) {
    TICKLINE_ZONE("begin scene");
    TICKLINE_ZONE_TEXT(scenes[number % (sizeof scenes / sizeof *scenes)]);
    TICKLINE_POOL_ALLOC("script", props, sizeof props);
    TICKLINE_ASYNC_BEGIN("scene", (uintptr_t)props);
    has_scene = true;
}

void script_start(void) {
    careless = TICKLINE_PARAMETER_BOOL("careless", false, NULL, NULL);
}

void script_resume(int frame) {
    TICKLINE_FIBER_ENTER("level script", 1);
    if (frame % FRAMES_IN_SCENE == 0) {
        end_scene();
        begin_scene((size_t)frame / FRAMES_IN_SCENE);
    }
    TICKLINE_BEGIN(step, "step");
    props[frame % FRAMES_IN_SCENE]++;
    TICKLINE_END(step);
    TICKLINE_FIBER_LEAVE();
}

void script_stop(void) {
    TICKLINE_FIBER_ENTER("level script", 1);
    end_scene();
    TICKLINE_FIBER_END(1);
}
