/* A zone finds its site as it is entered, so its place is the `with` statement's, whoever made it.
 *
 * Zones of a thread must nest. Only a `with` block that never suspends is sure to: any other zone
 * may stay open while its thread goes on to unrelated work, or may end on another thread. Those
 * are recorded as async zones, under the object's address. */
#include "zone.h"

#include "arguments.h"
#include "special.h"
#include "threads.h"

typedef struct {
    PyObject ob_base;
    tl_py_label label; /* owned. It and `text` are exact str, so a zone is in no cycle */
    PyObject *text;
    tl_py_site *site; /* while it is open, or always if it is pinned */
    tickline_zone handle;
    enum { CLOSED, NESTED, ASYNC } state;
    bool is_pinned;
} zone;

/* Nearly every zone lives for one block, so a few objects go round. */
static zone *spares[32];
static size_t spare_count;

/* Takes over the references in `label` and `text`, unless it fails. */
static inline zone *new_zone(tl_py_label label, PyObject *text) {
    zone *self = TL_PY_LIKELY(spare_count) ? spares[--spare_count] : PyObject_Malloc(sizeof *self);
    if (!self) {
        PyErr_NoMemory();
        return NULL;
    }
    tl_py_object_init((PyObject *)self, &tl_py_zone_type);
    self->label = label;
    self->text = text;
    self->site = NULL;
    self->state = CLOSED;
    self->is_pinned = false;
    return self;
}

static void free_zone(PyObject *object) {
    zone *self = (zone *)object;
    if (self->state == ASYNC) /* nothing can end it later, and its id is about to be reused */
        tickline_async_end(self->site->site, (uintptr_t)self);
    Py_XDECREF(self->label.name);
    Py_XDECREF(self->label.channel);
    Py_XDECREF(self->text);
    Py_XDECREF(self->site);
    if (TL_PY_LIKELY(spare_count < sizeof spares / sizeof(zone *)))
        spares[spare_count++] = self;
    else
        PyObject_Free(self);
}

PyObject *tl_py_zone_at(tl_py_site *site, PyObject *text) {
    zone *self = new_zone((tl_py_label){NULL, NULL, 0}, NULL);
    if (self) {
        self->text = tl_py_keep(text);
        self->site = (tl_py_site *)tl_py_keep(site);
        self->is_pinned = true;
    }
    return (PyObject *)self;
}

/* ---- Text, colour and arguments ---- */

static bool is_open(const zone *self) {
    if (self->state == CLOSED)
        PyErr_SetString(PyExc_RuntimeError, "this zone is not open");
    return self->state != CLOSED;
}

bool tl_py_zone_add_text(tickline_zone handle, PyObject *object) {
    tl_py_text text;
    if (!tl_py_to_text(object, "text", &text))
        return false;
    tickline_zone_text(handle, text.data, text.size);
    Py_XDECREF(text.owner);
    return true;
}

/* The trace has nothing to attach to an async zone, so it gets a message from the same site.
 * Takes over `detail`, which is null after an error. */
static bool tell(const zone *self, PyObject *detail) {
    tl_py_text text;
    tl_py_site *site = (tl_py_site *)tl_py_keep(self->site); /* another thread may end the zone */
    PyObject *line =
        detail && site ? PyUnicode_FromFormat("%s: %U", site->once.name, detail) : NULL;
    bool told = line && tl_py_to_text(line, "text", &text);
    if (told) {
        tickline_message(site->site, TICKLINE_SEVERITY_INFO, site->once.color, text.data,
                         text.size);
        Py_XDECREF(text.owner);
    }
    Py_XDECREF(line);
    Py_XDECREF(detail);
    Py_XDECREF(site);
    return told || !PyErr_Occurred();
}

static PyObject *add_text(PyObject *object, PyObject *text) {
    const zone *self = (zone *)object;
    bool added =
        tl_py_is_str(text, "text") && is_open(self) &&
        (self->state == NESTED ? tl_py_zone_add_text(self->handle, text)
                               : !PyUnicode_GetLength(text) || tell(self, tl_py_keep(text)));
    return added ? tl_py_keep(Py_None) : NULL;
}

