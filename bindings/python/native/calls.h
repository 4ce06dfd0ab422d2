/* The switch that makes a zone of every call of a Python function, on every thread.
 *
 * It does not use sys.setprofile: that has one slot for each thread, which a new thread starts
 * without and another profiler may take while our zones are open. Up to 3.11 it wraps the
 * evaluation of frames (calls_evaluator.c), and from 3.12 on it is a tool of sys.monitoring
 * (calls_monitoring.c). Both keep one rule, from which nesting follows: a call that starts or
 * resumes while the switch is on has its zone until it returns or suspends, and no other has one.
 */
#ifndef TL_PY_CALLS_H
#define TL_PY_CALLS_H

#include "site.h"
#include "threads.h"

extern PyMethodDef tl_py_call_functions[];

bool tl_py_calls_init(void);

/* From the one of those two files that is for this version. False with an exception. */
bool tl_py_calls_switch(bool on);

/* Null if calls of this code are not recorded. It leaves any exception as it is. */
tickline_site *tl_py_call_site_make(PyCodeObject *code);

static inline tickline_zone tl_py_call_begin(PyCodeObject *code) {
    tl_py_thread_introduce();
    const tl_py_notes *notes = tl_py_notes_of(code);
    return tickline_zone_begin(TL_PY_LIKELY(notes && notes->call) ? notes->call->site
                                                                  : tl_py_call_site_make(code));
}

#endif
