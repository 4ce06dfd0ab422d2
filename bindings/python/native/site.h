/* The library's sites, for names at places in Python code.
 *
 *   code object -> notes -> a place for each instruction that raised an event -> its sites
 *
 * The code object owns its notes and frees them, so code that is compiled without end leaves
 * nothing here. What the library keeps for ever is bounded twice: a place registers only its first
 * names, and all places share a budget. Any other site is a one-off, which is only slower. */
#ifndef TL_PY_SITE_H
#define TL_PY_SITE_H

#include "channel.h"

/* All that an event's caller chooses about its site. */
typedef struct {
    PyObject *name;    /* a str, or null for the function's name */
    PyObject *channel; /* a Channel, or null */
    uint32_t color;
} tl_py_label;

typedef struct {
    PyObject ob_base;
    tickline_site *site; /* registered, or `once` */
    tl_py_label label;   /* owned; its name is an exact str, so no cycle passes through a site */
    bool nests;          /* its place is a `with` for which tl_py_block_nests holds */
    PyObject *name, *function, *file; /* the bytes that `once` points into */
    tickline_site once;
} tl_py_site;

typedef struct {
    tl_py_site *last; /* never null once the place is in its notes */
    PyObject *known;  /* a dict of its first sites */
    PyObject *function, *file;
    uint32_t line;
    bool nests;
} tl_py_place;

typedef struct {
    tl_py_site *call; /* for the whole function, once a call of it has been recorded */
    bool is_hidden;   /* its calls are not recorded */
    size_t count;
    tl_py_place **places; /* by instruction; most are null */
} tl_py_notes;

extern Py_ssize_t tl_py_notes_index;

bool tl_py_sites_init(void);

/* These return a new reference, or null with an exception. `function` and `file` are str. */
tl_py_site *tl_py_site_new(const tl_py_label *label, PyObject *function, PyObject *file,
                           uint32_t line);
tl_py_site *tl_py_site_find(const tl_py_label *label);

/* Null if the code has none yet. */
static inline tl_py_notes *tl_py_notes_of(PyCodeObject *code) {
    void *notes = NULL;
    (void)PyUnstable_Code_GetExtra((PyObject *)code, tl_py_notes_index, &notes);
    return notes;
}

/* Null with an exception if there is no memory. */
tl_py_notes *tl_py_notes_make(PyCodeObject *code);

/* As tl_py_site_find: the site of a label at the running instruction. A literal name is the same
 * object each time, so it is found without hashing. */
static inline tl_py_site *tl_py_site_here(const tl_py_label *label) {
    tl_py_frame *frame = tl_py_current_frame();
    PyCodeObject *code = TL_PY_LIKELY(frame) ? tl_py_frame_code(frame) : NULL;
    const tl_py_notes *notes = TL_PY_LIKELY(code) ? tl_py_notes_of(code) : NULL;
    if (TL_PY_LIKELY(notes)) {
        size_t at = (size_t)tl_py_frame_instruction(frame);
        if (TL_PY_LIKELY(at < notes->count && notes->places[at])) {
            tl_py_site *last = notes->places[at]->last;
            if (TL_PY_LIKELY(last->label.name == label->name &&
                             last->label.channel == label->channel &&
                             last->label.color == label->color)) {
                Py_INCREF(last);
                return last;
            }
        }
    }
    return tl_py_site_find(label);
}

#endif
