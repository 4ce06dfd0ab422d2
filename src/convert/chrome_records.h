/* The records that become events by themselves, whatever came before them. */
#ifndef TL_CONVERT_CHROME_RECORDS_H
#define TL_CONVERT_CHROME_RECORDS_H

#include "convert/chrome_output.h"

/* Writes nothing for any other kind. */
/* The site has the record's stack. */
void tl_chrome_add_record(tl_chrome *chrome, uint32_t thread, const tl_record *record,
                          const tl_site *site);

#endif
