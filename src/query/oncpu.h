/* How any stretch of any thread or fiber was spent: on a CPU and on which, preempted, or blocked.
 *
 *   tl_schedule schedule = tl_schedule_make();
 *   if (tl_schedule_load(&schedule, trace, UINT64_MAX, &error)) {
 *       tl_schedule_cursor cursor = tl_schedule_cursor_make(&schedule);
 *       tl_cpu_time spent = {0};
 *       tl_schedule_measure(&cursor, zone.thread, zone.start_ns, zone.duration_ns, &spent);
 *   }
 *   tl_schedule_free(&schedule);
 *
 * Each thread's spells are the leaves of a tree of sums, whose full nodes go to a spill. So memory
 * follows the threads, and a measurement reads a few nodes however long its stretch is. */
#ifndef TL_QUERY_ONCPU_H
#define TL_QUERY_ONCPU_H

#include "query/oncpu_follow.h"
#include "query/spill.h"
#include "query/table.h"

enum { TL_LISTED_CPUS = 1024 }; /* time on any other counts, but the CPU is not named */

/* All zeros is empty. */
typedef struct {
    uint64_t ns[TL_STATES];             /* by state; they add up to all that was measured */
    uint64_t cpus[TL_LISTED_CPUS / 64]; /* a bit for each that it ran on */
} tl_cpu_time;

void tl_cpu_time_merge(tl_cpu_time *into, const tl_cpu_time *more);
/* Whether any of it is. */
bool tl_cpu_time_is_known(const tl_cpu_time *time);

typedef struct {
    tl_keyed histories; /* by thread */
    tl_spill spill;
    uint64_t until_ns; /* how far the spells that have begun, and not ended, are known to last */
} tl_schedule;

tl_schedule tl_schedule_make(void);
void tl_schedule_free(tl_schedule *schedule);

/* Reads the switches up to a time on the file's clock. That is quick if the trace has none. */
bool tl_schedule_load(tl_schedule *schedule, tl_trace *trace, uint64_t until_ns, tl_error *error);

/* Or give it what a tl_switches finds. False when out of memory, or if the spill has failed. */
bool tl_schedule_begin(tl_schedule *schedule, const tl_spell *spell);
bool tl_schedule_end(tl_schedule *schedule, const tl_spell *spell);

static inline bool tl_schedule_is_empty(const tl_schedule *schedule) {
    return !schedule->histories.count;
}

enum { TL_LEAF_SPELLS = 128 };

/* The leaf last read, since the next zone mostly lies in it too. Any number may read a schedule at
 * once, and are of no use once it has changed. */
typedef struct {
    const tl_schedule *schedule;
    uint32_t thread;
    size_t count, at;
    /* The unfinished leaf is followed by a gap, the spell under way, and all time after that. */
    uint64_t edges_ns[TL_LEAF_SPELLS + 4], extras[TL_LEAF_SPELLS + 3];
} tl_schedule_cursor;

static inline tl_schedule_cursor tl_schedule_cursor_make(const tl_schedule *schedule) {
    return (tl_schedule_cursor){.schedule = schedule};
}

/* Adds to `sum`. The start is on the file's clock. What the spill cannot give back is unknown. */
void tl_schedule_measure(tl_schedule_cursor *cursor, uint32_t thread, uint64_t start_ns,
                         uint64_t duration_ns, tl_cpu_time *sum);

/* ---- As columns (oncpu_columns.c) ---- */

/* clang-format off */
#define TL_CPU_COLUMNS \
    {"on_cpu_ns", "on-CPU", TL_VALUE_NS}, {"preempted_ns", "preempted", TL_VALUE_NS}, \
    {"blocked_ns", "blocked", TL_VALUE_NS}, {"suspended_ns", "suspended", TL_VALUE_NS}, \
    {"unknown_ns", "unknown", TL_VALUE_NS}, {"cores", "cores", TL_VALUE_TEXT}
/* clang-format on */
enum { TL_CPU_CORES_COLUMN = TL_STATES, TL_CPU_COLUMN_COUNT };

/* Adds the CPUs that it ran on, as in "0-3,8". */
void tl_cpu_time_cores(tl_buffer *out, const tl_cpu_time *time);

/* `column` counts within TL_CPU_COLUMNS. If nothing is known, all are absent but the unknown time.
 */
tl_value tl_cpu_time_value(const tl_cpu_time *time, tl_text cores, size_t column);

/* A bit for each of TL_CPU_COLUMNS that says nothing of rows that add up to `all`. */
uint32_t tl_cpu_time_idle_columns(const tl_cpu_time *all);

/* The columns as members of a JSON object, without its braces. */
void tl_cpu_time_json(tl_buffer *out, const tl_cpu_time *time);

#endif
