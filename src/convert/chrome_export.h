/* A trace as Chrome Trace Event JSON, written as it is read. */
#ifndef TL_CONVERT_CHROME_EXPORT_H
#define TL_CONVERT_CHROME_EXPORT_H

#include "format/trace.h"

#include <stdio.h>

/* False when out of memory; the caller checks `out` for errors. */
bool tl_chrome_export(tl_trace *trace, FILE *out);

#endif
