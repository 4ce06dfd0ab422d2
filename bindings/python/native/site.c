/* Allocating an object can run a collection, and with it any Python code on any thread. So nothing
 * here is put where others can find it until it is whole. */
#include "site.h"

#include "arguments.h"
#include "bytecode.h"

enum {
    NAMES_OF_A_PLACE = 256,
    LONGEST_KEPT_NAME = 4096, /* the library cuts it there */
    BUDGET_BYTES = 16 << 20,  /* a quarter of the library's room, which C code needs too */
    BYTES_OF_A_SITE = 256     /* besides its strings */
};

Py_ssize_t tl_py_notes_index;
static size_t spent_bytes;
static PyObject *paid_for; /* a set of the registered sites' addresses */

static void free_site(PyObject *object) {
    tl_py_site *self = (tl_py_site *)object;
    Py_XDECREF(self->label.name);
    Py_XDECREF(self->label.channel);
    Py_XDECREF(self->name);
    Py_XDECREF(self->function);
    Py_XDECREF(self->file);
    PyObject_Free(self);
}

static PyTypeObject site_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "tickline._native.Site",
    .tp_basicsize = sizeof(tl_py_site),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = free_site,
};

/* A one-off. `function` and `file` are bytes. */
static tl_py_site *make_site(const tl_py_label *label, PyObject *function, PyObject *file,
                             uint32_t line) {
    tl_py_site *self = (tl_py_site *)PyType_GenericAlloc(&site_type, 0);
    if (!self)
        return NULL;
    self->label = (tl_py_label){NULL, tl_py_keep(label->channel), label->color};
    self->function = tl_py_keep(function);
    self->file = tl_py_keep(file);
    self->name = label->name ? tl_py_to_name(label->name, "name") : tl_py_keep(function);
    if (self->name && label->name)
        self->label.name = PyUnicode_FromObject(label->name);
    if (!self->name || (label->name && !self->label.name)) {
        Py_DECREF(self);
        return NULL;
    }
    self->site = tickline_site_once(
        &self->once, label->channel ? &((tl_py_channel *)label->channel)->channel : NULL,
        PyBytes_AS_STRING(self->name), PyBytes_AS_STRING(function), PyBytes_AS_STRING(file), line,
        label->color);
    return self;
}

/* Equal sites are one to the library, so a function that is defined again costs nothing more. */
static void register_site(tl_py_site *self) {
    const tickline_site *once = &self->once;
    tickline_site *site = spent_bytes < BUDGET_BYTES
                              ? tickline_site_register(once->channel, once->name, once->function,
                                                       once->file, once->line, once->color)
                              : NULL;
    if (!site)
        return;
    self->site = site;
    Py_ssize_t before = PySet_GET_SIZE(paid_for);
    PyObject *address = PyLong_FromVoidPtr(site);
    bool is_noted = address && PySet_Add(paid_for, address) == 0;
    Py_XDECREF(address);
    if (!is_noted)
        PyErr_Clear();
    if (!is_noted || PySet_GET_SIZE(paid_for) > before)
        spent_bytes += BYTES_OF_A_SITE + (size_t)(Py_SIZE(self->name) + Py_SIZE(self->function) +
                                                  Py_SIZE(self->file));
}

tl_py_site *tl_py_site_new(const tl_py_label *label, PyObject *function, PyObject *file,
                           uint32_t line) {
    PyObject *function_bytes = tl_py_to_name(function, "function");
    PyObject *file_bytes = function_bytes ? tl_py_to_name(file, "file") : NULL;
    tl_py_site *self = file_bytes ? make_site(label, function_bytes, file_bytes, line) : NULL;
    Py_XDECREF(function_bytes);
    Py_XDECREF(file_bytes);
    if (self)
        register_site(self);
    return self;
}

/* ---- Places ---- */

static void free_place(tl_py_place *place) {
    if (!place)
        return;
    Py_XDECREF(place->last);
    Py_XDECREF(place->known);
    Py_XDECREF(place->function);
    Py_XDECREF(place->file);
    PyMem_Free(place);
}

/* With no frame, a place that has no source. */
static tl_py_place *make_place(PyFrameObject *frame, PyCodeObject *code, int instruction) {
    tl_py_place *place = PyMem_Calloc(1, sizeof *place);
    if (!place) {
        PyErr_NoMemory();
        return NULL;
    }
    int line = frame ? PyFrame_GetLineNumber(frame) : 0;
    int nests = frame ? tl_py_block_nests(code, instruction) : 0;
    place->line = line > 0 ? (uint32_t)line : 0;
    place->nests = nests > 0;
    if (nests >= 0)
        place->known = PyDict_New();
    if (place->known)
        place->function =
            frame ? tl_py_to_name(tl_py_code_name(code), "function") : PyBytes_FromString("");
    if (place->function)
        place->file = frame ? tl_py_to_name(code->co_filename, "file") : PyBytes_FromString("");
    if (place->file)
        return place;
    free_place(place);
    return NULL;
}

