/* Starting and stopping files, the listener, the flight recorder and the monitor. These may wait,
 * so each lets go of the GIL meanwhile. */
#ifndef TL_PY_CONTROL_H
#define TL_PY_CONTROL_H

#include "interpreter.h"

extern PyMethodDef tl_py_control_functions[];

#endif
