// The part of CPython's stable ABI that shortcuts.cpp calls, as of 3.10. Declaring it here spares
// the build Python's headers. The symbols are weak, so the library also loads without Python.
#pragma once

#include <sys/types.h>

#define ASCEND_OPS_PYTHON extern "C" __attribute__((weak, visibility("default")))

struct PyObject;
struct PyThreadState;

struct PyMethodDef {
  const char* name;
  PyObject* (*function)(PyObject* self, PyObject* const* args, ssize_t count);
  int flags;
  const char* doc;
};
constexpr int kPyFastCall = 0x80;  // METH_FASTCALL

ASCEND_OPS_PYTHON PyObject* PyCFunction_NewEx(PyMethodDef*, PyObject* self, PyObject* module);
ASCEND_OPS_PYTHON void Py_IncRef(PyObject*);  // These two take null too.
ASCEND_OPS_PYTHON void Py_DecRef(PyObject*);
ASCEND_OPS_PYTHON PyObject* PyErr_Occurred();
ASCEND_OPS_PYTHON PyObject* PyErr_NoMemory();
ASCEND_OPS_PYTHON void PyErr_Clear();
ASCEND_OPS_PYTHON PyThreadState* PyEval_SaveThread();
ASCEND_OPS_PYTHON void PyEval_RestoreThread(PyThreadState*);

ASCEND_OPS_PYTHON PyObject* PyObject_Call(PyObject*, PyObject* args, PyObject* keywords);
ASCEND_OPS_PYTHON PyObject* PyObject_CallNoArgs(PyObject*);
ASCEND_OPS_PYTHON PyObject* PyObject_CallFunctionObjArgs(PyObject*, ...);
ASCEND_OPS_PYTHON int PyObject_IsTrue(PyObject*);

ASCEND_OPS_PYTHON PyObject* PyCapsule_New(void*, const char* name, void (*destroy)(PyObject*));
ASCEND_OPS_PYTHON void* PyCapsule_GetPointer(PyObject*, const char* name);
ASCEND_OPS_PYTHON long PyLong_AsLong(PyObject*);
ASCEND_OPS_PYTHON void* PyLong_AsVoidPtr(PyObject*);
ASCEND_OPS_PYTHON PyObject* PyLong_FromLong(long);
ASCEND_OPS_PYTHON PyObject* PyDict_GetItemWithError(PyObject*, PyObject* key);  // borrowed
ASCEND_OPS_PYTHON PyObject* PyTuple_New(ssize_t);
ASCEND_OPS_PYTHON PyObject* PyTuple_Pack(ssize_t, ...);
ASCEND_OPS_PYTHON ssize_t PyTuple_Size(PyObject*);
ASCEND_OPS_PYTHON PyObject* PyTuple_GetItem(PyObject*, ssize_t);       // borrowed
ASCEND_OPS_PYTHON int PyTuple_SetItem(PyObject*, ssize_t, PyObject*);  // takes the reference
