/* The exports: starting CPython before the snapshot, and entering the prelude after it. */
#include "guest.h"

#include <marshal.h>
#include <wasi/libc-environ.h>

#define EXPORT(name) __attribute__((export_name(name)))

void __wasm_call_ctors(void);
void __wasilibc_reset_preopens(void);
PyObject *PyInit_zlib(void);
PyObject *PyInit__bz2(void);
PyObject *PyInit__lzma(void);

/* pack.py writes both. */
static const char archive[] = {
#embed "archive.bin"
};
static const char importer[] = {
#embed "importer.bin"
};

static PyObject *run_script;
static PyObject *check_script;
static PyObject *run_cell;

static PyObject *require(PyObject *result) {
    if (!result) {
        PyErr_Print();
        abort();
    }
    return result;
}

static void require_ok(PyStatus status) {
    if (PyStatus_Exception(status)) {
        Py_ExitStatusException(status);
    }
}

/* Starts all of CPython that needs no standard library. */
static void start_core(void) {
    PyImport_AppendInittab("_host", init_host_module);
    PyImport_AppendInittab("zlib", PyInit_zlib);
    PyImport_AppendInittab("_bz2", PyInit__bz2);
    PyImport_AppendInittab("_lzma", PyInit__lzma);

    PyPreConfig preconfig;
    PyPreConfig_InitIsolatedConfig(&preconfig);
    preconfig.utf8_mode = 1;
    require_ok(Py_PreInitialize(&preconfig));

    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    config._init_main = 0;
    config.site_import = 0;
    config.write_bytecode = 0;
    config.module_search_paths_set = 1;
    /* A limit stops the guest with no chance to flush. */
    config.buffered_stdio = 0;
    /* The snapshot's strings hold their hashes, so no run can have a seed of its own. */
    config.use_hash_seed = 1;
    config.hash_seed = 0;
    require_ok(PyConfig_SetString(&config, &config.home, L"/.python"));
    require_ok(PyConfig_SetString(&config, &config.executable, L"/.python/python"));
    require_ok(Py_InitializeFromConfig(&config));
    PyConfig_Clear(&config);
}

static void install_importer(void) {
    PyObject *module = require(PyImport_AddModuleRef("_archive"));
    PyObject *globals = PyModule_GetDict(module);
    PyObject *code = require(PyMarshal_ReadObjectFromString(importer, sizeof importer));
    PyObject *bytes = require(PyMemoryView_FromMemory((char *)archive, sizeof archive, PyBUF_READ));
    PyDict_SetItemString(globals, "__builtins__", PyEval_GetBuiltins());
    require(PyEval_EvalCode(code, globals, globals));
    require(PyObject_CallMethod(module, "install", "O", bytes));
}

/* What start-up left on the stack would be stored in the module, and mapped into every run. */
static void wipe_stack(void) {
    char *in_use = (char *)__builtin_frame_address(0) - 256;
    for (volatile char *byte = (char *)16; byte < in_use; byte++) {
        *byte = 0;
    }
}

EXPORT("initialize") void initialize(void) {
    is_snapshotting = 1;
    __wasm_call_ctors();
    start_core();
    install_importer();
    require_ok(_Py_InitializeMain());

    PyObject *prelude = require(PyImport_ImportModule("_strategy.boot"));
    require(PyObject_CallMethod(prelude, "prepare", NULL));
    run_script = require(PyObject_GetAttrString(prelude, "run_script"));
    check_script = require(PyObject_GetAttrString(prelude, "check_script"));
    run_cell = require(PyObject_GetAttrString(prelude, "run_cell"));

    __wasilibc_reset_preopens();
    __wasilibc_deinitialize_environ();
    prepare_heap_for_snapshot();
    is_snapshotting = 0;
    wipe_stack();
}

static void enter(PyObject *function) {
    if (!PyObject_CallNoArgs(function)) {
        /* PyErr_Print would turn a SystemExit into a clean exit. */
        PyErr_DisplayException(PyErr_GetRaisedException());
        fail_with_text("the script left Python in a state in which its result cannot be reported");
    }
}

EXPORT("_start") void start(void) { enter(run_script); }

EXPORT("check") void check(void) { enter(check_script); }

EXPORT("cell") void cell(void) {
    /* A cell may have other directories than the one before it. */
    __wasilibc_reset_preopens();
    enter(run_cell);
}
