/* Random traces of zones, written as TRACE and as a plain list. Steps of no time are common, so
 * that many zones start and end together, and blocks and spans are tiny. */
#ifndef TESTS_SUPPORT_ZONES_H
#define TESTS_SUPPORT_ZONES_H

#include "query/zone_groups.h"
#include "support_writer.h"

enum { KNOWN_THREADS = 4, KNOWN_SITES = 6, NO_PARENT = -1 }; /* the last thread is a custom track */

typedef struct {
    tl_place place;
    uint64_t child_ns;
    uint32_t site;
    int parent; /* a place in the list */
    tl_zone_fate fate;
    bool is_open;           /* at the end of a file that has no closing block */
    char text[8], size[24]; /* the last text, and the last of the argument "size"; or empty */
    const char *given;      /* all of its text and arguments, as "=text size=12 " */
} known_zone;

typedef struct {
    known_zone *zones; /* as they begin */
    size_t count;
    tl_trace trace;
} known_trace;

/* Uses random_below. Close `trace` afterwards. */
void make_known_trace(known_trace *known);

/* "Alpha", "beta", "alphabet" and so on; the line is 1 more than the number. */
tl_site known_site(uint32_t site);
uint32_t known_site_of(tl_text encoded);

/* Half of the time everything; otherwise from one zone's start to another's. */
void random_range(const known_trace *known, uint64_t *from_ns, uint64_t *to_ns);

tl_sums known_sums(const known_zone *zone);
void assert_same_place(tl_place actual, tl_place expected);
/* The longest is compared by its duration alone. */
void assert_same_sums(const tl_sums *actual, const tl_sums *expected);

#endif
