/* Short cuts for the module `json`, whose C half cpython.sh makes call them. Each gives NULL, with no
 * exception, for all that it leaves to the usual code. */
#include "guest.h"

#include "decimal.h"

#define MAX_PLAIN_DEPTH 64
#define KNOWN_KEYS 256
#define MAX_KNOWN_KEY_LENGTH 64

typedef struct {
    _PyUnicodeWriter out;
    PyCFunction quote;
    PyObject *indent, *key_separator, *item_separator;
    /* The containers that are being written. */
    PyObject *open[MAX_PLAIN_DEPTH];
    int depth;
} Writer;

/* Each `write_` function gives false if the value is not plain. */
static bool write_value(Writer *writer, PyObject *value);

static inline bool write_ascii(Writer *writer, const char *text, Py_ssize_t length) {
    _PyUnicodeWriter *out = &writer->out;
    if (out->kind != PyUnicode_1BYTE_KIND || length > out->size - out->pos) {
        return _PyUnicodeWriter_WriteASCIIString(out, text, length) == 0;
    }
    memcpy((char *)out->data + out->pos, text, length);
    out->pos += length;
    return true;
}

#define write_literal(writer, text) write_ascii(writer, text, sizeof text - 1)

static inline bool write_text(Writer *writer, PyObject *text) {
    return PyUnicode_IS_ASCII(text) ? write_ascii(writer, PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text))
                                    : _PyUnicodeWriter_WriteStr(&writer->out, text) == 0;
}

/* Takes the text, which is NULL if making it failed. */
static bool write_new_text(Writer *writer, PyObject *text) {
    bool is_written = text && write_text(writer, text);
    Py_XDECREF(text);
    return is_written;
}

static inline bool needs_no_escape(Py_UCS4 character) {
    return character >= ' ' && character <= '~' && character != '"' && character != '\\';
}

static bool write_string(Writer *writer, PyObject *string) {
    if (PyUnicode_IS_ASCII(string)) {
        const char *start = PyUnicode_DATA(string), *end = start;
        /* The text ends with a zero. */
        while (needs_no_escape(*end)) {
            end++;
        }
        if (end - start == PyUnicode_GET_LENGTH(string)) {
            return write_literal(writer, "\"") && write_ascii(writer, start, end - start) &&
                   write_literal(writer, "\"");
        }
    }
    return write_new_text(writer, writer->quote(NULL, string));
}

static bool write_int(Writer *writer, PyObject *number) {
    char room[DECIMAL_ROOM], *end = room + DECIMAL_ROOM;
    int overflow;
    char *start = write_digits(end, PyLong_AsLongLongAndOverflow(number, &overflow), 0);
    return !overflow && write_ascii(writer, start, end - start);
}

static bool write_float(Writer *writer, PyObject *number) {
    char room[DECIMAL_ROOM], *end = room + DECIMAL_ROOM;
    double value = PyFloat_AS_DOUBLE(number);
    char *start = write_short_decimal(end, value);
    if (!start) {
        return isfinite(value) && write_new_text(writer, PyFloat_Type.tp_repr(number));
    }
    return write_ascii(writer, start, end - start) && (value != floor(value) || write_literal(writer, ".0"));
}

static bool break_line(Writer *writer, int depth) {
    bool is_written = write_literal(writer, "\n");
    while (is_written && depth-- > 0) {
        is_written = write_text(writer, writer->indent);
    }
    return is_written;
}

static inline bool start_member(Writer *writer, bool is_first) {
    return (is_first || write_text(writer, writer->item_separator)) &&
           (writer->indent == Py_None || break_line(writer, writer->depth));
}

static inline bool end_members(Writer *writer, Py_ssize_t count) {
    return count == 0 || writer->indent == Py_None || break_line(writer, writer->depth - 1);
}

static bool write_items(Writer *writer, PyObject *items) {
    Py_ssize_t count = PySequence_Fast_GET_SIZE(items);
    bool is_plain = write_literal(writer, "[");
    for (Py_ssize_t index = 0; is_plain && index < count; index++) {
        is_plain = start_member(writer, index == 0) && write_value(writer, PySequence_Fast_GET_ITEM(items, index));
    }
    return is_plain && end_members(writer, count) && write_literal(writer, "]");
}

