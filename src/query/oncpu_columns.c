#include "query/oncpu.h"

#include "base/text.h"

static const uint32_t state_of_column[TL_STATES] = {
    TL_STATE_RUNNING, TL_STATE_PREEMPTED, TL_STATE_BLOCKED, TL_STATE_SUSPENDED, TL_STATE_UNKNOWN};

static bool ran_on(const tl_cpu_time *time, size_t cpu) {
    return cpu < TL_LISTED_CPUS && (time->cpus[cpu / 64] >> cpu % 64 & 1);
}

void tl_cpu_time_cores(tl_buffer *out, const tl_cpu_time *time) {
    const char *between = "";
    for (size_t cpu = 0; cpu < TL_LISTED_CPUS; cpu++) {
        if (!ran_on(time, cpu))
            continue;
        size_t first = cpu;
        while (ran_on(time, cpu + 1))
            cpu++;
        tl_text_format(out, "%s%zu", between, first);
        if (cpu > first)
            tl_text_format(out, "-%zu", cpu);
        between = ",";
    }
}

tl_value tl_cpu_time_value(const tl_cpu_time *time, tl_text cores, size_t column) {
    bool is_known = tl_cpu_time_is_known(time);
    if (column == TL_CPU_CORES_COLUMN)
        return is_known ? tl_text_value(cores) : TL_ABSENT;
    uint32_t state = state_of_column[column];
    return is_known || state == TL_STATE_UNKNOWN ? tl_number_value(time->ns[state]) : TL_ABSENT;
}

uint32_t tl_cpu_time_idle_columns(const tl_cpu_time *all) {
    if (!tl_cpu_time_is_known(all))
        return (1 << TL_CPU_COLUMN_COUNT) - 1;
    uint32_t idle = 0;
    for (size_t column = 0; column < TL_STATES; column++) {
        uint32_t state = state_of_column[column];
        if ((state == TL_STATE_SUSPENDED || state == TL_STATE_UNKNOWN) && !all->ns[state])
            idle |= UINT32_C(1) << column;
    }
    return idle;
}

void tl_cpu_time_json(tl_buffer *out, const tl_cpu_time *time) {
    static const tl_column columns[] = {TL_CPU_COLUMNS};
    tl_buffer cores = tl_buffer_make(&tl_heap);
    tl_cpu_time_cores(&cores, time);
    tl_value row[TL_CPU_COLUMN_COUNT];
    for (size_t column = 0; column < TL_CPU_COLUMN_COUNT; column++)
        row[column] = tl_cpu_time_value(time, tl_buffer_text(&cores), column);
    tl_row_members_json(out, (tl_columns)TL_COLUMNS_OF(columns), row);
    out->failed |= cores.failed;
    tl_buffer_free(&cores);
}
