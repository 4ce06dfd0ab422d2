#include "arguments.h"

#include <math.h>

static bool take_keyword(const tl_py_signature *signature, PyObject *keyword, PyObject *value,
                         tl_py_arguments *parsed) {
    int index = 0;
    while (signature->names[index] &&
           PyUnicode_CompareWithASCIIString(keyword, signature->names[index]) != 0)
        index++;
    if (signature->names[index] && !parsed->at[index]) {
        parsed->at[index] = value;
        return true;
    }
    PyErr_Format(PyExc_TypeError, "%s() got %s argument '%U'", signature->function,
                 signature->names[index] ? "multiple values for" : "an unexpected keyword",
                 keyword);
    return false;
}

bool tl_py_parse(const tl_py_signature *signature, TL_PY_PARAMETERS, tl_py_arguments *parsed) {
    *parsed = (tl_py_arguments){{NULL}};
    if (count > signature->positional) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional argument%s (%zd given)",
                     signature->function, signature->positional,
                     signature->positional == 1 ? "" : "s", count);
        return false;
    }
    for (Py_ssize_t i = 0; i < count; i++)
        parsed->at[i] = given[i];
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++)
        if (!take_keyword(signature, PyTuple_GET_ITEM(keywords, i), given[count + i], parsed))
            return false;
    for (int i = 0; signature->names[i]; i++) {
        if (i < signature->required && !parsed->at[i]) {
            PyErr_Format(PyExc_TypeError, "%s() missing required argument '%s'",
                         signature->function, signature->names[i]);
            return false;
        }
        if (i >= signature->required && parsed->at[i] == Py_None)
            parsed->at[i] = NULL;
    }
    return true;
}

bool tl_py_wrong_type(PyObject *object, const char *what, const char *wanted) {
    PyErr_Format(PyExc_TypeError, "%s must be %s, not %.100s", what, wanted,
                 Py_TYPE(object)->tp_name);
    return false;
}

bool tl_py_is_str(PyObject *object, const char *what) {
    return PyUnicode_Check(object) || tl_py_wrong_type(object, what, "str");
}

static PyObject *encode(PyObject *text) {
    return PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace");
}

bool tl_py_to_text(PyObject *object, const char *what, tl_py_text *text) {
    Py_ssize_t size = 0;
    *text = (tl_py_text){NULL, 0, NULL};
    if (!tl_py_is_str(object, what))
        return false;
    text->data = PyUnicode_AsUTF8AndSize(object, &size);
    if (!text->data) {
        PyErr_Clear();
        text->owner = encode(object);
        if (!text->owner)
            return false;
        text->data = PyBytes_AS_STRING(text->owner);
        size = PyBytes_GET_SIZE(text->owner);
    }
    text->size = (size_t)size;
    return true;
}

PyObject *tl_py_to_name(PyObject *object, const char *what) {
    PyObject *bytes = tl_py_is_str(object, what) ? encode(object) : NULL;
    if (bytes && strlen(PyBytes_AS_STRING(bytes)) != (size_t)PyBytes_GET_SIZE(bytes))
        Py_SETREF(bytes, PyObject_CallMethod(bytes, "replace", "y#y", "", (Py_ssize_t)1, "\\x00"));
    return bytes;
}

/* Of an int. */
static bool fits_unsigned(PyObject *integer, uint64_t *number) {
    *number = PyLong_AsUnsignedLongLong(integer);
    if (*number != UINT64_MAX || !PyErr_Occurred())
        return true;
    PyErr_Clear();
    return false;
}

bool tl_py_to_unsigned(PyObject *object, const char *what, uint64_t most, uint64_t *number) {
    *number = 0;
    if (!object)
        return true;
    if (!PyIndex_Check(object))
        return tl_py_wrong_type(object, what, "int");
    PyObject *integer = PyNumber_Index(object);
    if (!integer)
        return false;
    bool fits = fits_unsigned(integer, number) && *number <= most;
    Py_DECREF(integer);
    if (!fits)
        PyErr_Format(PyExc_ValueError, "%s must be from 0 to %llu", what, (unsigned long long)most);
    return fits;
}

bool tl_py_to_color(PyObject *object, uint32_t *color) {
    uint64_t number;
    bool fits = tl_py_to_unsigned(object, "color", 0xffffff, &number);
    *color = (uint32_t)number;
    return fits;
}

bool tl_py_to_choice(PyObject *object, const char *what, const char *const *choices, int *index) {
    *index = 0;
    if (!object)
        return true;
    if (!tl_py_is_str(object, what))
        return false;
    for (; choices[*index]; ++*index)
        if (PyUnicode_CompareWithASCIIString(object, choices[*index]) == 0)
            return true;
    PyObject *list = PyUnicode_FromString(choices[0]);
    for (int i = 1; list && choices[i]; i++)
        Py_SETREF(list, PyUnicode_FromFormat("%U, %s", list, choices[i]));
    if (list)
        PyErr_Format(PyExc_ValueError, "%s must be one of %U, not %R", what, list, object);
    Py_XDECREF(list);
    return false;
}

static tl_py_number number_of_int(PyObject *integer) {
    int beyond;
    tl_py_number number = {TL_PY_SIGNED, (uint64_t)PyLong_AsLongLongAndOverflow(integer, &beyond),
                           0};
    if (!beyond)
        return number;
    number.kind = fits_unsigned(integer, &number.bits) ? TL_PY_UNSIGNED : TL_PY_HUGE;
    number.real = PyLong_AsDouble(integer);
    if (PyErr_Occurred()) {
        PyErr_Clear();
        number.real = beyond * HUGE_VAL;
    }
    return number;
}

bool tl_py_to_number(PyObject *object, const char *what, tl_py_number *number) {
    const PyNumberMethods *methods = Py_TYPE(object)->tp_as_number;
    bool can_be_real = methods && methods->nb_float;
    if (PyIndex_Check(object)) {
        PyObject *integer = PyNumber_Index(object);
        if (integer) {
            *number = number_of_int(integer);
            Py_DECREF(integer);
            return true;
        }
        /* An array type has __index__ whatever it holds, and refuses it for a real. */
        if (!can_be_real || !PyErr_ExceptionMatches(PyExc_TypeError))
            return false;
        PyErr_Clear();
    }
    if (!can_be_real)
        return tl_py_wrong_type(object, what, "a number");
    *number = (tl_py_number){TL_PY_REAL, 0, PyFloat_AsDouble(object)};
    return number->real != -1 || !PyErr_Occurred();
}
