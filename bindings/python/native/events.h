/* The events that are one call each: frames, plots, messages, instants, flows and the like. */
#ifndef TL_PY_EVENTS_H
#define TL_PY_EVENTS_H

#include "interpreter.h"

extern PyMethodDef tl_py_event_functions[];

bool tl_py_events_init(void);

#endif
