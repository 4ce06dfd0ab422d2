/* What becomes a slice on a thread's row: zones with their arguments, and the fibers it ran. It
 * takes each thread's zones and records in the order of the file. */
#ifndef TL_CONVERT_WALK_ZONES_H
#define TL_CONVERT_WALK_ZONES_H

#include "convert/walk_lanes.h"
#include "format/reader.h"

typedef struct {
    tl_walk *walk;
    tl_walk_lanes lanes;
    tl_map waiting;              /* open zones' arguments, by thread and depth */
    tl_map awaited;              /* by the same: open zones that start in the range */
    tl_map fibers, fiber_starts; /* by the thread that is running one: which, and since when */
} tl_walk_zones;

tl_walk_zones tl_walk_zones_make(tl_walk *walk);
/* Also writes the fibers that were still running. */
void tl_walk_zones_finish(tl_walk_zones *self);

/* For every zone that ends. If it is in the range this is true, and tl_walk_zones_add must follow.
 */
bool tl_walk_zones_take(tl_walk_zones *self, const tl_zone *zone);
void tl_walk_zones_add(tl_walk_zones *self, const tl_zone *zone, const tl_site *site,
                       uint64_t site_key);

/* For a zone that is still open after a block. */
void tl_walk_zones_await(tl_walk_zones *self, const tl_zone *zone);

/* Whether a zone or a fiber's run that started in the range is still to end. */
static inline bool tl_walk_zones_are_awaited(const tl_walk_zones *self) {
    return self->awaited.count || self->fiber_starts.count;
}

/* For the records from TL_RECORD_ZONE_TEXT to TL_RECORD_ZONE_STRING. */
void tl_walk_zones_attach(tl_walk_zones *self, uint32_t thread, const tl_record *record,
                          tl_text key);
void tl_walk_zones_attach_stack(tl_walk_zones *self, uint32_t thread, const tl_record *record,
                                tl_text stack);
void tl_walk_zones_switch_fiber(tl_walk_zones *self, uint32_t thread, const tl_record *record);

#endif
