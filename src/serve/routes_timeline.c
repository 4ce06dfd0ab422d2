#include "serve/route.h"

#include "base/text.h"

#include <inttypes.h>

const tl_route tl_timeline_routes[] = {{0}};

void tl_timeline_state_json(tl_buffer *out, tl_timeline *timeline) {
    const tl_snapshot *now = tl_timeline_take(timeline);
    tl_text_format(out, "\"end_ns\":%" PRIu64,
                   tl_trace_since_start(&now->trace, now->trace.last_ns));
    tl_timeline_give_back(timeline, now, false);
}
