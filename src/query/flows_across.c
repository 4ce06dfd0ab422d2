#include "query/flows_across.h"

#include "query/mistakes.h"

/* These bound the time for one record, and the memory for claims. */
enum { MOST_SEARCHED = 64, MOST_CLAIMS = 1 << 15 };

typedef struct {
    tl_key key;
    uint32_t process;
} list_head;

tl_crossing tl_crossing_make(tl_replay *replay) {
    return (tl_crossing){replay,
                         tl_processes_make(replay->trace),
                         TL_KEYED(tl_flow_link),
                         TL_KEYED(list_head),
                         TL_KEYED(tl_key),
                         tl_buffer_make(&tl_heap),
                         1,
                         1};
}

void tl_crossing_free(tl_crossing *crossing) {
    tl_processes_free(&crossing->processes);
    tl_keyed_free(&crossing->links);
    tl_keyed_free(&crossing->newest);
    tl_keyed_free(&crossing->private_sites);
    tl_buffer_free(&crossing->claims);
}

/* ---- The flows of an id ---- */

static tl_flow_link *link_of(const tl_crossing *self, uint32_t process, uint64_t id) {
    return process ? tl_keyed_find(&self->links, process, id) : NULL;
}

static tl_flow_link *newest_link(const tl_crossing *self, uint64_t id) {
    const list_head *head = tl_keyed_find(&self->newest, 0, id);
    return head ? link_of(self, head->process, id) : NULL;
}

void tl_crossing_add(tl_crossing *crossing, tl_key flow, uint32_t site) {
    list_head *head = flow.scope ? tl_keyed_put(&crossing->newest, 0, flow.id) : NULL;
    tl_flow_link *added = head ? tl_keyed_put(&crossing->links, flow.scope, flow.id) : NULL;
    crossing->replay->failed |= flow.scope && !added;
    if (!added)
        return;
    *added = (tl_flow_link){added->key, head->process, .site = site, .last_process = flow.scope};
    head->process = flow.scope;
    tl_flow_link *older = link_of(crossing, added->older, flow.id);
    if (older)
        older->newer = flow.scope;
    if (older && older->site == site)
        crossing->replay->failed |= !tl_keyed_put(&crossing->private_sites, flow.scope, site) ||
                                    !tl_keyed_put(&crossing->private_sites, added->older, site);
}

void tl_crossing_remove(tl_crossing *crossing, tl_key flow) {
    tl_flow_link *gone = link_of(crossing, flow.scope, flow.id);
    if (!gone)
        return;
    tl_flow_link *older = link_of(crossing, gone->older, flow.id),
                 *newer = link_of(crossing, gone->newer, flow.id);
    list_head *head = newer ? NULL : tl_keyed_find(&crossing->newest, 0, flow.id);
    if (older)
        older->newer = gone->newer;
    if (newer)
        newer->older = gone->older;
    else if (older)
        head->process = gone->older;
    else
        tl_keyed_remove(&crossing->newest, head);
    tl_keyed_remove(&crossing->links, gone);
}

void tl_crossing_note_step(tl_crossing *crossing, tl_key flow, uint32_t process) {
    tl_flow_link *link = link_of(crossing, flow.scope, flow.id);
    if (link)
        link->last_process = process;
}

/* 0 if it cannot be the one. */
static int likelihood(const tl_crossing *self, const tl_flow_link *link, uint32_t process) {
    uint32_t owner = link->key.scope;
    if (link->claim)
        return 0;
    if (link->last_process == process)
        return 3;
    if (tl_replay_has_missed(self->replay, process) &&
        tl_keyed_find(&self->private_sites, process, link->site))
        return 0;
    return 1 + (tl_processes_kinship(&self->processes, process)->parent == owner ||
                tl_processes_kinship(&self->processes, owner)->parent == process);
}

/* Of equals the oldest, as in a queue. */
uint32_t tl_crossing_owner(const tl_crossing *crossing, const tl_event *event) {
    uint32_t owner = 0;
    const tl_flow_link *link = newest_link(crossing, event->record.value);
    for (int searched = 0, best = 1; link && searched < MOST_SEARCHED; searched++) {
        int own = likelihood(crossing, link, event->process);
        if (own >= best) {
            best = own;
            owner = link->key.scope;
        }
        link = link_of(crossing, link->older, link->key.id);
    }
    return owner;
}

/* ---- Claims ---- */

static tl_flow_claim *numbered(const tl_crossing *self, uint64_t number) {
    return &TL_ITEMS(tl_flow_claim, &self->claims)[number - self->base];
}

static uint64_t next_number(const tl_crossing *self) {
    return self->base + TL_LENGTH(tl_flow_claim, &self->claims);
}

void tl_crossing_claim(tl_crossing *crossing, tl_key flow, const tl_flow_point *end) {
    tl_flow_link *link = link_of(crossing, flow.scope, flow.id);
    tl_buffer_add(&crossing->claims, &(tl_flow_claim){flow, *end}, sizeof(tl_flow_claim));
    crossing->replay->failed |= crossing->claims.failed;
    if (link && !crossing->claims.failed)
        link->claim = next_number(crossing) - 1;
}

void tl_crossing_withdraw(tl_crossing *crossing, tl_key flow) {
    tl_flow_link *link = link_of(crossing, flow.scope, flow.id);
    if (link)
        link->claim = 0;
}

const tl_flow_claim *tl_crossing_claim_on(const tl_crossing *crossing, tl_key flow) {
    const tl_flow_link *link = link_of(crossing, flow.scope, flow.id);
    return link && link->claim ? numbered(crossing, link->claim) : NULL;
}

const tl_flow_claim *tl_crossing_claim_by(const tl_crossing *crossing, uint32_t process,
                                          uint64_t id) {
    const tl_flow_link *link = newest_link(crossing, id);
    for (int searched = 0; link && searched < MOST_SEARCHED; searched++) {
        if (link->claim && numbered(crossing, link->claim)->end.process == process)
            return numbered(crossing, link->claim);
        link = link_of(crossing, link->older, id);
    }
    return NULL;
}

bool tl_crossing_next_due(tl_crossing *crossing, uint64_t now_ns, tl_flow_claim *due) {
    uint64_t end = next_number(crossing);
    if (crossing->first - crossing->base > end - crossing->first) {
        crossing->claims.size = (end - crossing->first) * sizeof *due;
        memmove(crossing->claims.data, numbered(crossing, crossing->first), crossing->claims.size);
        crossing->base = crossing->first;
    }
    for (; crossing->first < end; crossing->first++) {
        *due = *numbered(crossing, crossing->first);
        if (now_ns - due->end.time_ns <= TL_LATE_NS && end - crossing->first <= MOST_CLAIMS &&
            now_ns != UINT64_MAX)
            return false;
        tl_flow_link *link = link_of(crossing, due->flow.scope, due->flow.id);
        if (link && link->claim == crossing->first) {
            link->claim = 0;
            return true;
        }
    }
    return false;
}
