/* Lets one function serve as both `tool(…)` and `await tool(…)`. */
#define Py_BUILD_CORE
#include "guest.h"

#include <opcode_ids.h>
#include <pycore_code.h>
#include <pycore_frame.h>
#include <pycore_opcode_metadata.h>

PyObject *caller_awaits(PyObject *module, PyObject *unused) {
    _PyInterpreterFrame *asking = PyThreadState_Get()->current_frame;
    _PyInterpreterFrame *caller = asking ? _PyFrame_GetFirstComplete(asking->previous) : NULL;
    if (!caller) {
        Py_RETURN_FALSE;
    }
    PyCodeObject *code = _PyFrame_GetCode(caller);
    if (!(code->co_flags & (CO_COROUTINE | CO_ASYNC_GENERATOR))) {
        Py_RETURN_FALSE;
    }
    int call = _PyInterpreterFrame_LASTI(caller);
    int next = call + 1 + _PyOpcode_Caches[_Py_GetBaseOpcode(code, call)];
    return PyBool_FromLong(next < Py_SIZE(code) && _Py_GetBaseOpcode(code, next) == GET_AWAITABLE);
}
