/* Two builds of one program, so far apart that no load can blur them. */
#include "subject.h"

enum { FRAMES = 40 };

static void build(bool is_new) {
    for (int frame = 0; frame < FRAMES; frame++) {
        TICKLINE_FRAME();
        if (is_new) {
            TICKLINE_ZONE("<b>work</b>");
            sleep_ms(3);
        } else {
            TICKLINE_ZONE("<b>work</b>");
        }
        make_zones(5);
        TICKLINE_ZONEF("%s", is_new ? "added" : "removed");
    }
    TICKLINE_FRAME();
}

static void old_build(void) {
    build(false);
}

static void new_build(void) {
    build(true);
}

SCENES({"old_build", old_build}, {"new_build", new_build})
