/* __enter__ and __exit__ that are cheap to bind.
 *
 * A `with` statement binds both each time. For ordinary methods that makes two objects which the
 * collector tracks, and costs more than all else that a zone does besides reading the timer. */
#ifndef TL_PY_SPECIAL_H
#define TL_PY_SPECIAL_H

#include "interpreter.h"

typedef PyObject *tl_py_special_function(PyObject *self);

/* Gives a ready type a method that ignores its arguments, of which it takes exactly so many. The
 * type's objects must not be able to be part of a cycle. False with an exception. */
bool tl_py_special_add(PyTypeObject *type, const char *name, tl_py_special_function *function,
                       Py_ssize_t argument_count);

#endif
