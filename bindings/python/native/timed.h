/* What the decorator makes of a function: a callable that puts a zone around each call, adds no
 * frame to tracebacks, and otherwise stands in for the function. */
#ifndef TL_PY_TIMED_H
#define TL_PY_TIMED_H

#include "interpreter.h"

extern PyTypeObject tl_py_timed_type;

#endif
