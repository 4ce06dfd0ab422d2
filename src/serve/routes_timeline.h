/* What the scheduler and call stacks add to a zone's answers (routes_timeline_zones.c). */
#ifndef TL_SERVE_ROUTES_TIMELINE_H
#define TL_SERVE_ROUTES_TIMELINE_H

#include "query/zone_groups.h"
#include "serve/route.h"

bool tl_answer_schedule(tl_request *request);

/* These append members, each after a comma. */

/* How it was spent, as far as the tracks know; nothing unless they have met a context switch. */
void tl_json_cpu_time(tl_request *request, const tl_place *place);
/* `stack`, which is null if the zone has none. */
void tl_json_zone_stack(tl_request *request, const tl_place *place);

#endif
