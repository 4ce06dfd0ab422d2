/* Reading no more of a span than a question about zones needs. For speed, the trace should also
 * have `skips_checks`. */
#ifndef TL_QUERY_ZONE_SCAN_H
#define TL_QUERY_ZONE_SCAN_H

#include "query/filter.h"
#include "query/spans.h"

/* An EVENTS block of the reader's span. Start with zeros. */
typedef struct {
    uint64_t offset;
    tl_block_header header;
} tl_scan_block;

/* Moves to the next block whose times touch [first_ns, last_ns]. */
bool tl_scan_next(tl_reader *reader, tl_scan_block *block, uint64_t first_ns, uint64_t last_ns);
void tl_scan_decode(tl_reader *reader, const tl_scan_block *block, const tl_visitor *visitor);

/* Whether the span may have text or arguments of zones. */
bool tl_scan_has_arguments(tl_reader *reader);

/* The filter's range on the file's clock, as a job that lacks its work. */
tl_span_job tl_scan_job(tl_trace *trace, const tl_filter *filter);

/* As tl_spans_run, but over `spans` (tl_span), which are begun in their order. */
bool tl_scan_spans(const tl_span_job *job, const tl_buffer *spans);

static inline bool tl_record_is_argument(uint32_t kind) {
    return kind == TL_RECORD_ZONE_TEXT ||
           (kind >= TL_RECORD_ZONE_INT && kind <= TL_RECORD_ZONE_STRING);
}

/* Appends the value of such a record, exactly, as text. */
void tl_argument_text(tl_buffer *out, uint32_t kind, uint64_t value, tl_text text);

#endif
