/* The module `_host`: the host's imports, as Python functions. prelude/_host.pyi describes each. */
#include "guest.h"

#include <wasi/api.h>

#include "strategy_script.h"

void fail_with_text(const char *message) { strategy_fail(message, strlen(message)); }

/* More than any guest can have, so the host ends the run at its memory limit, if it has one. */
static void exceed_memory_limit(void) { __builtin_wasm_memory_grow(0, 1 << 16); }

/* CPython refuses a size that 32 bits cannot hold without asking the host, and a script could catch
 * the MemoryError. The linker's --wrap sends that here. */
PyObject *__real_PyErr_NoMemory(void);
PyObject *__wrap_PyErr_NoMemory(void) {
    exceed_memory_limit();
    return __real_PyErr_NoMemory();
}

static PyObject *out_of_memory(PyObject *module, PyObject *unused) {
    exceed_memory_limit();
    Py_RETURN_NONE;
}

static PyObject *take_text(char *text, size_t length) {
    PyObject *decoded = PyUnicode_DecodeUTF8(text, length, NULL);
    free(text);
    return decoded;
}

static PyObject *take_reply(size_t length) {
    char *text = malloc(length);
    if (!text) {
        return PyErr_NoMemory();
    }
    strategy_reply(text);
    return take_text(text, length);
}

static PyObject *fetch(size_t (*copy)(char *, size_t)) {
    size_t length;
    char *text = strategy_fetch(copy, &length);
    return take_text(text, length);
}

static PyObject *source(PyObject *module, PyObject *unused) { return fetch(strategy_source); }

static PyObject *input(PyObject *module, PyObject *unused) { return fetch(strategy_input); }

static PyObject *ask(size_t (*import)(const char *, size_t), PyObject *message) {
    Py_ssize_t length;
    const char *text = PyUnicode_AsUTF8AndSize(message, &length);
    return text ? take_reply(import(text, length)) : NULL;
}

static PyObject *dispatch(PyObject *module, PyObject *request) {
    return ask(strategy_dispatch, request);
}

static PyObject *resolve(PyObject *module, PyObject *name) { return ask(strategy_resolve, name); }

static PyObject *tell(void (*import)(const char *, size_t), PyObject *message) {
    Py_ssize_t length;
    const char *text = PyUnicode_AsUTF8AndSize(message, &length);
    if (!text) {
        return NULL;
    }
    import(text, length);
    Py_RETURN_NONE;
}

static PyObject *output(PyObject *module, PyObject *json) { return tell(strategy_output, json); }

static PyObject *fail(PyObject *module, PyObject *json) { return tell(strategy_fail, json); }

static PyObject *raise_error(PyObject *module, PyObject *json) { return tell(strategy_raise, json); }

static PyObject *cell_number(PyObject *module, PyObject *unused) {
    return PyLong_FromLongLong(strategy_cell_number());
}

static PyObject *opened_writer(PyObject *module, PyObject *unused) {
    PyObject *answer = PyBool_FromLong(has_opened_writer);
    has_opened_writer = 0;
    return answer;
}

static PyObject *note(PyObject *module, PyObject *json) { return tell(strategy_note, json); }

static PyObject *call_start(PyObject *module, PyObject *request) {
    Py_ssize_t length;
    const char *text = PyUnicode_AsUTF8AndSize(request, &length);
    return text ? PyLong_FromLongLong(strategy_call_start(text, length)) : NULL;
}

static PyObject *call_wait(PyObject *module, PyObject *timeout) {
    long long timeout_ns = PyLong_AsLongLong(timeout);
    if (timeout_ns == -1 && PyErr_Occurred()) {
        return NULL;
    }
    size_t length;
    long long seq = strategy_call_wait(timeout_ns, &length);
    return seq > 0 ? Py_BuildValue("LN", seq, take_reply(length)) : Py_NewRef(Py_None);
}

static PyObject *call_cancel(PyObject *module, PyObject *number) {
    long long seq = PyLong_AsLongLong(number);
    if (seq == -1 && PyErr_Occurred()) {
        return NULL;
    }
    strategy_call_cancel(seq);
    Py_RETURN_NONE;
}

static PyObject *list_of(char **strings) {
    PyObject *list = PyList_New(0);
    for (; list && strings && *strings; strings++) {
        PyObject *item = PyUnicode_DecodeFSDefault(*strings);
        if (!item || PyList_Append(list, item) < 0) {
            Py_CLEAR(list);
        }
        Py_XDECREF(item);
    }
    return list;
}

static PyObject *ask_strings(__typeof__(__wasi_args_sizes_get) *measure,
                             __typeof__(__wasi_args_get) *copy, const char *what) {
    __wasi_size_t count, size;
    if (measure(&count, &size)) {
        return PyErr_Format(PyExc_OSError, "the %s cannot be read", what);
    }
    /* A list of pointers that ends in NULL, and then the text that they point into. */
    char **list = calloc(1, (count + 1) * sizeof *list + size);
    if (!list) {
        return PyErr_NoMemory();
    }
    int failed = count && copy((uint8_t **)list, (uint8_t *)(list + count + 1));
    PyObject *result =
        failed ? PyErr_Format(PyExc_OSError, "the %s cannot be read", what) : list_of(list);
    free(list);
    return result;
}

/* Not libc's copy, which would be that of a REPL's first cell. */
static PyObject *environment(PyObject *module, PyObject *unused) {
    return ask_strings(__wasi_environ_sizes_get, __wasi_environ_get, "environment");
}

static PyObject *arguments(PyObject *module, PyObject *unused) {
    return ask_strings(__wasi_args_sizes_get, __wasi_args_get, "arguments");
}

static PyObject *preopen(PyObject *module, PyObject *number) {
    int fd = PyLong_AsInt(number);
    __wasi_prestat_t stat;
    if (fd == -1 && PyErr_Occurred()) {
        return NULL;
    }
    if (__wasi_fd_prestat_get(fd, &stat)) {
        Py_RETURN_NONE;
    }
    size_t length = stat.u.dir.pr_name_len;
    char *name = malloc(length);
    if (!name || __wasi_fd_prestat_dir_name(fd, (uint8_t *)name, length)) {
        free(name);
        return PyErr_Format(PyExc_OSError, "the name of a granted directory cannot be read");
    }
    return take_text(name, length);
}

static PyMethodDef functions[] = {
    {"source", source, METH_NOARGS},
    {"input", input, METH_NOARGS},
    {"arguments", arguments, METH_NOARGS},
    {"environment", environment, METH_NOARGS},
    {"preopen", preopen, METH_O},
    {"dispatch", dispatch, METH_O},
    {"resolve", resolve, METH_O},
    {"call_start", call_start, METH_O},
    {"call_wait", call_wait, METH_O},
    {"call_cancel", call_cancel, METH_O},
    {"output", output, METH_O},
    {"fail", fail, METH_O},
    {"raise_error", raise_error, METH_O},
    {"cell_number", cell_number, METH_NOARGS},
    {"opened_writer", opened_writer, METH_NOARGS},
    {"note", note, METH_O},
    {"out_of_memory", out_of_memory, METH_NOARGS},
    {"is_plain", is_plain, METH_O},
    {"caller_awaits", caller_awaits, METH_NOARGS},
    {"finalizable_objects", finalizable_objects, METH_NOARGS},
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_host", .m_methods = functions};

PyObject *init_host_module(void) { return PyModuleDef_Init(&definition); }
