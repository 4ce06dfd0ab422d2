/* Which samples were taken inside zones of some names. A sample does not say: the kernel's records
 * and the program's come by different ways, so they are joined here, by thread and time. Samples
 * are held a batch at a time, and the zones of that stretch stream past them. */
#ifndef TL_QUERY_HOT_ZONES_H
#define TL_QUERY_HOT_ZONES_H

#include "format/reader.h"
#include "query/filter.h"

typedef struct {
    uint64_t time_ns, weight;
    uint32_t thread, stack;
    bool is_inside; /* tl_hot_sift sets it, and has the rest to itself */

    bool has_switch;
    uint32_t track, fiber;
    int32_t entered; /* zones that hold this sample and not the one before, less the reverse */
    uint64_t switch_ns;
} tl_held_sample;

/* What is worked out once for a query. Any number of sifters may share it. */
typedef struct {
    tl_patterns names;
    tl_buffer open;     /* tl_zone: those of the names that are open at the end of the file */
    tl_buffer switches; /* each thread's last change of fiber in each span */
} tl_hot_zones;

/* With no names it reads nothing. False when out of memory; free it either way. */
bool tl_hot_zones_start(tl_hot_zones *zones, tl_trace *trace, tl_patterns names);
void tl_hot_zones_free(tl_hot_zones *zones);

typedef struct {
    const tl_hot_zones *zones;
    tl_reader reader;
    tl_buffer fits; /* bool for each site of the reader's span */
    bool any_fits;

    tl_held_sample *samples;
    size_t count;
    uint64_t first_ns, last_ns;
    size_t last_place; /* where the zone before was looked for */
} tl_hot_sifter;

tl_hot_sifter tl_hot_sifter_make(const tl_hot_zones *zones, tl_trace *trace);
/* False if it ever ran out of memory. */
bool tl_hot_sifter_free(tl_hot_sifter *sifter);

/* Sets each one's `is_inside`, and changes their order. False when out of memory. */
bool tl_hot_sift(tl_hot_sifter *sifter, tl_held_sample *samples, size_t count);

#endif
