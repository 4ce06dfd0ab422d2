/* What SQLite lacks for looking at durations. */
#include "query/sql_source.h"

#include "base/text.h"
#include "format/measure.h"

typedef struct {
    tl_measure measure;
    tl_pool pool;
    unsigned percent;
} spread;

static void add_to_percentile(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    if (sqlite3_value_type(values[0]) == SQLITE_NULL)
        return;
    sqlite3_int64 ns = sqlite3_value_int64(values[0]), percent = sqlite3_value_int64(values[1]);
    if (sqlite3_value_type(values[0]) != SQLITE_INTEGER || ns < 0 ||
        sqlite3_value_type(values[1]) != SQLITE_INTEGER || percent < 1 || percent > 100) {
        sqlite3_result_error(
            context, "percentile_ns takes whole numbers: one of 0 or more, and one from 1 to 100",
            -1);
        return;
    }
    spread *self = sqlite3_aggregate_context(context, sizeof *self);
    if (self) {
        self->pool.allocator = &tl_heap;
        self->percent = (unsigned)percent;
        tl_measure_add(&self->measure, &self->pool, (uint64_t)ns, 0, false);
    }
    if (!self || self->pool.failed)
        sqlite3_result_error_nomem(context);
}

static void end_percentile(sqlite3_context *context) {
    spread *self = sqlite3_aggregate_context(context, 0);
    if (!self)
        return;
    if (!self->pool.failed)
        sqlite3_result_int64(context,
                             (sqlite3_int64)tl_measure_percentile(&self->measure, self->percent));
    tl_pool_free(&self->pool);
}

static void format_duration(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    int type = sqlite3_value_numeric_type(values[0]);
    if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
        return;
    sqlite3_int64 ns = sqlite3_value_int64(values[0]);
    tl_buffer text = tl_buffer_make(&tl_heap);
    tl_buffer_add_string(&text, ns < 0 ? "-" : "");
    tl_text_duration(&text, ns < 0 ? 0 - (uint64_t)ns : (uint64_t)ns);
    if (text.failed)
        sqlite3_result_error_nomem(context);
    else
        sqlite3_result_text(context, (char *)text.data, (int)text.size, SQLITE_TRANSIENT);
    tl_buffer_free(&text);
}

int tl_sql_add_functions(sqlite3 *handle) {
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    int result = sqlite3_create_function(handle, "percentile_ns", 2, flags, NULL, NULL,
                                         add_to_percentile, end_percentile);
    return result != SQLITE_OK ? result
                               : sqlite3_create_function(handle, "format_ns", 1, flags, NULL,
                                                         format_duration, NULL, NULL);
}
