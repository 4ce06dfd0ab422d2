/* tickline._native. Like the library's, its state is one for the process. */
#include "calls.h"
#include "control.h"
#include "events.h"
#include "timed.h"
#include "zone.h"

/* The state holds objects of the first interpreter, and cannot outlive it. */
static bool is_ready, is_finalized;

static void note_finalized(void) {
    is_finalized = true;
}

static bool add_contents(PyObject *module) {
    PyMethodDef *functions[] = {tl_py_zone_functions,    tl_py_event_functions,
                                tl_py_channel_functions, tl_py_thread_functions,
                                tl_py_control_functions, tl_py_call_functions};
    for (size_t i = 0; i < sizeof functions / sizeof(PyMethodDef *); i++)
        if (PyModule_AddFunctions(module, functions[i]) < 0)
            return false;
    return PyModule_AddType(module, &tl_py_zone_type) == 0 &&
           PyModule_AddType(module, &tl_py_channel_type) == 0 &&
           PyModule_AddType(module, &tl_py_timed_type) == 0 &&
           PyModule_AddStringConstant(module, "VERSION", TL_PY_VERSION) == 0;
}

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tickline._native",
                                     .m_doc = "The C half of the tickline package."};
    if (is_finalized || PyInterpreterState_Get() != PyInterpreterState_Main()) {
        PyErr_SetString(PyExc_ImportError, "tickline works only in a process's first interpreter");
        return NULL;
    }
    PyObject *module = PyModule_Create(&definition);
    if (module && add_contents(module) && !is_ready) {
        is_ready = tl_py_sites_init() && tl_py_zones_init() && tl_py_threads_init() &&
                   tl_py_events_init() && tl_py_calls_init();
        (void)Py_AtExit(note_finalized);
    }
    if (PyErr_Occurred())
        Py_CLEAR(module);
    return module;
}
