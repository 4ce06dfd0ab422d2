/* What Python's zones are measured against: the floor, and the cheapest ordinary context manager.
 * That allocates nothing, looks at no argument, and has the fastest calling conventions. */
#include <Python.h>

static PyObject *enter(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    Py_INCREF(self);
    return self;
}

static PyObject *leave(PyObject *Py_UNUSED(self), PyObject *const *Py_UNUSED(exception),
                       Py_ssize_t Py_UNUSED(count)) {
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"__enter__", enter, METH_NOARGS, NULL},
    {"__exit__", (PyCFunction)(void (*)(void))leave, METH_FASTCALL, NULL},
    {NULL, NULL, 0, NULL}};

static PyTypeObject manager_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "baseline.Manager",
    .tp_basicsize = sizeof(PyObject),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_methods = methods,
};

static PyObject *shared;

static PyObject *manager(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(name)) {
    Py_INCREF(shared);
    return shared;
}

static PyObject *read_timer(PyObject *Py_UNUSED(module), PyObject *times) {
    long count = PyLong_AsLong(times);
    for (long i = 0; i < count; i++) {
#if defined(__x86_64__)
        __asm__ volatile("rdtsc" : : : "rax", "rdx");
#else
        clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
#endif
    }
    if (PyErr_Occurred())
        return NULL;
    Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit_baseline(void) {
    static PyMethodDef functions[] = {{"manager", manager, METH_O, NULL},
                                      {"read_timer", read_timer, METH_O, NULL},
                                      {NULL, NULL, 0, NULL}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "baseline", .m_size = -1,
                                     .m_methods = functions};
    shared = PyType_Ready(&manager_type) == 0 ? PyObject_New(PyObject, &manager_type) : NULL;
    return shared ? PyModule_Create(&definition) : NULL;
}
