/* Pairing a GPU's begins, ends and timestamps into zones. Memory follows the queries in flight.
 *
 * A zone is held by its stream's stack until it ends, by each of its two queries until that has its
 * timestamp, and by the zones inside it. It is *placed* once it has both timestamps, and *settled*
 * once nothing holds it, since only then is the time of its children known. */
#ifndef TL_QUERY_GPU_FOLLOW_H
#define TL_QUERY_GPU_FOLLOW_H

#include "query/gpu_contexts.h"
#include "query/mistakes.h"

typedef enum {
    TL_GPU_WAITING,
    TL_GPU_PLACED,
    TL_GPU_UNTIMED,  /* through a mistake, a gap or the end of the trace */
    TL_GPU_LEFT_OUT, /* masked off or cancelled */
} tl_gpu_fate;

/* Times are on the file's clock. */
typedef struct tl_gpu_zone {
    tl_gpu_context *context;
    tl_gpu_fate fate;
    uint32_t site, depth;
    uint32_t thread, zone_site;       /* where its begin was issued */
    uint64_t issued_ns, submitted_ns; /* the same, unless its stream was submitted */
    uint64_t start_ns, duration_ns;   /* once it is placed */
    uint64_t child_ns;                /* once it is settled */
    bool is_nested;                   /* inside another of its site */

    /* The rest is private. */
    bool is_counted, is_unsubmitted;
    uint8_t stamps; /* a bit for each timestamp that has come */
    uint64_t holders;
    struct {
        uint64_t ticks, issued_ns, stamped_ns;
    } edges[2];
    struct tl_gpu_stream *stream;
    struct tl_gpu_zone *below, *parent; /* the second passes over those left out */
    struct tl_gpu_zone *previous, *next;
} tl_gpu_zone;

/* A start before the submission is the error of a calibration. */
static inline uint64_t tl_gpu_zone_delay(const tl_gpu_zone *zone) {
    return zone->start_ns - tl_min(zone->start_ns, zone->submitted_ns);
}

/* When its end was issued, once it is placed. */
static inline uint64_t tl_gpu_zone_closed(const tl_gpu_zone *zone) {
    return zone->edges[1].issued_ns;
}

/* Either function may be null. Neither hears of zones that are left out. */
typedef struct {
    void (*placed)(void *context, const tl_gpu_zone *zone);
    void (*settled)(void *context, const tl_gpu_zone *zone);
    void *context;
} tl_gpu_visitor;

typedef struct {
    tl_mistakes *mistakes;
    tl_gpu_visitor visitor;
    tl_gpu_contexts contexts;
    tl_keyed open_sites; /* how many of each are on each stream's stack */
    size_t held;         /* zones and queries */
    bool is_revised;     /* a calibration came after zones were placed without it */
} tl_gpu;

/* Call it once the mistakes' replay has its `wait`, if any. Without one, this reads the trace. */
void tl_gpu_start(tl_gpu *gpu, tl_mistakes *mistakes, tl_gpu_visitor visitor);
/* For records of TL_GPU_KINDS. */
void tl_gpu_take(tl_gpu *gpu, const tl_event *event);
/* Settles all that is left. The contexts last until tl_gpu_free. */
void tl_gpu_finish(tl_gpu *gpu);
void tl_gpu_free(tl_gpu *gpu);

#endif
