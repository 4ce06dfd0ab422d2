/* Telling from a function's bytecode whether a zone that it enters is sure to nest. */
#ifndef TL_PY_BYTECODE_H
#define TL_PY_BYTECODE_H

#include "interpreter.h"

/* 1 if the instruction enters a `with` block in which nothing yields or awaits, so that all that
 * the thread does until the block's end is inside it. Otherwise 0, or -1 with an exception. */
int tl_py_block_nests(PyCodeObject *code, int instruction);

#endif
