/* Call stacks for a TRACE that is made by hand (support_writer.h). */
#ifndef TESTS_SUPPORT_STACKS_H
#define TESTS_SUPPORT_STACKS_H

#include "support_writer.h"

/* As put_record. `calls` is like "leaf:12 inner+outer:30 ? main", innermost first: each word is a
 * frame of the module /bin/game, in src/game.c, at line 1 unless it says. A plus joins inlined
 * calls to their function, and "?" is a frame with no symbol. */
void put_stacked(tl_track *track, tl_site site, tl_record record, const char *calls);

/* A sample of one millisecond. `own` is the process's own track, or null for the first's. */
void put_sample(tl_track *own, const tl_track *thread, uint64_t time_ns, const char *calls);

#endif
