/* Tells the values that `json` writes exactly from those that values.py must convert or refuse. */
#include "guest.h"

/* As in values.py. */
#define MAX_DEPTH 100

static int is_plain_text(PyObject *text) {
    int kind = PyUnicode_KIND(text);
    if (kind == PyUnicode_1BYTE_KIND) {
        return 1;
    }
    const void *data = PyUnicode_DATA(text);
    for (Py_ssize_t index = 0; index < PyUnicode_GET_LENGTH(text); index++) {
        if (Py_UNICODE_IS_SURROGATE(PyUnicode_READ(kind, data, index))) {
            return 0;
        }
    }
    return 1;
}

static int is_plain_at(PyObject *value, int depth) {
    if (PyUnicode_CheckExact(value)) {
        return is_plain_text(value);
    }
    if (PyLong_CheckExact(value)) {
        int overflow;
        PyLong_AsLongLongAndOverflow(value, &overflow);
        return !overflow;
    }
    if (PyFloat_CheckExact(value)) {
        return isfinite(PyFloat_AS_DOUBLE(value));
    }
    if (value == Py_None || PyBool_Check(value)) {
        return 1;
    }
    if (depth == MAX_DEPTH) {
        return 0;
    }
    if (PyDict_CheckExact(value)) {
        PyObject *key, *item;
        for (Py_ssize_t position = 0; PyDict_Next(value, &position, &key, &item);) {
            if (!PyUnicode_CheckExact(key) || !is_plain_text(key) || !is_plain_at(item, depth + 1)) {
                return 0;
            }
        }
        return 1;
    }
    if (PyList_CheckExact(value) || PyTuple_CheckExact(value)) {
        for (Py_ssize_t index = 0; index < PySequence_Fast_GET_SIZE(value); index++) {
            if (!is_plain_at(PySequence_Fast_GET_ITEM(value, index), depth + 1)) {
                return 0;
            }
        }
        return 1;
    }
    return 0;
}

PyObject *is_plain(PyObject *module, PyObject *value) {
    return PyBool_FromLong(is_plain_at(value, 0));
}
