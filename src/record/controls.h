/* The channels and parameters of what is being recorded, here or on another machine. The viewer's
 * threads call these while the recorder's is at work, so whoever provides them does the locking.
 * They are as tl_family's, and return within moments. */
#ifndef TL_RECORD_CONTROLS_H
#define TL_RECORD_CONTROLS_H

#include "drain/family.h"

typedef struct tl_controls {
    void (*list)(struct tl_controls *self, tl_control_visit *visit, void *context);
    bool (*switch_channel)(struct tl_controls *self, tl_text name, bool on);
    bool (*set_parameter)(struct tl_controls *self, tl_text name, int64_t value);
} tl_controls;

#endif
