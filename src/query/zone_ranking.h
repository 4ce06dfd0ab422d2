/* The first few zones in some order, out of any number. */
#ifndef TL_QUERY_ZONE_RANKING_H
#define TL_QUERY_ZONE_RANKING_H

#include "query/table_listing.h"
#include "query/zone_groups.h"

enum { TL_RANKING_LIMIT = 5000 }; /* the most that the viewer asks for */

typedef enum { TL_SLOWEST_FIRST, TL_EARLIEST_FIRST, TL_LATEST_FIRST } tl_zone_order;

typedef struct {
    tl_place place;
    uint64_t self_ns;
    uint32_t site; /* in the ranking's `sites` */
} tl_ranked;

typedef struct {
    tl_zone_order order;
    size_t most;
    bool has_bar; /* `most` zones are known that are no worse than `bar` */
    tl_place bar;
    tl_buffer items; /* tl_ranked; in order after tl_ranking_settle */
    tl_intern sites; /* encoded */
    bool failed;     /* out of memory */
} tl_ranking;

tl_ranking tl_ranking_make(tl_zone_order order, size_t most);
/* An empty one that turns away what `ranking` would, to be merged into it later. */
tl_ranking tl_ranking_branch(const tl_ranking *ranking);
void tl_ranking_free(tl_ranking *ranking);

bool tl_ranking_beats_bar(const tl_ranking *ranking, const tl_place *place);

static inline bool tl_ranking_wants(const tl_ranking *ranking, const tl_place *place) {
    if (!ranking->has_bar)
        return true;
    if (ranking->order == TL_SLOWEST_FIRST && place->duration_ns < ranking->bar.duration_ns)
        return false;
    return tl_ranking_beats_bar(ranking, place);
}

/* Whether it could want a zone that starts within these times and is no longer than `longest_ns`.
 */
bool tl_ranking_may_want(const tl_ranking *ranking, uint64_t first_ns, uint64_t last_ns,
                         uint64_t longest_ns);

void tl_ranking_add(tl_ranking *ranking, tl_place place, uint64_t self_ns, tl_text site);
/* Leaves `into` settled. */
void tl_ranking_merge(tl_ranking *into, const tl_ranking *ranking);
void tl_ranking_settle(tl_ranking *ranking);

/* zone_ranking_list.c. The text table is left without the columns that say nothing. */
extern const tl_columns tl_ranking_columns;
bool tl_ranking_list(const tl_ranking *finished, const tl_ranking *began_before, tl_trace *trace,
                     tl_listing *listing, tl_error *error);

static inline void tl_ranking_offer(tl_ranking *ranking, const tl_reader *reader,
                                    const tl_zone *zone) {
    tl_place place = tl_place_of(zone);
    if (tl_ranking_wants(ranking, &place))
        tl_ranking_add(ranking, place, zone->duration_ns - zone->child_ns,
                       tl_reader_site(reader, zone->site));
}

static inline size_t tl_ranking_count(const tl_ranking *ranking) {
    return TL_LENGTH(tl_ranked, &ranking->items);
}

static inline const tl_ranked *tl_ranking_at(const tl_ranking *ranking, size_t place) {
    return &TL_ITEMS(tl_ranked, &ranking->items)[place];
}

#endif
