/* What a route is given, and how it answers. Routes know nothing of HTTP's library, hold no
 * analysis of their own, and run on many threads at once. docs/routes.md lists them. */
#ifndef TL_SERVE_ROUTE_H
#define TL_SERVE_ROUTE_H

#include "query/filter.h"
#include "query/timeline.h"

typedef struct {
    tl_timeline *timeline;
    /* The file as it was when the request came, for this request alone. Its `watch` is cancelled
     * when the client goes away. */
    tl_trace *trace;
    const tl_snapshot *snapshot; /* what `trace` is a copy of */
    tl_buffer body;              /* the answer; if it has `failed`, that is reported instead */
    const char *type;            /* of the body; JSON unless the route changes it */
    unsigned status;
    struct tl_exchange *exchange; /* the server's */
    uint32_t process;             /* for tl_request_process */
} tl_request;

typedef struct {
    const char *path;
    const char *parameters; /* all that it takes, with spaces between; any other is refused */
    /* Returns false after tl_request_fail. */
    bool (*answer)(tl_request *request);
    bool is_long; /* it takes turns with other long ones, and reports progress under `job` */
    bool changes; /* it needs POST; the others need GET */
} tl_route;

/* Each ends with a null path. */
extern const tl_route tl_timeline_routes[], tl_report_routes[], tl_zone_routes[], tl_hot_routes[],
    tl_why_routes[], tl_diff_routes[], tl_sql_routes[];

/* Makes the answer {"error": ...}. Always false. */
bool tl_request_fail(tl_request *request, unsigned status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A parameter, decoded and terminated; null if it is absent. */
const char *tl_request_text(const tl_request *request, const char *name);

/* A decimal parameter of at most `most`. If it is absent, the first leaves `*value` alone. Both
 * fail the request, naming the parameter, if it is anything else. */
bool tl_request_number(tl_request *request, const char *name, uint64_t most, uint64_t *value);
bool tl_request_required(tl_request *request, const char *name, uint64_t most, uint64_t *value);

/* The `process` parameter, if it is given. `choice` points into the request. */
bool tl_request_process(tl_request *request, tl_choice *choice);

/* The members of /api/state that come from the file, without the braces. */
void tl_timeline_state_json(tl_buffer *out, tl_timeline *timeline);

#endif
