#include "python/native/Dlpack.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;

namespace lapidary::python {
namespace {

/// A tensor of another framework's, which lives for as long as this does.
struct Imported {
  nb::ndarray<nb::ro> tensor;
};

/// DLPack's code, and the bits of an element.
using Dtype = std::pair<uint8_t, uint8_t>;
/// DLPack's kind of device, and its number.
using Device = std::pair<int, int>;

} // namespace

static nb::object exportTensor(uintptr_t address, std::vector<size_t> shape,
                               Dtype dtype, Device device, nb::handle owner,
                               bool isReadOnly) {
  auto make = [&]<typename... Traits>() {
    return nb::ndarray<nb::array_api, Traits...>(
               // NOLINTNEXTLINE(performance-no-int-to-ptr)
               reinterpret_cast<void *>(address), shape.size(), shape.data(),
               owner, nullptr, {dtype.first, dtype.second, 1}, device.first,
               device.second)
        .cast(nb::rv_policy::reference);
  };
  return isReadOnly ? nb::object(make.operator()<nb::ro>())
                    : nb::object(make.operator()());
}

void defineDlpack(nb::module_ &module) {
  auto list = [](const int64_t *first, size_t count) {
    return std::vector(first, first + count);
  };
  nb::class_<Imported>(module, "Imported")
      .def(nb::init<nb::ndarray<nb::ro>>())
      .def_prop_ro("address",
                   [](const Imported &x) {
                     return reinterpret_cast<uintptr_t>(x.tensor.data());
                   })
      .def_prop_ro("shape",
                   [=](const Imported &x) {
                     return list(x.tensor.shape_ptr(), x.tensor.ndim());
                   })
      .def_prop_ro("strides",
                   [=](const Imported &x) {
                     return list(x.tensor.stride_ptr(), x.tensor.ndim());
                   })
      .def_prop_ro("dtype",
                   [](const Imported &x) {
                     nb::dlpack::dtype type = x.tensor.dtype();
                     return std::pair(type.code, type.bits * type.lanes);
                   })
      .def_prop_ro("device", [](const Imported &x) {
        return Device(x.tensor.device_type(), x.tensor.device_id());
      });
  module.def("export_dlpack", exportTensor);
}

} // namespace lapidary::python
