/* What the interpreter's C files share. */
#ifndef GUEST_H
#define GUEST_H

#include <Python.h>

/* host.c: the module `_host`. */
PyObject *init_host_module(void);
__attribute__((noreturn)) void fail_with_text(const char *message);

/* values.c */
PyObject *is_plain(PyObject *module, PyObject *value);

/* frames.c */
PyObject *caller_awaits(PyObject *module, PyObject *unused);

/* heap.c */
PyObject *finalizable_objects(PyObject *module, PyObject *unused);
void prepare_heap_for_snapshot(void);

/* wasi.c: while this is set, WASI calls are answered in the guest, since a snapshot has no host. */
extern int is_snapshotting;
/* Set whenever a file is opened for writing. */
extern int has_opened_writer;

#endif
