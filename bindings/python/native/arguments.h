/* From Python's arguments to C's. Whatever fails returns false or null, with an exception that
 * names the argument as `what`. Arguments are checked whether or not anything is recording, so
 * that starting a recorder never makes a program fail. */
#ifndef TL_PY_ARGUMENTS_H
#define TL_PY_ARGUMENTS_H

#include "interpreter.h"

/* The parameters of a METH_FASTCALL | METH_KEYWORDS function, and the same as arguments. */
#define TL_PY_PARAMETERS PyObject *const *given, Py_ssize_t count, PyObject *keywords
#define TL_PY_GIVEN given, count, keywords
#define TL_PY_ENTRY(name, function, signature, summary)                                            \
    {                                                                                              \
        name, TL_PY_FUNCTION(function), METH_FASTCALL | METH_KEYWORDS,                             \
            name signature "\n--\n\n" summary                                                      \
    }

enum { TL_PY_MOST_ARGUMENTS = 7 };

typedef struct {
    const char *function;
    int required, positional; /* how many of the first names must come, and may come unnamed */
    const char *names[TL_PY_MOST_ARGUMENTS + 1];
} tl_py_signature;

typedef struct {
    PyObject *at[TL_PY_MOST_ARGUMENTS]; /* borrowed; null if optional, and left out or None */
} tl_py_arguments;

bool tl_py_parse(const tl_py_signature *signature, TL_PY_PARAMETERS, tl_py_arguments *parsed);

/* UTF-8, in which a lone surrogate is spelled as its escape. */
typedef struct {
    const char *data;
    size_t size;
    PyObject *owner; /* the caller's to release; null if `data` lives in the str */
} tl_py_text;

bool tl_py_is_str(PyObject *object, const char *what);
bool tl_py_to_text(PyObject *object, const char *what, tl_py_text *text);
/* New bytes for the library's strings, which end at a null byte: that is escaped as well. */
PyObject *tl_py_to_name(PyObject *object, const char *what);

/* These three take a null object as 0. */
bool tl_py_to_unsigned(PyObject *object, const char *what, uint64_t most, uint64_t *number);
bool tl_py_to_color(PyObject *object, uint32_t *color);
/* The index of a str in `choices`, which ends in null. */
bool tl_py_to_choice(PyObject *object, const char *what, const char *const *choices, int *index);

/* An integer that fits 64 bits stays one. */
typedef struct {
    enum { TL_PY_SIGNED, TL_PY_UNSIGNED, TL_PY_HUGE, TL_PY_REAL } kind;
    uint64_t bits; /* of the first two kinds */
    double real;   /* of the others; infinite for an integer beyond its range */
} tl_py_number;

bool tl_py_to_number(PyObject *object, const char *what, tl_py_number *number);

bool tl_py_wrong_type(PyObject *object, const char *what, const char *wanted);

#endif
