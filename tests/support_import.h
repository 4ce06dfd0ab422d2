/* For the tests of importing: small files, and all that a trace holds as lines of text. */
#ifndef TESTS_SUPPORT_IMPORT_H
#define TESTS_SUPPORT_IMPORT_H

#include "convert/import.h"
#include "support_writer.h"

#define INPUT "in.json"

/* Writes INPUT, with a double quote for each apostrophe, which is easier to read in C. */
void write_json(const char *text);
/* The same, and imports it to TRACE, which must succeed. Returns what the command said. */
const char *import_json(const char *text);
/* The same for an import that must fail, and leave no TRACE. */
const char *refuse_json(const char *text);

/* Imports INPUT to TRACE in this process. */
bool import_here(tl_import_sizes sizes, tl_import_result *result, tl_error *error);

/* A line for each, in order of time and then of the line. A thread is its name or else its id.
 *   "THREAD START+DURATION DEPTH NAME", and then the fate if it is not finished
 *   "THREAD TIME KIND NAME VALUE EXTRA TEXT" */
const char *zone_lines(const char *path);
const char *record_lines(const char *path);

/* The same order, for lines that a test expects. `lines` is then freed. */
void add_line(tl_buffer *lines, uint64_t time_ns, const char *line);
const char *join_lines(tl_buffer *lines);

/* Of one member of the rows that have this name. */
long long sum_by_name(const json_t *rows, const char *name, const char *key);

/* Says where long texts first differ. */
void assert_same_lines(const char *found, const char *expected);

#endif
