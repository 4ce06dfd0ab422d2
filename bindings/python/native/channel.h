/* tickline.Channel, and the functions for switches and the capture mask. */
#ifndef TL_PY_CHANNEL_H
#define TL_PY_CHANNEL_H

#include "interpreter.h"

#include <tickline/tickline.h>

typedef struct {
    PyObject ob_base;
    tickline_channel channel;
    PyObject *name; /* the bytes that `channel` points into */
} tl_py_channel;

extern PyTypeObject tl_py_channel_type;
extern PyMethodDef tl_py_channel_functions[];

/* Null is the default channel. False with an exception for anything but that or a Channel. */
bool tl_py_is_channel(PyObject *object);

#endif
