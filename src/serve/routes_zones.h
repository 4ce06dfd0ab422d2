/* What the routes of docs/routes-zones.md share. */
#ifndef TL_SERVE_ROUTES_ZONES_H
#define TL_SERVE_ROUTES_ZONES_H

#include "query/zone.h"
#include "serve/route.h"

enum { TL_ROWS_BY_DEFAULT = 100 };

/* These append to the body. A site, a place and sums are members, without braces. */
void tl_json_site(tl_request *request, tl_text encoded, uint32_t run_time_color);
void tl_json_place(tl_request *request, const tl_place *place);
void tl_json_sums(tl_request *request, const tl_sums *sums);
/* The member `longest`, of `count` zones. */
void tl_json_longest(tl_request *request, uint64_t count, const tl_place *place);
/* An object: the ranking's zone at this place. */
void tl_json_ranked(tl_request *request, const tl_ranking *ranking, size_t place);
/* The member `rows`. */
void tl_json_ranking(tl_request *request, const tl_ranking *ranking, size_t offset);

typedef enum { TL_KEY_SITE, TL_KEY_THREAD, TL_KEY_VALUE } tl_group_key;

/* The members of groups, cut to `limit` rows. False when out of memory. */
bool tl_json_groups(tl_request *request, tl_groups *groups, tl_group_key key, size_t limit,
                    bool with_longest);

/* Reads `offset` and `limit`, and gives the length of ranking that they need. */
bool tl_request_ranks(tl_request *request, uint64_t *offset, uint64_t *most);

/* Finds the zone of `thread`, `depth`, `start_ns` and `duration_ns`. After true, the lineage must
 * be freed. */
bool tl_request_zone(tl_request *request, tl_lineage *lineage);

/* Fails the request unless `ok`. */
bool tl_request_had_memory(tl_request *request, bool ok);

/* routes_zones_find.c */
bool tl_answer_find(tl_request *request);
bool tl_answer_find_values(tl_request *request);
bool tl_answer_find_zones(tl_request *request);
bool tl_answer_find_next(tl_request *request);
bool tl_answer_find_previous(tl_request *request);
bool tl_answer_flame(tl_request *request);

#endif
