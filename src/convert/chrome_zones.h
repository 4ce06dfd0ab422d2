/* What becomes a slice on a thread's row: zones with their arguments, and the fibers it ran. It
 * takes each thread's zones and records in the order of the file. */
#ifndef TL_CONVERT_CHROME_ZONES_H
#define TL_CONVERT_CHROME_ZONES_H

#include "convert/chrome_lanes.h"
#include "format/reader.h"

typedef struct {
    tl_chrome *chrome;
    tl_chrome_lanes lanes;
    tl_map waiting;              /* open zones' arguments, by thread and depth */
    tl_map fibers, fiber_starts; /* by the thread that is running one: which, and since when */
} tl_chrome_zones;

tl_chrome_zones tl_chrome_zones_make(tl_chrome *chrome);
/* Also writes the fibers that were still running. */
void tl_chrome_zones_finish(tl_chrome_zones *self);

void tl_chrome_zones_add(tl_chrome_zones *self, const tl_zone *zone, const tl_site *site);
/* For the records from TL_RECORD_ZONE_TEXT to TL_RECORD_ZONE_STRING. */
void tl_chrome_zones_attach(tl_chrome_zones *self, uint32_t thread, const tl_record *record,
                            tl_text key);
void tl_chrome_zones_attach_stack(tl_chrome_zones *self, uint32_t thread, const tl_record *record,
                                  tl_text stack);
void tl_chrome_zones_switch_fiber(tl_chrome_zones *self, uint32_t thread, const tl_record *record);

#endif
