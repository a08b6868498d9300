// Giving up Python's lock, and calling back into Python, which may do so too.

#ifndef LAPIDARY_PYTHON_NATIVE_INTERPRETER_H
#define LAPIDARY_PYTHON_NATIVE_INTERPRETER_H

#include <nanobind/nanobind.h>

#include <cxxabi.h>
#include <unistd.h>

namespace lapidary::python {

namespace nb = nanobind;

/// Before 3.14, Python ends a daemon thread that wants the lock while the
/// process exits. To unwind through a binding would abort, so the thread sleeps
/// instead, as it does from 3.14 on.
template <typename Step> auto outliveExit(Step step) {
  try {
    return step();
  } catch (abi::__forced_unwind &) {
    for (;;)
      pause();
  }
}

/// Lets other threads run during `work`, which must not throw.
template <typename Work> void unlocked(Work work) {
  PyThreadState *state = PyEval_SaveThread();
  work();
  outliveExit([&] { PyEval_RestoreThread(state); });
}

/// `lapidary_onnx._marshal`, which does all that need not be fast.
inline nb::handle marshalModule;

/// Calls a function of that module.
template <typename... Arguments>
nb::object marshal(const char *function, const Arguments &...arguments) {
  nb::object callee = marshalModule.attr(function);
  nb::tuple tuple = nb::make_tuple(arguments...);
  PyObject *result = outliveExit(
      [&] { return PyObject_CallObject(callee.ptr(), tuple.ptr()); });
  if (!result)
    throw nb::python_error();
  return nb::steal(result);
}

} // namespace lapidary::python

#endif // LAPIDARY_PYTHON_NATIVE_INTERPRETER_H
