// `lapidary_onnx._native`, whose interface is in _native.pyi.

#define LAPIDARY_IMPORTS_NUMPY
#include "python/native/Call.h"
#include "python/native/Digest.h"
#include "python/native/Dlpack.h"
#include "python/native/Runner.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

using namespace lapidary::python;
using namespace nb::literals;

// The one function that the module would need of a libstdc++ that is newer than
// manylinux allows. That must be the system's, since exceptions pass between
// the module and nanobind's back end.
// NOLINTNEXTLINE(bugprone-std-namespace-modification)
void std::__throw_bad_array_new_length() { throw std::bad_alloc(); }

static void defineLibrary(nb::module_ &module) {
  nb::class_<Port>(module, "Port")
      .def_ro("name", &Port::name)
      .def_ro("kind", &Port::kind)
      .def_ro("dtype", &Port::dtype)
      .def_ro("key_dtype", &Port::keyDtype)
      .def_ro("is_optional", &Port::isOptional)
      .def_ro("has_default", &Port::hasDefault)
      .def_ro("dimensions", &Port::dimensions)
      .def_ro("growing_axis", &Port::growingAxis);
  nb::class_<Library>(module, "Library")
      .def(nb::init<const nb::bytes &>())
      .def_ro("name", &Library::name)
      .def("inputs", [](const Library &self) { return self.inputs.all; })
      .def("outputs", [](const Library &self) { return self.outputs.all; })
      .def("states", [](const Library &self) { return self.states.all; })
      .def("metadata", &Library::readMetadata);
}

static void defineRunner(nb::module_ &module) {
  nb::class_<RawTensor>(module, "RawTensor")
      .def(nb::init<uintptr_t, std::vector<int64_t>, int32_t, int64_t,
                    std::optional<int32_t>, nb::object>(),
           "address"_a, "shape"_a, "dtype"_a, "nbytes"_a, "device"_a.none(),
           "owner"_a.none())
      .def_ro("address", &RawTensor::address)
      .def_ro("shape", &RawTensor::shape)
      .def_ro("dtype", &RawTensor::dtype)
      .def_ro("nbytes", &RawTensor::bytes)
      .def_ro("device", &RawTensor::device);
  nb::class_<Cancellation>(module, "Cancellation")
      .def(nb::init<>())
      .def_prop_rw("requested", &Cancellation::isRequested,
                   &Cancellation::request);
  nb::class_<Runner>(module, "Runner")
      .def(nb::init<const Library &, nb::object, std::optional<uintptr_t>>(),
           "library"_a, "options"_a, "stream"_a.none(), nb::keep_alive<1, 2>())
      .def("device", &Runner::getDevice)
      .def("run", &Runner::run, "names"_a.none(), "feed"_a.none(),
           "cancellation"_a.none(), "destinations"_a.none())
      .def("reset_state", &Runner::resetState)
      .def("truncate_state", &Runner::truncateState)
      .def("get_state_length", &Runner::getStateLength)
      .def("get_state", &Runner::getState)
      .def("set_state", &Runner::setState, "name"_a, "value"_a.none());
}

static nb::list listDtypes() {
  nb::list rows;
#define DTYPE(code, name, kind, bits, c, mlir, onnx, numpy, npy, dlpack)       \
  rows.append(nb::make_tuple(code, onnx, numpy, bits, dlpack));
#include "runtime/dtypes.def"
  return rows;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_native, module) {
  if (_import_array() < 0)
    throw nb::python_error();
  // A session that a daemon thread or a cycle holds at exit is no fault.
  nb::set_leak_warnings(false);
  module.attr("version") = LAPIDARY_VERSION;
  module.attr("dtypes") = listDtypes();
  module.def("set_marshal",
             [](nb::handle marshal) { marshalModule = marshal.inc_ref(); });
  defineLibrary(module);
  defineRunner(module);
  defineDlpack(module);
  defineDigests(module);
}
