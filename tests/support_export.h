/* Exporting TRACE to the file "out", and reading that with programs that share no code with ours.
 */
#ifndef TESTS_SUPPORT_EXPORT_H
#define TESTS_SUPPORT_EXPORT_H

#include "support_writer.h"

/* The words are the format and any options. It must succeed. */
process *export_trace(const char *const *words);
#define EXPORT(...) export_trace(WORDS(__VA_ARGS__))

/* The same, and then the lines of python/read_export.py. */
const char *read_back(const char *const *words);
#define READ_BACK(...) read_back(WORDS(__VA_ARGS__))

/* What protoc makes of "out", on one line. With a null `schema`, fields go by their numbers.
 * Otherwise every field must have a name in it, and the test is skipped if it is not there. */
const char *decoded(bool is_gzipped, const char *schema, const char *message);

const char *sorted_lines(const char *text);

void put_timed(tl_track *track, const char *name, uint64_t start_ns, uint64_t end_ns);
/* On a custom track. */
void put_placed(tl_track *track, const char *name, uint64_t start_ns, uint64_t end_ns);

/* A whole TRACE of random zones on the threads t0 to t2, in which most times are shared by several
 * events, and some zones are renamed or never end. Returns a line for each zone that starts in the
 * range, with its parents that do: "t0 outer>inner 100+20". */
const char *write_crowded_zones(uint64_t from_ns, uint64_t to_ns);

#endif
