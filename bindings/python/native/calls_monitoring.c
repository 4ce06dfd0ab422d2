/* Every call, from Python 3.12 on, through sys.monitoring (PEP 669). That also reports the ends of
 * calls whose start it did not, so each thread keeps a stack of those that have a zone. */
#include "calls.h"

#if TL_PYTHON_MINOR >= 12

#include <pthread.h>

typedef struct {
    const tl_py_frame *frame;
    tickline_zone zone;
} open_call;

typedef struct {
    size_t depth, capacity;
    open_call calls[];
} call_stack;

static TL_PY_THREAD_LOCAL call_stack *stack;
static pthread_key_t stack_key; /* only to free it with its thread */
static PyObject *monitoring;    /* null until we have a tool id */
static int tool;
static long start_events, end_events;
static size_t open_count; /* on all threads */
static bool is_on;

/* After the switch goes off, ends are still needed until the last zone has had its own. */
static bool subscribe(void) {
    long events = (is_on ? start_events : 0) | (is_on || open_count ? end_events : 0);
    PyObject *result = PyObject_CallMethod(monitoring, "set_events", "il", tool, events);
    Py_XDECREF(result);
    return result != NULL;
}

/* Without the GIL. */
static void free_stack(void *memory) {
    stack = NULL;
    free(memory);
}

static void forget_other_threads(void) {
    open_count = stack ? stack->depth : 0;
}

static bool make_room(void) {
    size_t depth = stack ? stack->depth : 0, capacity = 2 * depth + 64;
    call_stack *grown = realloc(stack, sizeof *grown + capacity * sizeof(open_call));
    if (!grown)
        return false;
    grown->depth = depth;
    grown->capacity = capacity;
    stack = grown;
    (void)pthread_setspecific(stack_key, grown);
    return true;
}

static PyObject *on_start(PyObject *Py_UNUSED(self), PyObject *const *given, Py_ssize_t count) {
    if (!count || !PyCode_Check(given[0]) ||
        (!TL_PY_LIKELY(stack && stack->depth < stack->capacity) && !make_room()))
        Py_RETURN_NONE;
    tickline_zone zone = tl_py_call_begin((PyCodeObject *)given[0]);
    if (zone.tag) {
        stack->calls[stack->depth++] = (open_call){tl_py_current_frame(), zone};
        open_count++;
    }
    Py_RETURN_NONE;
}

static PyObject *on_end(PyObject *Py_UNUSED(self), PyObject *const *Py_UNUSED(given),
                        Py_ssize_t Py_UNUSED(count)) {
    /* It is on top, unless greenlets share the thread. Their calls must not pile up here. */
    const tl_py_frame *frame = tl_py_current_frame();
    size_t depth = stack ? stack->depth : 0;
    while (depth && stack->calls[depth - 1].frame != frame)
        depth--;
    if (!depth)
        Py_RETURN_NONE;
    tickline_zone_end(stack->calls[depth - 1].zone);
    for (; depth < stack->depth; depth++)
        stack->calls[depth - 1] = stack->calls[depth];
    stack->depth--;
    if (--open_count == 0 && !is_on && !subscribe())
        PyErr_Clear();
    Py_RETURN_NONE;
}

static bool register_for(PyObject *module, const char *const names[3], PyMethodDef *definition,
                         long *all) {
    PyObject *events = PyObject_GetAttrString(module, "events");
    PyObject *callback = events ? PyCFunction_New(definition, NULL) : NULL;
    bool done = callback != NULL;
    for (int i = 0; done && i < 3; i++) {
        PyObject *event = PyObject_GetAttrString(events, names[i]);
        PyObject *old =
            event ? PyObject_CallMethod(module, "register_callback", "iOO", tool, event, callback)
                  : NULL;
        done = old != NULL;
        *all |= done ? PyLong_AsLong(event) : 0;
        Py_XDECREF(old);
        Py_XDECREF(event);
    }
    Py_XDECREF(callback);
    Py_XDECREF(events);
    return done;
}

/* The two ids that have no customary owner: cProfile fails unless it gets the profilers' own. */
static bool take_tool_id(PyObject *module) {
    for (tool = 4; tool >= 3; tool--) {
        PyObject *result = PyObject_CallMethod(module, "use_tool_id", "is", tool, "tickline");
        Py_XDECREF(result);
        if (result || !PyErr_ExceptionMatches(PyExc_ValueError))
            return result != NULL;
        PyErr_Clear();
    }
    PyErr_SetString(PyExc_RuntimeError, "tool ids 3 and 4 of sys.monitoring are both in use");
    return false;
}

static bool become_tool(void) {
    static const char *const starts[] = {"PY_START", "PY_RESUME", "PY_THROW"};
    static const char *const ends[] = {"PY_RETURN", "PY_YIELD", "PY_UNWIND"};
    static PyMethodDef start = {"on_start", TL_PY_FUNCTION(on_start), METH_FASTCALL, NULL};
    static PyMethodDef end = {"on_end", TL_PY_FUNCTION(on_end), METH_FASTCALL, NULL};
    PyObject *module = PySys_GetObject("monitoring");
    if (!module) {
        PyErr_SetString(PyExc_RuntimeError, "sys.monitoring is missing");
        return false;
    }
    if (!take_tool_id(module) || !register_for(module, starts, &start, &start_events) ||
        !register_for(module, ends, &end, &end_events))
        return false;
    if (pthread_key_create(&stack_key, free_stack) != 0 ||
        pthread_atfork(NULL, NULL, forget_other_threads) != 0) {
        PyErr_NoMemory();
        return false;
    }
    monitoring = tl_py_keep(module);
    return true;
}

bool tl_py_calls_switch(bool on) {
    if (!monitoring && !become_tool())
        return false;
    is_on = on;
    return subscribe();
}

#endif
