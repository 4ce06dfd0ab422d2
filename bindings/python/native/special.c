#include "special.h"

typedef struct {
    PyObject ob_base;
    vectorcallfunc call;
    PyTypeObject *owner;
    const char *name;
    tl_py_special_function *function;
    Py_ssize_t argument_count;
} method;

typedef struct {
    PyObject ob_base;
    vectorcallfunc call;
    const method *method; /* which lasts as long as its static type */
    PyObject *self;
} bound_method;

static bound_method *spares[32];
static size_t spare_count;

static PyObject *refuse(const method *called) {
    return PyErr_Format(PyExc_TypeError, "%s() needs a %s and %zd more positional arguments",
                        called->name, called->owner->tp_name, called->argument_count);
}

static PyObject *call_bound(PyObject *object, PyObject *const *Py_UNUSED(given), size_t count,
                            PyObject *keywords) {
    const bound_method *bound = (bound_method *)object;
    if (!TL_PY_LIKELY(PyVectorcall_NARGS(count) == bound->method->argument_count && !keywords))
        return refuse(bound->method);
    return bound->method->function(bound->self);
}

static void free_bound(PyObject *object) {
    bound_method *bound = (bound_method *)object;
    Py_DECREF(bound->self);
    if (TL_PY_LIKELY(spare_count < sizeof spares / sizeof(bound_method *)))
        spares[spare_count++] = bound;
    else
        PyObject_Free(bound);
}

static PyTypeObject bound_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "tickline._native.BoundMethod",
    .tp_basicsize = sizeof(bound_method),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_dealloc = free_bound,
    .tp_vectorcall_offset = offsetof(bound_method, call),
    .tp_call = PyVectorcall_Call,
};

static PyObject *call_unbound(PyObject *object, PyObject *const *given, size_t count,
                              PyObject *keywords) {
    const method *called = (method *)object;
    if (!TL_PY_LIKELY(PyVectorcall_NARGS(count) == 1 + called->argument_count && !keywords &&
                      Py_IS_TYPE(given[0], called->owner)))
        return refuse(called);
    return called->function(given[0]);
}

static PyObject *bind(PyObject *object, PyObject *self, PyObject *Py_UNUSED(owner)) {
    const method *unbound = (method *)object;
    if (!TL_PY_LIKELY(self && Py_IS_TYPE(self, unbound->owner)))
        return self ? refuse(unbound) : tl_py_keep(object);
    bound_method *bound =
        TL_PY_LIKELY(spare_count) ? spares[--spare_count] : PyObject_Malloc(sizeof *bound);
    if (!bound)
        return PyErr_NoMemory();
    tl_py_object_init((PyObject *)bound, &bound_type);
    bound->call = call_bound;
    bound->method = unbound;
    bound->self = tl_py_keep(self);
    return (PyObject *)bound;
}

static PyObject *get_name(PyObject *object, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(((method *)object)->name);
}

static PyGetSetDef properties[] = {{"__name__", get_name, NULL, NULL, NULL},
                                   {NULL, NULL, NULL, NULL, NULL}};

static PyTypeObject method_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "tickline._native.Method",
    .tp_basicsize = sizeof(method),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
    .tp_vectorcall_offset = offsetof(method, call),
    .tp_call = PyVectorcall_Call,
    .tp_descr_get = bind,
    .tp_getset = properties,
};

bool tl_py_special_add(PyTypeObject *type, const char *name, tl_py_special_function *function,
                       Py_ssize_t argument_count) {
    if (PyType_Ready(&method_type) < 0 || PyType_Ready(&bound_type) < 0)
        return false;
    method *made = PyObject_New(method, &method_type);
    if (!made)
        return false;
    *made = (method){made->ob_base, call_unbound, type, name, function, argument_count};
    bool added = PyDict_SetItemString(type->tp_dict, name, (PyObject *)made) == 0;
    Py_DECREF(made);
    PyType_Modified(type);
    return added;
}
