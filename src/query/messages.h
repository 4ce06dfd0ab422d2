/* Messages and instants, in order of time. */
#ifndef TL_QUERY_MESSAGES_H
#define TL_QUERY_MESSAGES_H

#include "query/filter.h"
#include "query/table_listing.h"

typedef enum { TL_SEVERITY_TRACE = 1, TL_SEVERITY_INFO = 3, TL_SEVERITY_FATAL = 6 } tl_severity;

/* Instants, and messages that have none, are info. One from a later version is fatal. */
tl_severity tl_severity_of(const tl_record *record);
const char *tl_severity_name(tl_severity severity);
/* 0 if there is none of that name. */
tl_severity tl_severity_find(const char *name);

enum { TL_COLOR_SIZE = sizeof "#rrggbb" };
/* Empty for 0, which is no colour. */
tl_text tl_color_text(uint64_t color, char storage[TL_COLOR_SIZE]);

typedef struct {
    const tl_filter *common; /* its names are patterns of the whole text */
    tl_patterns parts;       /* patterns of any part of it */
    const tl_map *threads;   /* from tl_threads_choose; empty keeps all */
    tl_severity least;
} tl_message_filter;

extern const tl_columns tl_message_columns;

/* False when out of memory. Sets `had_gaps` as tl_replay_had_gaps. */
bool tl_messages_list(tl_trace *trace, const tl_message_filter *filter, tl_listing *listing,
                      bool *had_gaps);

#endif
