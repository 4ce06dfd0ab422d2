#include "calls.h"

#include "arguments.h"

static PyObject *channel;
static PyObject *own_folder; /* the package's wrappers are no calls of the program's */
static bool is_on;

bool tl_py_calls_init(void) {
    channel = PyObject_CallFunction((PyObject *)&tl_py_channel_type, "s", "python.calls");
    return channel != NULL;
}

static void describe(tl_py_notes *notes, PyCodeObject *code) {
    notes->is_hidden =
        own_folder && PyUnicode_Tailmatch(code->co_filename, own_folder, 0, PY_SSIZE_T_MAX, -1) > 0;
    if (notes->is_hidden)
        return;
    tl_py_site *site = tl_py_site_new(&(tl_py_label){NULL, channel, 0}, tl_py_code_name(code),
                                      code->co_filename, (uint32_t)code->co_firstlineno);
    if (notes->call) /* another thread ran meanwhile */
        Py_XDECREF(site);
    else
        notes->call = site;
}

/* A generator is resumed with an exception set, when that is being thrown into it. */
tickline_site *tl_py_call_site_make(PyCodeObject *code) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    tl_py_notes *notes = tl_py_notes_make(code);
    if (notes && !notes->is_hidden)
        describe(notes, code);
    PyErr_Restore(type, value, traceback);
    return notes && notes->call ? notes->call->site : NULL;
}

static PyObject *record_calls(PyObject *Py_UNUSED(module), PyObject *arguments,
                              PyObject *keywords) {
    static char *names[] = {"on", NULL};
    int on = true;
    bool was_on = is_on;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|p:record_calls", names, &on) ||
        ((on || was_on) && !tl_py_calls_switch(on)))
        return NULL;
    is_on = on;
    return PyBool_FromLong(was_on);
}

static PyObject *hide_folder(PyObject *Py_UNUSED(module), PyObject *folder) {
    if (!tl_py_is_str(folder, "folder"))
        return NULL;
    Py_XSETREF(own_folder, tl_py_keep(folder));
    Py_RETURN_NONE;
}

PyMethodDef tl_py_call_functions[] = {
    {"record_calls", TL_PY_FUNCTION(record_calls), METH_VARARGS | METH_KEYWORDS,
     "record_calls(on=True)\n--\n\n"
     "Makes a zone of every Python call on every thread, or ends that.\n\n"
     "Returns whether it was on."},
    {"hide_folder", hide_folder, METH_O,
     "hide_folder(folder, /)\n--\n\nNames the one folder whose calls are not recorded."},
    {NULL, NULL, 0, NULL}};
