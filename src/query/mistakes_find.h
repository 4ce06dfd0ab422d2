/* All the mistakes in a trace that its reports would meet. */
#ifndef TL_QUERY_MISTAKES_FIND_H
#define TL_QUERY_MISTAKES_FIND_H

#include "query/mistakes.h"

/* `site` is encoded, and lasts for the call. It returns false when out of memory. */
typedef bool tl_mistake_function(void *context, tl_mistake mistake, tl_text site, uint64_t count);

/* `kinds` are the TL_KIND bits of the records that the trace has; nothing is read for a trace that
 * has none that pair. False when out of memory. */
bool tl_mistakes_find(tl_trace *trace, uint64_t kinds, const tl_filter *range,
                      tl_mistake_function *take, void *context);

#endif
