#include "timed.h"

#include "arguments.h"
#include "threads.h"
#include "zone.h"

typedef struct {
    PyObject ob_base;
    vectorcallfunc call;
    PyObject *function; /* never null: as with a bound method, cycles are broken elsewhere */
    PyObject *text;
    tl_py_site *site;
    PyObject *attributes, *weak_references;
} timed;

static PyObject *call_timed(PyObject *object, PyObject *const *given, size_t count,
                            PyObject *keywords) {
    const timed *self = (timed *)object;
    tl_py_thread_introduce();
    tickline_zone zone = tickline_zone_begin(self->site->site);
    PyObject *result = !self->text || tl_py_zone_add_text(zone, self->text)
                           ? PyObject_Vectorcall(self->function, given, count, keywords)
                           : NULL;
    tickline_zone_end(zone);
    return result;
}

static PyObject *or_null(PyObject *object) {
    return object == Py_None ? NULL : object;
}

static PyObject *new_timed(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"function", "name", "text", "color", "channel", "place", NULL};
    PyObject *function, *text, *place_function, *file;
    tl_py_label label;
    unsigned line;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "OUOIO(UUI):Timed", names, &function,
                                     &label.name, &text, &label.color, &label.channel,
                                     &place_function, &file, &line))
        return NULL;
    label.channel = or_null(label.channel);
    if (!tl_py_is_channel(label.channel) || (or_null(text) && !tl_py_is_str(text, "text")))
        return NULL;
    tl_py_site *site = tl_py_site_new(&label, place_function, file, line);
    timed *self = site ? (timed *)type->tp_alloc(type, 0) : NULL;
    if (!self) {
        Py_XDECREF(site);
        return NULL;
    }
    self->call = call_timed;
    self->function = tl_py_keep(function);
    self->text = tl_py_keep(or_null(text));
    self->site = site;
    return (PyObject *)self;
}

static int visit_timed(PyObject *object, visitproc visit, void *arg) {
    const timed *self = (timed *)object;
    Py_VISIT(self->function);
    Py_VISIT(self->attributes);
    return 0;
}

static void free_timed(PyObject *object) {
    timed *self = (timed *)object;
    PyObject_GC_UnTrack(object);
    if (self->weak_references)
        PyObject_ClearWeakRefs(object);
    Py_DECREF(self->function);
    Py_DECREF(self->site);
    Py_XDECREF(self->text);
    Py_XDECREF(self->attributes);
    PyObject_GC_Del(object);
}

static PyObject *bind(PyObject *self, PyObject *instance, PyObject *Py_UNUSED(owner)) {
    return or_null(instance) ? PyMethod_New(self, instance) : tl_py_keep(self);
}

/* For what functools.wraps does not copy, such as __code__ and __defaults__. */
static PyObject *get_attribute(PyObject *self, PyObject *name) {
    PyObject *value = PyObject_GenericGetAttr(self, name);
    if (value || !PyErr_ExceptionMatches(PyExc_AttributeError))
        return value;
    PyErr_Clear();
    return PyObject_GetAttr(((timed *)self)->function, name);
}

static PyObject *show_timed(PyObject *self) {
    return PyUnicode_FromFormat("<tickline.zone around %R>", ((timed *)self)->function);
}

/* A str tells pickle to save a reference by name, as it does for a function. */
static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return PyObject_GetAttrString(self, "__qualname__");
}

static PyObject *async_zone(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    const timed *self = (timed *)object;
    return tl_py_zone_at(self->site, self->text);
}

static PyMethodDef methods[] = {
    {"__reduce__", reduce, METH_NOARGS, NULL},
    {"_async_zone", async_zone, METH_NOARGS,
     "_async_zone($self, /)\n--\n\nA Zone at the same site, which may span an await."},
    {NULL, NULL, 0, NULL}};

static PyGetSetDef properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {NULL, NULL, NULL, NULL, NULL}};

PyTypeObject tl_py_timed_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "tickline._native.Timed",
    .tp_doc = "Timed(function, name, text, color, channel, place)\n--\n\n"
              "A function whose calls are zones.",
    .tp_basicsize = sizeof(timed),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
                Py_TPFLAGS_METHOD_DESCRIPTOR,
    .tp_new = new_timed,
    .tp_dealloc = free_timed,
    .tp_traverse = visit_timed,
    .tp_vectorcall_offset = offsetof(timed, call),
    .tp_call = PyVectorcall_Call,
    .tp_descr_get = bind,
    .tp_getattro = get_attribute,
    .tp_setattro = PyObject_GenericSetAttr,
    .tp_repr = show_timed,
    .tp_dictoffset = offsetof(timed, attributes),
    .tp_weaklistoffset = offsetof(timed, weak_references),
    .tp_methods = methods,
    .tp_getset = properties,
};
