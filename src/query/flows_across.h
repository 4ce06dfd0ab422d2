/* Which flow of another process a step or an end belongs to, when its own process has none of that
 * id. For flows_follow.c.
 *
 * Sibling processes often use the same ids for flows of their own, and one's end whose begin was
 * missed must not take a sibling's flow. So an end from elsewhere is at first only a claim. It
 * falls if the flow goes on in its own process, and stands once a second has passed without that.
 */
#ifndef TL_QUERY_FLOWS_ACROSS_H
#define TL_QUERY_FLOWS_ACROSS_H

#include "query/processes.h"
#include "query/replay.h"

/* A step or an end. */
typedef struct {
    uint64_t time_ns;
    uint32_t process, thread, site, zone_site;
    bool is_end;
    bool is_stale; /* a gap lies between its flow's begin and it */
} tl_flow_point;

/* One for each live flow. Those of one id form a list, by their processes. */
typedef struct {
    tl_key key;            /* the flow's */
    uint32_t older, newer; /* 0 for none */
    uint32_t site, last_process;
    uint64_t claim; /* the number of the claim on it, or 0 */
} tl_flow_link;

typedef struct {
    tl_key flow;
    tl_flow_point end;
} tl_flow_claim;

typedef struct {
    tl_replay *replay;
    tl_processes processes;
    tl_keyed links, newest; /* the second by id alone */
    tl_keyed private_sites; /* by process and site: another process began the same id there */
    tl_buffer claims;       /* tl_flow_claim, oldest first, numbered from 1 */
    uint64_t base, first;   /* the numbers of the buffer's first, and of the first not yet due */
} tl_crossing;

tl_crossing tl_crossing_make(tl_replay *replay);
void tl_crossing_free(tl_crossing *crossing);

/* Out of memory, these leave the replay `failed`. A flow is given by its key. */
void tl_crossing_add(tl_crossing *crossing, tl_key flow, uint32_t site);
void tl_crossing_remove(tl_crossing *crossing, tl_key flow);
void tl_crossing_note_step(tl_crossing *crossing, tl_key flow, uint32_t process);
void tl_crossing_claim(tl_crossing *crossing, tl_key flow, const tl_flow_point *end);

/* The process whose flow this step or end most likely belongs to; 0 if there is none. */
uint32_t tl_crossing_owner(const tl_crossing *crossing, const tl_event *event);

/* Each of these three gives a claim that still stands, or false or null. */
const tl_flow_claim *tl_crossing_claim_on(const tl_crossing *crossing, tl_key flow);
const tl_flow_claim *tl_crossing_claim_by(const tl_crossing *crossing, uint32_t process,
                                          uint64_t id);
/* The next that has waited long enough by `now_ns`. */
bool tl_crossing_next_due(tl_crossing *crossing, uint64_t now_ns, tl_flow_claim *due);

void tl_crossing_withdraw(tl_crossing *crossing, tl_key flow);

#endif
