/* Who is in a trace that has another source beside its drains. Either may meet a process or a
 * thread first, and it must have one id in the file. So a drain that has a census adds neither to
 * the writer, but asks. */
#ifndef TL_DRAIN_CENSUS_H
#define TL_DRAIN_CENSUS_H

#include "format/writer.h"

typedef struct {
    uint32_t id, parent_id; /* the system's */
    uint32_t own_id;        /* what it calls itself, which differs in a container */
    uint64_t time_ns;       /* some moment at which it ran this program */
    tl_text program;
    tl_text arguments; /* each ends in a null byte */
} tl_arrival;

/* Adds a process to the writer, with the facts that need no arena. Returns its id in the file. */
uint32_t tl_arrival_add(tl_writer *writer, const tl_arrival *arrival);
void tl_arrival_add_arguments(tl_writer *writer, uint32_t process, tl_text arguments);

typedef struct tl_census {
    /* In place of tl_arrival_add. It may select tracks. */
    uint32_t (*process)(struct tl_census *self, const tl_arrival *arrival);
    /* In place of tl_writer_add_track, for a thread that was alive at `time_ns`. The track is the
     * caller's, and so is the naming of the thread from then on. */
    tl_track *(*thread)(struct tl_census *self, uint32_t process, uint32_t own_id,
                        uint64_t time_ns);
    /* Whether it has exited, or gone on to another program, which a drain may not notice. */
    bool (*has_ended)(struct tl_census *self, uint32_t process);
    /* The other source has nothing left to write from before then. */
    uint64_t settled_ns;
} tl_census;

#endif
