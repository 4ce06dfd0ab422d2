#include "threads.h"

#include "arguments.h"

#include <pthread.h>
#include <tickline/tickline.h>

/* A new thread makes some calls before `threading` lists it, and one from C is never listed. */
enum { MOST_LOOKS = 64 };

TL_PY_THREAD_LOCAL bool tl_py_thread_is_settled;
static TL_PY_THREAD_LOCAL uint8_t looks;
static PyObject *running; /* threading's own dict of Thread objects, by ident */

static bool declare(void (*function)(uint32_t, const char *, size_t), PyObject *object,
                    const char *what) {
    tl_py_text text;
    if (!tl_py_to_text(object, what, &text))
        return false;
    function(0, text.data, text.size);
    Py_XDECREF(text.owner);
    return true;
}

/* Not by current_thread().name: that runs Python code, which may be what is being recorded, and
 * makes up a Thread for one that has none. Such a dummy's name would hide the system's. */
void tl_py_thread_look_up(void) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *ident = PyLong_FromUnsignedLong(PyThread_get_thread_ident());
    PyObject *thread = ident ? tl_py_keep(PyDict_GetItem(running, ident)) : NULL;
    tl_py_thread_is_settled = thread || ++looks == MOST_LOOKS;
    PyObject *name = thread && strcmp(Py_TYPE(thread)->tp_name, "_DummyThread") != 0
                         ? PyObject_GetAttrString(thread, "_name")
                         : NULL;
    if (name)
        (void)declare(tickline_thread_name, name, "name");
    Py_XDECREF(name);
    Py_XDECREF(thread);
    Py_XDECREF(ident);
    PyErr_Restore(type, value, traceback);
}

/* A forked child is a new thread to the library. */
static void forget_name(void) {
    tl_py_thread_is_settled = false;
    looks = 0;
}

bool tl_py_threads_init(void) {
    PyObject *threading = PyImport_ImportModule("threading");
    if (!threading)
        return false;
    running = PyObject_GetAttrString(threading, "_active");
    Py_DECREF(threading);
    if (running && pthread_atfork(NULL, NULL, forget_name) != 0) {
        PyErr_NoMemory();
        return false;
    }
    return running != NULL;
}

static PyObject *thread_name(PyObject *Py_UNUSED(module), PyObject *name) {
    if (!declare(tickline_thread_name, name, "name"))
        return NULL;
    tl_py_thread_is_settled = true;
    Py_RETURN_NONE;
}

static PyObject *thread_group(PyObject *Py_UNUSED(module), PyObject *group) {
    tl_py_thread_introduce();
    return declare(tickline_thread_group, group, "group") ? tl_py_keep(Py_None) : NULL;
}

PyMethodDef tl_py_thread_functions[] = {
    {"thread_name", thread_name, METH_O,
     "thread_name(name, /)\n--\n\nNames the calling thread, in place of threading's name for it."},
    {"thread_group", thread_group, METH_O,
     "thread_group(group, /)\n--\n\nPuts the calling thread in a group."},
    {NULL, NULL, 0, NULL}};
