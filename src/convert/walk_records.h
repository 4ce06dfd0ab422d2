/* The records that become events by themselves, whatever came before them. */
#ifndef TL_CONVERT_WALK_RECORDS_H
#define TL_CONVERT_WALK_RECORDS_H

#include "convert/walk_output.h"

/* Draws nothing for any other kind. The site has the record's stack. */
void tl_walk_add_record(tl_walk *walk, uint32_t thread, const tl_record *record,
                        const tl_site *site);

#endif
