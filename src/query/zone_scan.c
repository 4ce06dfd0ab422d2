#include "query/zone_scan.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

bool tl_scan_next(tl_reader *reader, tl_scan_block *block, uint64_t first_ns, uint64_t last_ns) {
    tl_block_header *header = &block->header;
    do {
        block->offset = block->offset ? tl_block_end(block->offset, header) : reader->span->start;
        if (!tl_trace_find_block(reader->trace, &block->offset, reader->span->end, header))
            return false;
    } while (header->kind != TL_BLOCK_EVENTS || header->last_ns < first_ns ||
             header->first_ns > last_ns);
    return true;
}

void tl_scan_decode(tl_reader *reader, const tl_scan_block *block, const tl_visitor *visitor) {
    if (tl_reader_load(reader, block->offset, &block->header, TL_COLUMNS) &&
        !tl_reader_decode(reader, visitor) && !reader->out_of_memory)
        reader->trace->damaged = true;
}

static void note_arguments(void *context, tl_tally tally) {
    *(bool *)context |= tl_record_is_argument(tally.kind);
}

bool tl_scan_has_arguments(tl_reader *reader) {
    if (reader->span->first_ns > reader->span->last_ns) /* it has only the closing block */
        return false;
    bool any = false;
    return !tl_reader_visit_summary(reader,
                                    &(tl_visitor){.tally = note_arguments, .context = &any}) ||
           any;
}

tl_span_job tl_scan_job(tl_trace *trace, const tl_filter *filter) {
    return (tl_span_job){.trace = trace,
                         .from_ns = filter->from_ns ? tl_on_file_clock(trace, filter->from_ns) : 0,
                         .to_ns = tl_on_file_clock(trace, filter->to_ns)};
}

bool tl_scan_spans(const tl_span_job *job, const tl_buffer *spans) {
    tl_trace chosen = *job->trace;
    chosen.spans = *spans;
    tl_span_job over_chosen = *job;
    over_chosen.trace = &chosen;
    bool ok = !spans->size || tl_spans_run(&over_chosen);
    if (chosen.damaged)
        job->trace->damaged = true;
    return ok;
}

void tl_argument_text(tl_buffer *out, uint32_t kind, uint64_t value, tl_text text) {
    double real;
    memcpy(&real, &value, sizeof real);
    if (kind == TL_RECORD_ZONE_INT)
        tl_text_format(out, "%" PRId64, (int64_t)value);
    else if (kind != TL_RECORD_ZONE_REAL)
        tl_buffer_add(out, text.data, text.size);
    else if (isfinite(real))
        tl_text_json_real(out, real);
    else
        tl_buffer_add_string(out, isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity");
}
