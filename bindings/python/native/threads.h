/* Giving each thread the name that it has in `threading`, at its first event. */
#ifndef TL_PY_THREADS_H
#define TL_PY_THREADS_H

#include "interpreter.h"

extern TL_PY_THREAD_LOCAL bool tl_py_thread_is_settled;
extern PyMethodDef tl_py_thread_functions[];

bool tl_py_threads_init(void);
void tl_py_thread_look_up(void);

/* Before every event. It leaves any exception as it is. */
static inline void tl_py_thread_introduce(void) {
    if (!TL_PY_LIKELY(tl_py_thread_is_settled))
        tl_py_thread_look_up();
}

#endif
