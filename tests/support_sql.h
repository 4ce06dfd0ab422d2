/* Queries on TRACE, within the test's own process. */
#ifndef TESTS_SUPPORT_SQL_H
#define TESTS_SUPPORT_SQL_H

#include "support_writer.h"

/* The rows, as "a,1 b,NULL ". The query must succeed. */
const char *sql_rows(const char *query);
#define SQL(...) sql_rows(format(__VA_ARGS__))
#define assert_rows(query, rows) assert_string_equal(sql_rows(query), rows)

/* Whether the last query found damage, and how many bytes it read once the trace was open. */
extern bool sql_met_damage;
uint64_t sql_bytes_read(void);

/* The query gives the same rows, in any order, as on plain copies of these tables (a list that ends
 * with null). Returns how many. */
size_t assert_same_as_on_copies(const char *const *tables, const char *query);

#endif
