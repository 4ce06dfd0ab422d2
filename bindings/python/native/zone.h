/* tickline.zone() and the context manager that it returns. */
#ifndef TL_PY_ZONE_H
#define TL_PY_ZONE_H

#include "site.h"

extern PyTypeObject tl_py_zone_type;
extern PyMethodDef tl_py_zone_functions[];

/* Once the type is ready. */
bool tl_py_zones_init(void);

/* A Zone that is recorded at `site` wherever it is entered, as an async zone. `text` is a str or
 * null, here and below. */
PyObject *tl_py_zone_at(tl_py_site *site, PyObject *text);

/* False with an exception. */
bool tl_py_zone_add_text(tickline_zone zone, PyObject *text);

#endif
