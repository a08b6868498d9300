#include "python/native/Library.h"

#include <algorithm>
#include <dlfcn.h>
#include <link.h>

namespace lapidary::python {

[[noreturn]] static void refuseToLoad(const char *reason) {
  marshal("refuse_library", decode(reason));
  __builtin_unreachable();
}

void Ports::add(Port port) {
  indices[port.name] = port.index;
  all.push_back(std::move(port));
}

const Port &Ports::find(nb::handle name) const {
  PyObject *index = PyDict_GetItemWithError(indices.ptr(), name.ptr());
  if (PyErr_Occurred())
    throw nb::python_error();
  if (!index)
    marshal("refuse_name", noun, name, indices);
  return all[nb::cast<size_t>(nb::handle(index))];
}

/// Loaded globally, the models of a process share their worker threads.
static void *load(const nb::bytes &path) {
  void *handle = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (!handle)
    refuseToLoad(dlerror()); // NOLINT(concurrency-mt-unsafe): it is per thread.
  return handle;
}

void Library::Unloader::operator()(void *handle) const { dlclose(handle); }

void *Library::find(const char *name) const {
  return dlsym(handle.get(), name);
}

void *Library::require(const char *name) const {
  void *address = find(name);
  if (!address)
    refuseToLoad("it is no library that Lapidary has compiled");
  return address;
}

/// libNAME.so, which a file keeps when it is renamed.
static const char *findSoname(void *handle) {
  link_map *map = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&map));
  uintptr_t table = 0, offset = 0;
  for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB)
      table = entry->d_un.d_ptr;
    if (entry->d_tag == DT_SONAME)
      offset = entry->d_un.d_val;
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<const char *>(table + offset);
}

Library::Library(const nb::bytes &path) : handle(load(path)) {
  name = marshal("name_model", decode(findSoname(handle.get())));
  nb::str getter = nb::str("{}_model").format(name);
  model =
      reinterpret_cast<const lapidary_model *(*)()>(require(getter.c_str()))();
  for (Ports *ports : {&inputs, &outputs}) {
    bool isInput = ports == &inputs;
    int32_t count = isInput ? input_count(model) : output_count(model);
    for (int32_t index = 0; index < count; ++index)
      ports->add(readPort(isInput, index));
  }
  for (int32_t index = 0; state_count && index < state_count(model); ++index)
    states.add(readState(index));
}

void Library::check(int32_t status) const {
  if (status != LAPIDARY_OK)
    marshal("fail", status, decode(last_error()));
}

Port Library::readPort(bool isInput, int32_t index) const {
  Port port;
  const char *text = nullptr;
  const int64_t *sizes = nullptr;
  int32_t rank = 0, isOptional = 0;
  check((isInput ? input_info : output_info)(model, index, &text, &port.dtype,
                                             &sizes, &rank));
  check((isInput ? input_kind : output_kind)(model, index, &port.kind,
                                             &isOptional, &port.keyDtype));
  port.name = decode(text);
  port.index = index;
  port.isOptional = isOptional != 0;
  port.hasDefault = isInput && index >= required_input_count(model);
  port.numpyType = marshal("numpy_type", port.dtype);
  port.isPacked = nb::cast<bool>(marshal("is_packed", port.dtype));
  if (port.keyDtype != 0)
    port.numpyKeyType = marshal("numpy_type", port.keyDtype);

  port.dimensions = nb::none();
  if (rank < 0)
    return port;
  Shape shape(sizes, rank);
  nb::list dimensions;
  for (int32_t axis = 0; axis < rank; ++axis) {
    check((isInput ? input_dim_name : output_dim_name)(model, index, axis,
                                                       &text));
    if (shape[axis] >= 0)
      dimensions.append(shape[axis]);
    else
      dimensions.append(*text ? decode(text) : nb::none());
  }
  port.dimensions = dimensions;
  if (port.kind == LAPIDARY_TENSOR && !port.isOptional && !port.isPacked &&
      port.dtype != LAPIDARY_STRING && std::ranges::count(shape, -1) == 0)
    port.fixedShape.emplace(shape.begin(), shape.end());
  return port;
}

Port Library::readState(int32_t index) const {
  Port port;
  const char *text = nullptr;
  const int64_t *sizes = nullptr;
  int32_t rank = 0, axis = 0;
  check(state_info(model, index, &text, &port.dtype, &sizes, &rank, &axis));
  port.name = decode(text);
  port.index = index;
  port.kind = LAPIDARY_TENSOR;
  port.numpyType = marshal("numpy_type", port.dtype);
  if (axis >= 0)
    port.growingAxis = axis;
  nb::list dimensions;
  for (int64_t size : Shape(sizes, rank))
    dimensions.append(size >= 0 ? nb::cast(size) : nb::none());
  port.dimensions = dimensions;
  return port;
}

#define FIND(name) reinterpret_cast<decltype(&(name))>(find(#name))

nb::dict Library::readMetadata() const {
  nb::dict result, properties;
  // The libraries of the first releases have none.
  if (!FIND(lapidary_get_model_text))
    return result;
  const char *key = nullptr, *text = nullptr;
  int64_t keyLength = 0, length = 0, version = 0;
  for (auto [label, field] :
       {std::pair{"producer_name", LAPIDARY_PRODUCER_NAME},
        {"producer_version", LAPIDARY_PRODUCER_VERSION},
        {"graph_name", LAPIDARY_GRAPH_NAME},
        {"domain", LAPIDARY_DOMAIN},
        {"description", LAPIDARY_DESCRIPTION},
        {"graph_description", LAPIDARY_GRAPH_DESCRIPTION}}) {
    check(FIND(lapidary_get_model_text)(model, field, &text, &length));
    result[label] = decode({text, text + length});
  }
  check(FIND(lapidary_get_model_version)(model, &version));
  result["version"] = version;
  for (int32_t i = 0; i < FIND(lapidary_metadata_count)(model); ++i) {
    check(FIND(lapidary_get_metadata)(model, i, &key, &keyLength, &text,
                                      &length));
    properties[decode({key, key + keyLength})] = decode({text, text + length});
  }
  result["custom_metadata_map"] = properties;
  return result;
}

} // namespace lapidary::python
