#include "python/native/Call.h"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>

namespace lapidary::python {

/// A copy of this size is worth letting other threads run.
constexpr int64_t largeBytes = 1 << 18;

static nb::object toList(Shape shape) {
  return nb::cast(std::vector(shape.begin(), shape.end()));
}

static nb::object copyTexts(nb::handle dtype, Shape shape, const void *data) {
  nb::object result = makeArray(dtype, shape);
  int64_t count = PyArray_SIZE(asArray(result));
  // A new array of objects holds null pointers.
  auto **items = static_cast<PyObject **>(PyArray_DATA(asArray(result)));
  for (int64_t i = 0; i < count; ++i) {
    const char *text = static_cast<const char *const *>(data)[i];
    int64_t length = static_cast<const int64_t *>(data)[count + i];
    items[i] = decode({text, text + length}).release().ptr();
  }
  return result;
}

static nb::object copy(nb::handle dtype, Shape shape, const void *data) {
  if (asDtype(dtype)->type_num == NPY_OBJECT)
    return copyTexts(dtype, shape, data);
  nb::object result = makeArray(dtype, shape);
  int64_t bytes = PyArray_NBYTES(asArray(result));
  void *memory = PyArray_DATA(asArray(result));
  if (bytes >= largeBytes)
    unlocked([&] { std::memcpy(memory, data, bytes); });
  else if (bytes > 0)
    std::memcpy(memory, data, bytes);
  return result;
}

static nb::object copyValues(const Port &port, Shape shape, const void *data) {
  if (!port.isPacked)
    return copy(port.numpyType, shape, data);
  return marshal("unpack", port.dtype, toList(shape),
                 reinterpret_cast<uintptr_t>(data));
}

void Call::setOutputs(std::span<const Port *const> wanted,
                      const std::optional<nb::dict> &destinations) {
  const std::vector<Port> &ports = library.outputs.all;
  places.resize(ports.size());
  for (const Port *port : wanted) {
    nb::object &place = places[port->index];
    if (destinations && destinations->contains(port->name))
      place = (*destinations)[port->name];
    else if (port->fixedShape)
      place = makeArray(port->numpyType, *port->fixedShape);
  }
  // Each is set, so that none is left with the memory of an earlier call.
  for (const Port &port : ports) {
    if (port.kind != LAPIDARY_TENSOR)
      continue;
    nb::handle place = places[port.index];
    View y = {{}, nullptr, 0, place.is(Py_True)};
    if (place.is_valid() && !y.isOnDevice)
      y = view(place);
    library.check((y.isOnDevice ? library.set_device_output
                                : library.set_output)(session, port.index,
                                                      y.data, y.bytes));
  }
}

nb::object Call::takeTensor(const Port &port) {
  nb::object place = places[port.index];
  bool staysOnDevice = place.is(Py_True);
  const int64_t *sizes = nullptr;
  const void *data = nullptr;
  int32_t rank = 0;
  library.check(
      (staysOnDevice ? library.get_device_output : library.get_output)(
          session, port.index, &sizes, &rank,
          staysOnDevice || !place.is_valid() ? &data : nullptr));
  Shape shape(sizes, rank);
  if (staysOnDevice)
    return marshal("copy_on_device", port.dtype, toList(shape),
                   reinterpret_cast<uintptr_t>(data),
                   library.session_device(session));
  if (!place.is_valid())
    return copyValues(port, shape, data);
  if (Shape bound = view(place).shape; !std::ranges::equal(shape, bound))
    marshal("refuse_destination", port.name, toList(shape), toList(bound));
  return place;
}

nb::object Call::takeSequence(const Port &port) {
  int64_t length = 0;
  library.check(library.get_sequence_length(session, port.index, &length));
  nb::list tensors;
  for (int64_t i = 0; i < length; ++i) {
    const int64_t *sizes = nullptr;
    const void *data = nullptr;
    int32_t rank = 0;
    library.check(library.get_sequence_tensor(session, port.index, i, &sizes,
                                              &rank, &data));
    tensors.append(copyValues(port, Shape(sizes, rank), data));
  }
  return tensors;
}

nb::object Call::takeMaps(const Port &port) {
  int64_t count = 0;
  const void *data = nullptr;
  library.check(library.get_output_keys(session, port.index, &count, &data));
  nb::object keys =
      own(PyArray_ToList(asArray(copy(port.numpyKeyType, {&count, 1}, data))));
  nb::object values = own(PyArray_ToList(asArray(takeTensor(port))));
  auto zip = [&](nb::handle row) {
    nb::dict map;
    for (int64_t i = 0; i < count; ++i)
      map[nb::handle(PyList_GetItem(keys.ptr(), i))] =
          nb::handle(PyList_GetItem(row.ptr(), i));
    return map;
  };
  if (port.kind == LAPIDARY_MAP)
    return zip(values);
  nb::list maps;
  for (nb::handle row : nb::borrow<nb::list>(values))
    maps.append(zip(row));
  return maps;
}

nb::object Call::takeOutput(const Port &port) {
  int32_t isPresent = 1;
  if (port.isOptional)
    library.check(library.output_present(session, port.index, &isPresent));
  if (!isPresent)
    return nb::none();
  if (port.kind == LAPIDARY_TENSOR)
    return takeTensor(port);
  return port.kind == LAPIDARY_SEQUENCE ? takeSequence(port) : takeMaps(port);
}

nb::object Call::takeState(const Port &port) {
  const int64_t *sizes = nullptr;
  const void *data = nullptr;
  int32_t rank = 0, status = LAPIDARY_OK;
  unlocked([&] {
    status = library.get_state(session, port.index, &sizes, &rank, &data);
  });
  library.check(status);
  return copyValues(port, Shape(sizes, rank), data);
}

} // namespace lapidary::python
