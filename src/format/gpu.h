/* The fields of the GPU's records. */
#ifndef TL_FORMAT_GPU_H
#define TL_FORMAT_GPU_H

#include "format/format.h"

#define TL_GPU_KINDS                                                                               \
    (TL_KIND(GPU_CONTEXT) | TL_KIND(GPU_BEGIN) | TL_KIND(GPU_SKIP) | TL_KIND(GPU_END) |            \
     TL_KIND(GPU_TIMESTAMP) | TL_KIND(GPU_CANCEL) | TL_KIND(GPU_SUBMIT))

/* What a TL_RECORD_GPU_CONTEXT has in place of a query. */
typedef enum {
    TL_GPU_CREATED,    /* extra: a tick's nanoseconds, as a double's bits; text: API, valid bits */
    TL_GPU_NAMED,      /* text; extra: more than that of any earlier name */
    TL_GPU_CALIBRATED, /* extra: the counter; text: the time at which it read that, in 8 bytes */
    TL_GPU_DESTROYED
} tl_gpu_change;

/* Every such record's value. */
static inline uint64_t tl_gpu_id(uint32_t context, uint32_t query) {
    return (uint64_t)context << 32 | query;
}
#define TL_GPU_CONTEXT(value) ((uint32_t)((value) >> 32))
#define TL_GPU_QUERY(value) ((uint32_t)(value))

/* When a timestamp came, or a stream was submitted. A cut has those from after its end at that end,
 * with a number as their text that says how much later they were. */
static inline uint64_t tl_gpu_record_time(const tl_record *record) {
    tl_input input = tl_input_of(record->text);
    uint64_t later_ns = record->text.size ? tl_input_number(&input) : 0;
    return record->time_ns + tl_min(later_ns, UINT64_MAX - record->time_ns);
}

/* False if the record is no calibration. Its time is not the record's own: it may have been made
 * long before the trace. */
static inline bool tl_gpu_calibration_time(const tl_record *record, int64_t *cpu_ns) {
    if (record->kind != TL_RECORD_GPU_CONTEXT || TL_GPU_QUERY(record->value) != TL_GPU_CALIBRATED ||
        record->text.size < sizeof *cpu_ns)
        return false;
    memcpy(cpu_ns, record->text.data, sizeof *cpu_ns);
    return true;
}

#endif
