/* Calling Python from the library's threads. */
#include "native.h"

#include <stdatomic.h>

_Thread_local int callback_depth;
static atomic_bool forbidden;
/* A waiting thread helps the pool, so Ctrl-C may strike a sample that is not due for a while. */
static _Thread_local bool interrupted;

bool enter_python(PyGILState_STATE *gil)
{
    if (atomic_load(&forbidden)) return false;
    callback_depth++;
    *gil = PyGILState_Ensure();
    return true;
}

void leave_python(PyGILState_STATE gil)
{
    PyGILState_Release(gil);
    callback_depth--;
}

void forbid_python(void)
{
    atomic_store(&forbidden, true);
}

hr_status callback_is_gone(hr_error *err)
{
    *err = (hr_error){HR_ECLOSED, "Python is exiting"};
    return err->status;
}

hr_status callback_failed(PyObject *callback, hr_error *err)
{
    bool bad_content = PyErr_ExceptionMatches(data_error);
    interrupted |= PyErr_ExceptionMatches(PyExc_KeyboardInterrupt);
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback) PyException_SetTraceback(value, traceback);
    PyObject *words = PyObject_CallMethod(callback, "failed", "(O)", value);
    const char *text = words ? PyBytes_AsString(words) : NULL;
    interrupted |= PyErr_ExceptionMatches(PyExc_KeyboardInterrupt);
    PyErr_Clear();
    snprintf(err->message, sizeof err->message, "%s", text ? text : "Python raised an exception");
    Py_XDECREF(words);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return err->status = bad_content ? HR_EDATA : HR_EPLUGIN;
}

bool is_interrupted(void)
{
    if (!interrupted) return PyErr_CheckSignals() != 0;
    interrupted = false;
    PyErr_SetNone(PyExc_KeyboardInterrupt);
    return true;
}
