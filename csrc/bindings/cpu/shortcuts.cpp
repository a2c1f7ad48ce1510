// Repeats a checked call for other tensors of the same kinds and layouts. In Python these few steps
// take as long as adding 25,000 floats. ascend_ops/_backends/shortcuts.py makes all that they read.
//
// No reference has a destructor: Python may end a daemon thread as it retakes the GIL, and would
// then run them without it. A null or a negative result means that an exception is set.
#include "bindings/cpu/library.h"
#include "bindings/cpu/prepared.h"
#include "bindings/cpu/python_abi.h"

namespace ascend_ops::cpu {
namespace {

// The fields of two named tuples there.
enum Table { kShortcuts, kNone, kDumps, kDumpsVersion, kNumel, kDataPtr, kEmpty, kThreads, kCheck };
enum Shortcut { kFirsts, kDistinctCount, kGuard, kConditions, kLayouts, kCall, kFinish };

constexpr ssize_t kMaxAddresses = 64;
// A tensor with no storage gives its offset for an address.
constexpr uintptr_t kLargestOffsetBytes = uintptr_t{1} << 40;

constexpr auto At = [](PyObject* tuple, ssize_t index) { return PyTuple_GetItem(tuple, index); };

template <typename... Args>
PyObject* Apply(PyObject* function, Args*... args) {
  return PyObject_CallFunctionObjArgs(function, args..., nullptr);
}

PyObject* Shared(PyObject* object) {
  Py_IncRef(object);
  return object;
}

PreparedCall* CallIn(PyObject* capsule) {
  return static_cast<PreparedCall*>(PyCapsule_GetPointer(capsule, nullptr));
}

// Converts a new reference, and drops it.
template <typename T>
T Taken(T (*convert)(PyObject*), PyObject* object, T failed) {
  const T value = object ? convert(object) : failed;
  Py_DecRef(object);
  return value;
}

// The shortcuts that may fit. Arguments that have no key have none, and raise nothing here.
PyObject* Alike(PyObject* table, PyObject* tensors, PyObject* options) {
  PyObject* elems = Apply(At(table, kNumel), At(tensors, 0));
  PyObject* text = elems ? Apply(At(table, kDumps), options, At(table, kDumpsVersion)) : nullptr;
  PyObject* key = text ? PyTuple_Pack(2, text, elems) : nullptr;
  PyObject* alike = key ? Shared(PyDict_GetItemWithError(At(table, kShortcuts), key)) : nullptr;
  if (alike == nullptr) PyErr_Clear();
  Py_DecRef(key);
  Py_DecRef(text);
  Py_DecRef(elems);
  return alike;
}

int FitsTensors(PyObject* shortcut, PyObject* tensors, PyObject* none) {
  PyObject* firsts = At(shortcut, kFirsts);
  const ssize_t count = PyTuple_Size(firsts), wanted = PyLong_AsLong(At(shortcut, kDistinctCount));
  PyObject* distinct = wanted == count ? Shared(tensors) : PyTuple_New(wanted);
  if (distinct == nullptr) return -1;
  bool fits = true;
  for (ssize_t place = 0, found = 0; wanted < count && place < count; ++place) {
    const long first = PyLong_AsLong(At(firsts, place));
    if (first == place) {
      PyTuple_SetItem(distinct, found++, Shared(At(tensors, place)));
    } else {
      fits &= At(tensors, place) == (first < 0 ? none : At(tensors, first));
    }
  }
  const int result =
      fits ? Taken(PyObject_IsTrue, PyObject_Call(At(shortcut, kGuard), distinct, nullptr), -1) : 0;
  Py_DecRef(distinct);
  return result;
}

int Fits(PyObject* shortcut, PyObject* tensors, PyObject* none) {
  if (const int fits = FitsTensors(shortcut, tensors, none); fits <= 0) return fits;
  PyObject* conditions = At(shortcut, kConditions);
  for (ssize_t i = 0, count = PyTuple_Size(conditions); i < count; ++i) {
    PyObject* condition = At(conditions, i);
    PyObject* value = PyObject_CallNoArgs(At(condition, 0));
    if (value == nullptr) return -1;
    const bool holds = value == At(condition, 1);
    Py_DecRef(value);
    if (!holds) return 0;
  }
  return 1;
}

PyObject* NewOutputs(PyObject* table, PyObject* layouts) {
  const ssize_t count = PyTuple_Size(layouts);
  PyObject* outputs = PyTuple_New(count);
  for (ssize_t i = 0; outputs && i < count; ++i) {
    PyObject* output = PyObject_Call(At(table, kEmpty), At(layouts, i), nullptr);
    if (output == nullptr) {
      Py_DecRef(outputs);
      return nullptr;
    }
    PyTuple_SetItem(outputs, i, output);
  }
  return outputs;
}

// Appends the addresses of those that are not None.
bool FindAddresses(PyObject* table, PyObject* tensors, uint8_t**& end) {
  for (ssize_t i = 0, count = PyTuple_Size(tensors); i < count; ++i) {
    PyObject* x = At(tensors, i);
    if (x == At(table, kNone)) continue;
    void* address = Taken<void*>(PyLong_AsVoidPtr, Apply(At(table, kDataPtr), x), nullptr);
    if (reinterpret_cast<uintptr_t>(address) < kLargestOffsetBytes) {
      if (PyErr_Occurred() || Taken(PyObject_IsTrue, Apply(At(table, kCheck), x), -1) < 0) {
        return false;
      }
    }
    *end++ = static_cast<uint8_t*>(address);
  }
  return true;
}

PyObject* Compute(PyObject* table, PyObject* shortcut, PyObject* tensors, PyObject* outputs) {
  uint8_t *addresses[kMaxAddresses], **end = addresses;
  const ssize_t output_count = PyTuple_Size(outputs);
  if (PyTuple_Size(tensors) + output_count > kMaxAddresses) return Shared(At(table, kNone));
  if (!FindAddresses(table, tensors, end) || !FindAddresses(table, outputs, end)) return nullptr;
  int32_t status = kLeftToAten;
  if (PyObject* capsule = At(shortcut, kCall); capsule != At(table, kNone)) {
    const PreparedCall* call = CallIn(capsule);
    const long threads = Taken(PyLong_AsLong, PyObject_CallNoArgs(At(table, kThreads)), -1L);
    if (threads < 0) return nullptr;
    PyThreadState* state = PyEval_SaveThread();
    status = call->Run(addresses, static_cast<int>(threads));
    PyEval_RestoreThread(state);
  }
  if (status == 0) return Shared(output_count == 1 ? At(outputs, 0) : outputs);
  PyObject* code = PyLong_FromLong(status);
  PyObject* result = code ? Apply(At(shortcut, kFinish), code, tensors, outputs) : nullptr;
  Py_DecRef(code);
  return result;
}

// Takes a tuple of an operator's tensors, and its options. None if no shortcut fits.
PyObject* Repeat(PyObject* table, PyObject* const* args, ssize_t) {
  PyObject *tensors = args[0], *none = At(table, kNone);
  PyObject* alike = Alike(table, tensors, args[1]);
  PyObject* shortcut = nullptr;
  int fits = 0;
  for (ssize_t i = 0, count = alike ? PyTuple_Size(alike) : 0; i < count && fits == 0; ++i) {
    fits = Fits(shortcut = At(alike, i), tensors, none);
  }
  PyObject* outputs = fits > 0 ? NewOutputs(table, At(shortcut, kLayouts)) : nullptr;
  PyObject* result = fits == 0 ? Shared(none)
                     : outputs ? Compute(table, shortcut, tensors, outputs)
                               : nullptr;
  Py_DecRef(outputs);
  Py_DecRef(alike);
  return result;
}

}  // namespace

// The callers of these two hold the GIL.

ASCEND_OPS_EXPORT PyObject* ascend_cpu_prepare(const Call* call) {
  PreparedCall* prepared = new (std::nothrow) PreparedCall(call);
  if (prepared == nullptr) return PyErr_NoMemory();
  return PyCapsule_New(prepared, nullptr, [](PyObject* capsule) { delete CallIn(capsule); });
}

// The Python function that repeats the calls in `table`.
ASCEND_OPS_EXPORT PyObject* ascend_cpu_repeater(PyObject* table) {
  static PyMethodDef definition = {"repeat", Repeat, kPyFastCall, nullptr};
  return PyCFunction_NewEx(&definition, table, nullptr);
}

}  // namespace ascend_ops::cpu
