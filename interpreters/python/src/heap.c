/* Work on the whole heap. A run pays for each page of the snapshot that it writes to, in time and
 * in memory, so the snapshot is arranged for it to write to few. */
#define Py_BUILD_CORE
#include "guest.h"

#include <pycore_gc.h>
#include <pycore_interp.h>
#include <pycore_object.h>
#include <unistd.h>

PyObject *finalizable_objects(PyObject *module, PyObject *unused) {
    PyObject *found = PyList_New(0);
    struct gc_generation *generations = PyInterpreterState_Get()->gc.generations;
    for (int age = NUM_GENERATIONS - 1; found && age >= 0; age--) {
        PyGC_Head *head = &generations[age].head;
        for (PyGC_Head *link = _PyGCHead_NEXT(head); link != head; link = _PyGCHead_NEXT(link)) {
            PyObject *object = _Py_FROM_GC(link);
            if (Py_TYPE(object)->tp_finalize && PyList_Append(found, object) < 0) {
                Py_DECREF(found);
                return NULL;
            }
        }
    }
    return found;
}

/* Using an immortal object does not write to its reference count. */
static int make_immortal(PyObject *object, void *unused) {
    if (!object || _Py_IsImmortal(object)) {
        return 0;
    }
    object->ob_refcnt = _Py_IMMORTAL_REFCNT;
    if (PyUnicode_CheckExact(object)) {
        PyObject_Hash(object);
        if (PyUnicode_CHECK_INTERNED(object)) {
            _PyASCIIObject_CAST(object)->state.interned = SSTATE_INTERNED_IMMORTAL;
        }
    } else if (PyCode_Check(object)) {
        PyCodeObject *code = (PyCodeObject *)object;
        PyObject *parts[] = {code->co_consts,   code->co_names,    code->co_name,
                             code->co_qualname, code->co_filename, code->co_localsplusnames};
        for (size_t index = 0; index < Py_ARRAY_LENGTH(parts); index++) {
            make_immortal(parts[index], NULL);
        }
    } else if (PyDict_Check(object)) {
        /* Its traversal leaves out keys that are strings. */
        PyObject *key;
        for (Py_ssize_t position = 0; PyDict_Next(object, &position, &key, NULL);) {
            make_immortal(key, NULL);
        }
    }
    /* A tracked object is in the collector's list, and has its turn there. */
    if (PyObject_IS_GC(object) && !PyObject_GC_IsTracked(object)) {
        Py_TYPE(object)->tp_traverse(object, make_immortal, NULL);
    }
    return 0;
}

static void make_frozen_objects_immortal(void) {
    PyGC_Head *head = &PyInterpreterState_Get()->gc.permanent_generation.head;
    for (PyGC_Head *link = _PyGCHead_NEXT(head); link != head; link = _PyGCHead_NEXT(link)) {
        PyObject *object = _Py_FROM_GC(link);
        make_immortal(object, NULL);
        Py_TYPE(object)->tp_traverse(object, make_immortal, NULL);
    }
}

/* Uses up the gaps among the snapshot's small objects, so that a run's own lie close together.
 * They are zeroed, since what was freed there would only make the module larger. */
static void fill_object_pools(void) {
    struct _obmalloc_state *state = PyInterpreterState_Get()->obmalloc;
    for (unsigned class = 0; class < NB_SMALL_SIZE_CLASSES; class++) {
        poolp unfilled = state->pools.used[2 * class];
        while (unfilled != unfilled->nextpool) {
            PyObject_Calloc(1, INDEX2SIZE(class));
            unfilled = state->pools.used[2 * class];
        }
    }
}

/* The same for malloc, which takes from the end of its memory only when no gap fits. */
static void fill_malloc_gaps(void) {
    static void *volatile kept;
    char *end = sbrk(0);
    for (size_t size = 1 << 15; size >= 8; size /= 2) {
        do {
            kept = calloc(1, size);
        } while ((char *)kept + size < end);
        free(kept);
    }
}

/* Call it after `gc.freeze`. */
void prepare_heap_for_snapshot(void) {
    make_frozen_objects_immortal();
    fill_object_pools();
    fill_malloc_gaps();
}