static PyObject *set_color(PyObject *object, PyObject *given) {
    const zone *self = (zone *)object;
    uint32_t color;
    if (!tl_py_to_color(given, &color) || !is_open(self))
        return NULL;
    if (self->state == NESTED)
        tickline_zone_color(self->handle, color);
    Py_RETURN_NONE;
}

/* `number` is null for a str. An integer that the trace cannot hold goes as its digits. */
static bool attach(tickline_zone handle, tickline_site *key, PyObject *value,
                   const tl_py_number *number) {
    if (number && number->kind == TL_PY_SIGNED) {
        tickline_zone_int(handle, key, (int64_t)number->bits);
        return true;
    }
    if (number && number->kind == TL_PY_REAL) {
        tickline_zone_real(handle, key, number->real);
        return true;
    }
    tl_py_text text;
    PyObject *string = number ? PyNumber_ToBase(value, 10) : tl_py_keep(value);
    bool attached = string && tl_py_to_text(string, "value", &text);
    if (attached) {
        tickline_zone_string(handle, key, text.data, text.size);
        Py_XDECREF(text.owner);
    }
    Py_XDECREF(string);
    return attached;
}

static PyObject *add_argument(PyObject *object, TL_PY_PARAMETERS) {
    static const tl_py_signature signature = {"argument", 2, 2, {"key", "value"}};
    const zone *self = (zone *)object;
    tl_py_arguments parsed;
    tl_py_number number;
    if (!tl_py_parse(&signature, TL_PY_GIVEN, &parsed) || !tl_py_is_str(parsed.at[0], "key"))
        return NULL;
    PyObject *key = parsed.at[0], *value = parsed.at[1];
    bool is_number = !PyUnicode_Check(value);
    if ((is_number && !tl_py_to_number(value, "a value that is no str", &number)) || !is_open(self))
        return NULL;
    if (self->state == ASYNC)
        return tell(self, PyUnicode_FromFormat("%U=%S", key, value)) ? tl_py_keep(Py_None) : NULL;
    tl_py_site *site = tl_py_site_here(&(tl_py_label){key, NULL, 0});
    bool attached = site && attach(self->handle, site->site, value, is_number ? &number : NULL);
    Py_XDECREF(site);
    return attached ? tl_py_keep(Py_None) : NULL;
}

/* ---- Beginning and ending ---- */

static PyObject *leave(PyObject *object) {
    zone *self = (zone *)object;
    if (TL_PY_LIKELY(self->state == NESTED))
        tickline_zone_end(self->handle);
    else if (is_open(self))
        tickline_async_end(self->site->site, (uintptr_t)self);
    else
        return NULL;
    self->state = CLOSED;
    if (!self->is_pinned)
        Py_CLEAR(self->site);
    Py_RETURN_NONE;
}

static PyObject *enter(PyObject *object) {
    zone *self = (zone *)object;
    tl_py_thread_introduce();
    tl_py_site *site = self->is_pinned ? self->site : tl_py_site_here(&self->label);
    if (!site)
        return NULL;
    /* Only now, since finding the site may have let another thread run. */
    if (!TL_PY_LIKELY(self->state == CLOSED)) {
        if (!self->is_pinned)
            Py_DECREF(site);
        PyErr_SetString(PyExc_RuntimeError,
                        "this zone is already open; call tickline.zone() for each use");
        return NULL;
    }
    self->site = site;
    if (TL_PY_LIKELY(site->nests)) {
        self->state = NESTED;
        self->handle = tickline_zone_begin(site->site);
    } else {
        self->state = ASYNC;
        tickline_async_begin(site->site, (uintptr_t)self);
    }
    if (self->text) {
        PyObject *added = add_text(object, self->text);
        if (!added) { /* `with` will not call __exit__ */
            Py_XDECREF(leave(object));
            return NULL;
        }
        Py_DECREF(added);
    }
    Py_INCREF(object);
    return object;
}

/* ---- Making one ---- */