/* The site keeps its channel alive, so the address stays that channel's. A subclass of str is
 * copied, since its own hash and equality could be anything. */
static PyObject *key_of(const tl_py_label *label) {
    PyObject *name = label->name ? PyUnicode_FromObject(label->name) : tl_py_keep(Py_None);
    if (!name || (!label->channel && !label->color))
        return name;
    return Py_BuildValue("NKI", name, (unsigned long long)(uintptr_t)label->channel, label->color);
}

static tl_py_site *site_at(tl_py_place *place, const tl_py_label *label) {
    PyObject *key = key_of(label);
    if (!key)
        return NULL;
    tl_py_site *site = (tl_py_site *)tl_py_keep(PyDict_GetItem(place->known, key));
    if (!site && (site = make_site(label, place->function, place->file, place->line))) {
        site->nests = place->nests;
        if (PyDict_GET_SIZE(place->known) < NAMES_OF_A_PLACE &&
            Py_SIZE(site->name) <= LONGEST_KEPT_NAME) {
            register_site(site);
            if (PyDict_SetItem(place->known, key, (PyObject *)site) < 0)
                Py_CLEAR(site);
        }
    }
    Py_DECREF(key);
    if (site)
        Py_XSETREF(place->last, (tl_py_site *)tl_py_keep(site));
    return site;
}

/* ---- Notes ---- */

static void free_notes(void *pointer) {
    tl_py_notes *notes = pointer;
    if (!notes)
        return;
    for (size_t i = 0; i < notes->count; i++)
        free_place(notes->places[i]);
    Py_XDECREF(notes->call);
    PyMem_Free(notes->places);
    PyMem_Free(notes);
}

tl_py_notes *tl_py_notes_make(PyCodeObject *code) {
    tl_py_notes *notes = tl_py_notes_of(code);
    if (notes)
        return notes;
    notes = PyMem_Calloc(1, sizeof *notes);
    if (notes && PyUnstable_Code_SetExtra((PyObject *)code, tl_py_notes_index, notes) == 0)
        return notes;
    PyMem_Free(notes);
    PyErr_NoMemory();
    return NULL;
}

/* False if another thread was first, or there is no memory. The place then serves only once. */
static bool keep_place(tl_py_notes *notes, size_t at, tl_py_place *place) {
    if (at >= notes->count) {
        tl_py_place **places = PyMem_Realloc(notes->places, (at + 1) * sizeof(tl_py_place *));
        if (!places)
            return false;
        while (notes->count <= at)
            places[notes->count++] = NULL;
        notes->places = places;
    }
    if (notes->places[at])
        return false;
    notes->places[at] = place;
    return true;
}

/* Goes by the frame object, which unlike the bare frame is never a shim with read-only code. */
static tl_py_site *site_at_new_place(const tl_py_label *label) {
    PyFrameObject *frame = PyEval_GetFrame();
    int instruction = frame ? tl_py_frame_object_instruction(frame) : -1;
    PyCodeObject *code = instruction >= 0 ? PyFrame_GetCode(frame) : NULL;
    tl_py_notes *notes = code ? tl_py_notes_make(code) : NULL;
    tl_py_place *place = code && !notes ? NULL : make_place(code ? frame : NULL, code, instruction);
    tl_py_site *site = place ? site_at(place, label) : NULL;
    if (!site || !notes || !keep_place(notes, (size_t)instruction, place))
        free_place(place);
    Py_XDECREF(code);
    return site;
}

tl_py_site *tl_py_site_find(const tl_py_label *label) {
    tl_py_frame *frame = tl_py_current_frame();
    PyCodeObject *code = frame ? tl_py_frame_code(frame) : NULL;
    const tl_py_notes *notes = code ? tl_py_notes_of(code) : NULL;
    size_t at = notes ? (size_t)tl_py_frame_instruction(frame) : 0;
    return notes && at < notes->count && notes->places[at] ? site_at(notes->places[at], label)
                                                           : site_at_new_place(label);
}

bool tl_py_sites_init(void) {
    tl_py_notes_index = PyUnstable_Eval_RequestCodeExtraIndex(free_notes);
    if (tl_py_notes_index < 0) {
        PyErr_SetString(PyExc_ImportError, "code objects have no room left for tickline's notes");
        return false;
    }
    paid_for = PySet_New(NULL);
    return paid_for && PyType_Ready(&site_type) == 0;
}
