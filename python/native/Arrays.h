// numpy's C API. nanobind's own arrays know neither strings nor the types of
// ml_dtypes, and cost more than a small model's run.

#ifndef LAPIDARY_PYTHON_NATIVE_ARRAYS_H
#define LAPIDARY_PYTHON_NATIVE_ARRAYS_H

#include "python/native/Interpreter.h"

#define PY_ARRAY_UNIQUE_SYMBOL lapidaryNumpy
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#ifndef LAPIDARY_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <span>
#include <string_view>

namespace lapidary::python {

using Shape = std::span<const int64_t>;

inline bool isArray(nb::handle value) { return PyArray_Check(value.ptr()); }

inline PyArrayObject *asArray(nb::handle value) {
  return reinterpret_cast<PyArrayObject *>(value.ptr());
}

inline PyArray_Descr *asDtype(nb::handle value) {
  return reinterpret_cast<PyArray_Descr *>(value.ptr());
}

inline Shape shapeOf(PyArrayObject *array) {
  return {PyArray_DIMS(array), static_cast<size_t>(PyArray_NDIM(array))};
}

/// Takes over what a function of Python's has returned, or throws its error.
inline nb::object own(PyObject *result) {
  if (!result)
    throw nb::python_error();
  return nb::steal(result);
}

inline nb::object makeArray(nb::handle dtype, Shape shape) {
  return own(PyArray_NewFromDescr(&PyArray_Type, asDtype(dtype.inc_ref()),
                                  static_cast<int>(shape.size()), shape.data(),
                                  nullptr, nullptr, 0, nullptr));
}

/// Bytes that are no UTF-8 become surrogates, as in Python's file names.
inline nb::object decode(std::string_view text) {
  return own( // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

} // namespace lapidary::python

#endif // LAPIDARY_PYTHON_NATIVE_ARRAYS_H