static PyObject *or_none(PyObject *object) {
    return object ? object : Py_None;
}

static PyObject *decorate(const zone *self, PyObject *function) {
    PyObject *module = PyImport_ImportModule("tickline._decorator");
    PyObject *decorated = module
                              ? PyObject_CallMethod(module, "decorate", "OOOIO", function,
                                                    or_none(self->label.name), or_none(self->text),
                                                    self->label.color, or_none(self->label.channel))
                              : NULL;
    Py_XDECREF(module);
    return decorated;
}

static PyObject *call_zone(PyObject *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"", NULL};
    PyObject *function;
    return PyArg_ParseTupleAndKeywords(arguments, keywords, "O:Zone", names, &function)
               ? decorate((zone *)self, function)
               : NULL;
}

static bool can_be_decorated(PyObject *object) {
    return PyCallable_Check(object) || PyObject_TypeCheck(object, &PyClassMethod_Type) ||
           PyObject_TypeCheck(object, &PyStaticMethod_Type);
}

static bool copy_str(PyObject *object, const char *what, PyObject **copy) {
    if (object && tl_py_is_str(object, what))
        *copy = PyUnicode_FromObject(object);
    return !object || *copy;
}

static __attribute__((noinline)) PyObject *make_any_zone(TL_PY_PARAMETERS) {
    static const tl_py_signature signature = {"zone", 0, 1, {"name", "text", "color", "channel"}};
    tl_py_arguments parsed;
    uint32_t color;
    if (!tl_py_parse(&signature, TL_PY_GIVEN, &parsed) || !tl_py_to_color(parsed.at[2], &color) ||
        !tl_py_is_channel(parsed.at[3]))
        return NULL;
    PyObject *first = parsed.at[0];
    bool is_bare_decorator = first && !PyUnicode_Check(first) && can_be_decorated(first);
    zone *self = new_zone((tl_py_label){NULL, NULL, color}, NULL);
    if (!self)
        return NULL;
    self->label.channel = tl_py_keep(parsed.at[3]);
    PyObject *result = NULL;
    if (copy_str(is_bare_decorator ? NULL : first, "name", &self->label.name) &&
        copy_str(parsed.at[1], "text", &self->text))
        result = is_bare_decorator ? decorate(self, first) : tl_py_keep(self);
    Py_DECREF(self);
    return result;
}

static PyObject *make_zone(PyObject *Py_UNUSED(module), TL_PY_PARAMETERS) {
    if (!TL_PY_LIKELY(count == 1 && !keywords && PyUnicode_CheckExact(given[0])))
        return make_any_zone(TL_PY_GIVEN);
    zone *self = new_zone((tl_py_label){given[0], NULL, 0}, NULL);
    if (self)
        Py_INCREF(given[0]);
    return (PyObject *)self;
}

static PyMethodDef methods[] = {
    {"text", add_text, METH_O, "text($self, text, /)\n--\n\nAdds a line of text."},
    {"color", set_color, METH_O, "color($self, color, /)\n--\n\nSets the colour, as 0xRRGGBB."},
    TL_PY_ENTRY("argument", add_argument, "($self, /, key, value)",
                "Adds an int, a float or a str under a key."),
    {NULL, NULL, 0, NULL}};

PyTypeObject tl_py_zone_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "tickline.Zone",
    .tp_doc = "What tickline.zone() returns: a context manager, and a decorator.",
    .tp_basicsize = sizeof(zone),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = free_zone,
    .tp_call = call_zone,
    .tp_methods = methods,
};

bool tl_py_zones_init(void) {
    return tl_py_special_add(&tl_py_zone_type, "__enter__", enter, 0) &&
           tl_py_special_add(&tl_py_zone_type, "__exit__", leave, 3);
}

PyMethodDef tl_py_zone_functions[] = {
    TL_PY_ENTRY("zone", make_zone, "(name=None, *, text=None, color=0, channel=None)",
                "Times a with block, or as a decorator every call of a function.\n\n"
                "With no name, the zone has the function's."),
    {NULL, NULL, 0, NULL}};
