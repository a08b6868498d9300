#include "python/native/Call.h"

#include <nanobind/stl/vector.h>

namespace lapidary::python {

static nb::object encode(nb::handle text) {
  if (PyBytes_Check(text.ptr()))
    return nb::borrow(text);
  return own(PyUnicode_AsEncodedString(nb::str(text).ptr(), "utf-8",
                                       "surrogateescape"));
}

Call::View Call::viewTexts(PyArrayObject *array) {
  std::span items(static_cast<PyObject **>(PyArray_DATA(array)),
                  PyArray_SIZE(array));
  texts.resize(2 * items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    auto text = nb::borrow<nb::bytes>(
        borrowed.emplace_back(encode(items[i] ? items[i] : Py_None)));
    texts[i] = reinterpret_cast<int64_t>(text.c_str());
    texts[items.size() + i] = static_cast<int64_t>(text.size());
  }
  return {shapeOf(array), texts.data(),
          static_cast<int64_t>(std::span(texts).size_bytes())};
}

Call::View Call::view(nb::handle tensor) {
  borrowed.push_back(nb::borrow(tensor));
  if (!isArray(tensor)) {
    const auto &raw = nb::cast<const RawTensor &>(tensor);
    return {raw.shape, raw.data(), raw.bytes, raw.device.has_value()};
  }
  PyArrayObject *array = asArray(tensor);
  if (PyArray_TYPE(array) == NPY_OBJECT)
    return viewTexts(array);
  return {shapeOf(array), PyArray_DATA(array), PyArray_NBYTES(array)};
}

void Call::setTensor(const Port &port, nb::handle tensor) {
  View x = view(tensor);
  library.check((x.isOnDevice ? library.set_device_input : library.set_input)(
      session, port.index, port.dtype, x.shape.data(), x.rank(), x.data,
      x.bytes));
}

/// Whether the session can read `value` where it is.
static bool isReady(const Port &port, nb::handle value) {
  bool isScalar = port.fixedShape && port.fixedShape->empty();
  return port.kind == LAPIDARY_TENSOR && !port.isPacked && isArray(value) &&
         PyArray_EquivTypes(PyArray_DESCR(asArray(value)),
                            asDtype(port.numpyType)) &&
         PyArray_ISCARRAY_RO(asArray(value)) &&
         (!isScalar || PyArray_NDIM(asArray(value)) == 0);
}

void Call::setInput(const Port &port, nb::handle value) {
  if (isReady(port, value))
    return setTensor(port, value);
  nb::object parts = marshal("prepare_input", nb::cast(port), value,
                             library.session_device(session));
  if (parts.is_none())
    return library.check(library.reset_input(session, port.index));
  if (port.kind == LAPIDARY_TENSOR)
    return setTensor(port, parts);
  if (port.kind == LAPIDARY_SEQUENCE) {
    library.check(library.start_sequence(session, port.index));
    for (nb::handle tensor : parts) {
      View x = view(tensor);
      library.check(library.append_to_sequence(session, port.index, port.dtype,
                                               x.shape.data(), x.rank(), x.data,
                                               x.bytes));
    }
    return;
  }
  View keys = view(nb::object(parts[0]));
  library.check(library.set_input_keys(session, port.index, port.keyDtype,
                                       keys.shape[0], keys.data, keys.bytes));
  setTensor(port, nb::object(parts[1]));
}

void Call::setInputs(const nb::dict &feed) {
  const Ports &inputs = library.inputs;
  borrowed.reserve(inputs.all.size());
  size_t given = 0;
  for (const Port &port : inputs.all) {
    nb::object value = nb::borrow(PyDict_GetItem(feed.ptr(), port.name.ptr()));
    if (value.is_valid()) {
      setInput(port, value);
      ++given;
    } else if (port.isOptional || port.hasDefault) {
      library.check(library.reset_input(session, port.index));
    } else {
      marshal("refuse_feed", nb::cast(inputs.all), feed);
    }
  }
  if (given != feed.size())
    for (nb::handle name : feed.keys())
      inputs.find(name);
}

void Call::setState(const Port &port, nb::handle value) {
  constexpr int32_t noDevice = -1;
  View x = view(marshal("prepare_input", nb::cast(port), value, noDevice));
  int32_t status = LAPIDARY_OK;
  unlocked([&] {
    status = library.set_state(session, port.index, port.dtype, x.shape.data(),
                               x.rank(), x.data, x.bytes);
  });
  library.check(status);
}

} // namespace lapidary::python
