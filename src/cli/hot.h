/* What the commands that read samples share: hot, source, and flame --samples. */
#ifndef TL_CLI_HOT_H
#define TL_CLI_HOT_H

#include "cli/report.h"
#include "query/hot.h"

/* clang-format off */
#define TL_SAMPLE_OPTIONS \
    {"thread", required_argument, NULL, 't'}, {"zone", required_argument, NULL, 'z'}, \
    {"counter", required_argument, NULL, 'c'}, {"inlined", no_argument, NULL, 'i'}
/* clang-format on */

#define TL_SAMPLE_HELP                                                                             \
    "  --zone PATTERN    only samples taken inside a zone of this name; may be repeated\n"         \
    "  --counter NAME    the samples of this counter, such as time, cycles or cache_misses\n"      \
    "  --inlined         count inlined functions on their own, not as part of their callers\n"

#define TL_SAMPLE_RANGE_HELP                                                                       \
    "  --thread PATTERN  only threads of this name, group or id; may be repeated\n"                \
    "  --from TIME       only samples taken at or after this time in the trace, such as 1.5s\n"    \
    "  --to TIME         only those taken before it (units: ns, us, ms, s, m, h)\n"

typedef struct {
    tl_sample_filter filter;
    tl_patterns of_threads;
    bool inlined;
    tl_hot hot; /* started, once the trace is open */

    bool is_started;
    tl_map threads;
    tl_buffer thread_words, zone_words;
} tl_sample_report;

tl_sample_report tl_sample_report_make(void);
void tl_sample_report_free(tl_sample_report *samples);

/* False if it is none of TL_SAMPLE_OPTIONS. Exits after a mistake. */
bool tl_sample_report_option(tl_sample_report *samples, int option);

/* After tl_report_open: completes the filter, and starts `hot`. On failure it says why, and sets
 * the report's status. */
bool tl_sample_report_start(tl_sample_report *samples, tl_report *report);

/* After gathering: says why no samples were kept. */
void tl_sample_report_none(const tl_sample_report *samples, const tl_report *report);

/* Warns of lost samples, of stacks that are cut short, and of code without symbols. */
void tl_sample_report_remarks(const tl_sample_report *samples, const tl_report *report);

#endif