static bool write_dict(Writer *writer, PyObject *dict) {
    PyObject *key, *value;
    Py_ssize_t position = 0, count = 0;
    bool is_plain = write_literal(writer, "{");
    while (is_plain && PyDict_Next(dict, &position, &key, &value)) {
        is_plain = PyUnicode_CheckExact(key) && start_member(writer, count++ == 0) && write_string(writer, key) &&
                   write_text(writer, writer->key_separator) && write_value(writer, value);
    }
    return is_plain && end_members(writer, count) && write_literal(writer, "}");
}

static bool write_value(Writer *writer, PyObject *value) {
    if (PyUnicode_CheckExact(value)) {
        return write_string(writer, value);
    }
    if (PyLong_CheckExact(value)) {
        return write_int(writer, value);
    }
    if (PyFloat_CheckExact(value)) {
        return write_float(writer, value);
    }
    if (value == Py_None) {
        return write_literal(writer, "null");
    }
    if (PyBool_Check(value)) {
        return value == Py_True ? write_literal(writer, "true") : write_literal(writer, "false");
    }
    bool is_dict = PyDict_CheckExact(value);
    if (!(is_dict || PyList_CheckExact(value) || PyTuple_CheckExact(value)) || writer->depth == MAX_PLAIN_DEPTH) {
        return false;
    }
    for (int level = 0; level < writer->depth; level++) {
        if (writer->open[level] == value) {
            return false;
        }
    }
    writer->open[writer->depth++] = value;
    bool is_plain = is_dict ? write_dict(writer, value) : write_items(writer, value);
    writer->depth--;
    return is_plain;
}

/* The JSON of a value made only of the built-in types themselves. It runs none of the script's code,
 * so the caller can start again. */
PyObject *plain_json(PyObject *value, PyCFunction quote, PyObject *indent, PyObject *key_separator,
                     PyObject *item_separator) {
    if (!quote || (indent != Py_None && !PyUnicode_CheckExact(indent))) {
        return NULL;
    }
    Writer writer = {.quote = quote, .indent = indent, .key_separator = key_separator, .item_separator = item_separator};
    _PyUnicodeWriter_Init(&writer.out);
    writer.out.overallocate = 1;
    PyObject *json = NULL;
    if (write_value(&writer, value)) {
        json = _PyUnicodeWriter_Finish(&writer.out);
    } else {
        _PyUnicodeWriter_Dealloc(&writer.out);
    }
    PyErr_Clear();
    return json;
}

/* The number that lies between two positions of the text. */
PyObject *short_json_number(PyObject *text, Py_ssize_t start, Py_ssize_t end, int is_float) {
    uint8_t bytes[DECIMAL_ROOM];
    Py_ssize_t length = end - start;
    double number;
    if (length > DECIMAL_ROOM) {
        return NULL;
    }
    for (Py_ssize_t index = 0; index < length; index++) {
        bytes[index] = PyUnicode_READ_CHAR(text, start + index);
    }
    if (!read_short_decimal(bytes, bytes + length, &number)) {
        return NULL;
    }
    PyObject *value = is_float ? PyFloat_FromDouble(number) : PyLong_FromLongLong(number);
    if (!value) {
        PyErr_Clear();
    }
    return value;
}

/* The key that starts after a quote, if it is short ASCII. Rows repeat their keys, and so most are
 * found without being made again. `memo` holds the keys of this text. */
PyObject *known_json_key(PyObject *text, Py_ssize_t start, PyObject *memo, Py_ssize_t *next) {
    static PyObject *known[KNOWN_KEYS];
    char bytes[MAX_KNOWN_KEY_LENGTH];
    const void *data = PyUnicode_DATA(text);
    int kind = PyUnicode_KIND(text);
    size_t length = 0, hash = 0;
    /* The text ends with a zero. */
    for (Py_UCS4 character; (character = PyUnicode_READ(kind, data, start + length)) != '"';) {
        if (!needs_no_escape(character) || length == MAX_KNOWN_KEY_LENGTH) {
            return NULL;
        }
        bytes[length++] = character;
        hash = hash * 31 + character;
    }
    PyObject **slot = &known[hash % KNOWN_KEYS];
    if (!*slot || PyUnicode_GET_LENGTH(*slot) != length || memcmp(PyUnicode_DATA(*slot), bytes, length)) {
        PyObject *made = PyUnicode_Substring(text, start, start + length);
        PyObject *key = made ? PyDict_SetDefault(memo, made, made) : NULL;
        Py_XSETREF(*slot, Py_XNewRef(key));
        Py_XDECREF(made);
        if (!key) {
            PyErr_Clear();
            return NULL;
        }
    }
    *next = start + length + 1;
    return Py_NewRef(*slot);
}
