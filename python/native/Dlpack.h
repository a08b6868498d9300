#ifndef LAPIDARY_PYTHON_NATIVE_DLPACK_H
#define LAPIDARY_PYTHON_NATIVE_DLPACK_H

#include <nanobind/nanobind.h>

namespace lapidary::python {

/// Defines `Imported`, the fields of a DLPack capsule, and `export_dlpack`.
void defineDlpack(nanobind::module_ &module);

} // namespace lapidary::python

#endif // LAPIDARY_PYTHON_NATIVE_DLPACK_H
