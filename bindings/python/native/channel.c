#include "channel.h"

#include "arguments.h"

bool tl_py_is_channel(PyObject *object) {
    return !object || Py_IS_TYPE(object, &tl_py_channel_type) ||
           tl_py_wrong_type(object, "channel", "a tickline.Channel or None");
}

static PyObject *new_channel(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"name", "mask", "on", NULL};
    PyObject *name, *given_mask = NULL;
    int on = true;
    uint64_t mask;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|O$p:Channel", names, &name,
                                     &given_mask, &on) ||
        !tl_py_to_unsigned(given_mask, "mask", UINT64_MAX, &mask))
        return NULL;
    PyObject *bytes = tl_py_to_name(name, "name");
    tl_py_channel *self = bytes ? PyObject_New(tl_py_channel, type) : NULL;
    if (!self) {
        Py_XDECREF(bytes);
        return NULL;
    }
    self->name = bytes;
    self->channel =
        (tickline_channel){PyBytes_AS_STRING(bytes), mask, on ? 0 : TICKLINE_CHANNEL_STARTS_OFF};
    return (PyObject *)self;
}

static void free_channel(PyObject *self) {
    Py_DECREF(((tl_py_channel *)self)->name);
    PyObject_Free(self);
}

static PyObject *get_name(PyObject *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(((tl_py_channel *)self)->channel.name);
}

static PyObject *get_mask(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromUnsignedLongLong(((tl_py_channel *)self)->channel.mask);
}

static PyObject *get_is_on(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(tickline_channel_is_on(&((tl_py_channel *)self)->channel));
}

static PyObject *show_channel(PyObject *self) {
    return PyUnicode_FromFormat("<tickline.Channel '%s'>", ((tl_py_channel *)self)->channel.name);
}

static PyGetSetDef properties[] = {
    {"name", get_name, NULL, "Channels of one name are one channel, in Python and in C.", NULL},
    {"mask", get_mask, NULL, "The bits that the capture mask must have; 0 stands for 1.", NULL},
    {"is_on", get_is_on, NULL, "Whether its events are being kept now.", NULL},
    {NULL, NULL, NULL, NULL, NULL}};

PyTypeObject tl_py_channel_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "tickline.Channel",
    .tp_doc = "Channel(name, mask=0, *, on=True)\n--\n\nEvents that are switched together.",
    .tp_basicsize = sizeof(tl_py_channel),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = new_channel,
    .tp_dealloc = free_channel,
    .tp_repr = show_channel,
    .tp_getset = properties,
};

static PyObject *channel_set(PyObject *Py_UNUSED(module), TL_PY_PARAMETERS) {
    static const tl_py_signature signature = {"channel_set", 2, 2, {"name", "on"}};
    tl_py_arguments parsed;
    int on = tl_py_parse(&signature, TL_PY_GIVEN, &parsed) ? PyObject_IsTrue(parsed.at[1]) : -1;
    PyObject *name = on < 0 ? NULL : tl_py_to_name(parsed.at[0], "name");
    if (!name)
        return NULL;
    tickline_channel_set(PyBytes_AS_STRING(name), on);
    Py_DECREF(name);
    Py_RETURN_NONE;
}

static PyObject *mask_set(PyObject *Py_UNUSED(module), PyObject *given) {
    uint64_t mask;
    if (!tl_py_to_unsigned(given, "mask", UINT64_MAX, &mask))
        return NULL;
    tickline_mask_set(mask);
    Py_RETURN_NONE;
}

static PyObject *mask_get(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromUnsignedLongLong(tickline_mask_get());
}

PyMethodDef tl_py_channel_functions[] = {
    TL_PY_ENTRY("channel_set", channel_set, "(name, on)",
                "Switches a channel by its name. '*' is every named channel."),
    {"mask_set", mask_set, METH_O, "mask_set(mask, /)\n--\n\nSets the capture mask."},
    {"mask_get", mask_get, METH_NOARGS, "mask_get()\n--\n\nThe capture mask."},
    {NULL, NULL, 0, NULL}};
