// A C++17 wrapper of lapidary.h, the same for every model.
//
//   lapidary::Session session(resnet_model(), "threads=2");
//   session.setInput("image", pixels, {1, 3, 224, 224});
//   session.run();
//   for (float score : session.output<float>("logits")) ...
//
// For sequences, maps, packed elements and device memory, pass `get()` to the
// C API, and its result to `lapidary::check`.

#ifndef LAPIDARY_HPP
#define LAPIDARY_HPP

#include "lapidary.h"

#include <complex>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace lapidary {

class Error : public std::runtime_error {
public:
  Error(int32_t code, const std::string &message)
      : std::runtime_error(message), code(code) {}

  /// Such as LAPIDARY_ERROR_TENSOR.
  int32_t code;
};

inline void check(int32_t status) {
  if (status != LAPIDARY_OK)
    throw Error(status, lapidary_last_error());
}

/// What a model says of itself. The texts last as long as the model.
struct Metadata {
  explicit Metadata(const lapidary_model *model)
      : producerName(read(model, LAPIDARY_PRODUCER_NAME)),
        producerVersion(read(model, LAPIDARY_PRODUCER_VERSION)),
        graphName(read(model, LAPIDARY_GRAPH_NAME)),
        domain(read(model, LAPIDARY_DOMAIN)),
        description(read(model, LAPIDARY_DESCRIPTION)),
        graphDescription(read(model, LAPIDARY_GRAPH_DESCRIPTION)) {
    int64_t number = 0;
    check(lapidary_get_model_version(model, &number));
    if (number != LAPIDARY_NO_VERSION)
      version = number;
    for (int32_t i = 0; i < lapidary_metadata_count(model); ++i) {
      const char *key = nullptr, *value = nullptr;
      int64_t keyLength = 0, length = 0;
      check(lapidary_get_metadata(model, i, &key, &keyLength, &value, &length));
      properties[{key, static_cast<size_t>(keyLength)}] = {
          value, static_cast<size_t>(length)};
    }
  }

  std::string_view producerName, producerVersion, graphName, domain;
  /// ONNX's doc_string, of the model and of its graph.
  std::string_view description, graphDescription;
  std::optional<int64_t> version;
  /// ONNX's metadata_props.
  std::map<std::string_view, std::string_view> properties;

private:
  static std::string_view read(const lapidary_model *model, int32_t field) {
    const char *text = nullptr;
    int64_t length = 0;
    check(lapidary_get_model_text(model, field, &text, &length));
    return {text, static_cast<size_t>(length)};
  }
};

using Shape = std::vector<int64_t>;

/// A tensor in someone else's memory.
template <typename T> struct View {
  const T *data = nullptr;
  Shape shape;

  size_t size() const {
    size_t count = 1;
    for (int64_t dimension : shape)
      count *= static_cast<size_t>(dimension);
    return count;
  }
  const T *begin() const { return data; }
  const T *end() const { return data + size(); }
  const T &operator[](size_t index) const { return data[index]; }
};

/// What a session keeps from run to run, by `--state`.
struct StateInfo {
  /// That of the input which it feeds.
  const char *name = nullptr;
  int32_t dtype = 0;
  /// A dynamic size is -1.
  Shape shape;
  /// -1 if its size stays the same.
  int32_t growingAxis = -1;
};

inline std::vector<StateInfo> listStates(const lapidary_model *model) {
  std::vector<StateInfo> states;
  for (int32_t i = 0; i < lapidary_state_count(model); ++i) {
    StateInfo &state = states.emplace_back();
    const int64_t *shape = nullptr;
    int32_t rank = 0;
    check(lapidary_state_info(model, i, &state.name, &state.dtype, &shape,
                              &rank, &state.growingAxis));
    state.shape.assign(shape, shape + rank);
  }
  return states;
}

/// An input, an output or a state, by its index or its name.
struct Port {
  Port(int32_t index) : index(index) {}
  Port(const char *name) : name(name) {}
  Port(const std::string &name) : name(name.c_str()) {}

  int32_t index = -1;
  const char *name = nullptr;
};

/// Whether a T holds one element of `dtype`. Floats of 16 and 8 bits are held
/// as their bits.
template <typename T> constexpr bool holds(int32_t dtype) {
  constexpr int bits = std::is_integral_v<T> ? 8 * sizeof(T) : 0;
  constexpr int signedBits = std::is_signed_v<T> ? bits : 0;
  constexpr int unsignedBits = bits - signedBits;
  switch (dtype) {
    // clang-format off
  case LAPIDARY_FLOAT32: return std::is_same_v<T, float>;
  case LAPIDARY_FLOAT64: return std::is_same_v<T, double>;
  case LAPIDARY_COMPLEX64: return std::is_same_v<T, std::complex<float>>;
  case LAPIDARY_COMPLEX128: return std::is_same_v<T, std::complex<double>>;
  case LAPIDARY_STRING: return std::is_same_v<T, const char *>;
  case LAPIDARY_INT8: return signedBits == 8;
  case LAPIDARY_INT16: return signedBits == 16;
  case LAPIDARY_INT32: return signedBits == 32;
  case LAPIDARY_INT64: return signedBits == 64;
  case LAPIDARY_UINT32: return unsignedBits == 32;
  case LAPIDARY_UINT64: return unsignedBits == 64;
  case LAPIDARY_UINT16: case LAPIDARY_FLOAT16: case LAPIDARY_BFLOAT16:
    return unsignedBits == 16;
  case LAPIDARY_UINT8: case LAPIDARY_BOOL: case LAPIDARY_FLOAT8E8M0:
  case LAPIDARY_FLOAT8E4M3FN: case LAPIDARY_FLOAT8E4M3FNUZ:
  case LAPIDARY_FLOAT8E5M2: case LAPIDARY_FLOAT8E5M2FNUZ:
    return unsignedBits == 8;
  default: return false;
    // clang-format on
  }
}

/// Owns a lapidary_session. Every failure is thrown as an `Error`.
class Session {
public:
  explicit Session(const lapidary_model *model, const std::string &options = "")
      : model(model) {
    lapidary_session *created = nullptr;
    check(lapidary_session_create(model, options.c_str(), &created));
    session.reset(created);
  }

  lapidary_session *get() const { return session.get(); }

  /// Each borrows the elements, which must outlive the runs. A view may be an
  /// output of the latest run.
  template <typename T> void setInput(Port port, const View<T> &tensor) {
    setInput(port, tensor.data, tensor.size(), tensor.shape);
  }
  template <typename T>
  void setInput(Port port, const std::vector<T> &elements, const Shape &shape) {
    setInput(port, elements.data(), elements.size(), shape);
  }
  template <typename T>
  void setInput(Port port, const std::vector<T> &&, const Shape &) = delete;

  void resetInput(Port port) {
    check(lapidary_reset_input(get(), find(lapidary_find_input, port)));
  }

  void run() { check(lapidary_run(get())); }

  /// From any thread: makes runs throw, the one in progress too, until
  /// `resume`.
  void cancel() { check(lapidary_cancel(get())); }
  void resume() { check(lapidary_resume(get())); }

  /// The view is valid until the next run returns.
  template <typename T> View<T> output(Port port) const {
    return read<T>(lapidary_output_info, lapidary_get_output,
                   find(lapidary_find_output, port));
  }

  /// Makes every state what it is in a new session.
  void resetState() { check(lapidary_reset_state(get())); }
  /// Drops what lies past `length` from each state that grows.
  void truncateState(int64_t length) {
    check(lapidary_truncate_state(get(), length));
  }
  /// That of the longest state that grows.
  int64_t stateLength() const {
    int64_t length = 0;
    check(lapidary_get_state_length(get(), &length));
    return length;
  }

  /// A copy, which is valid until this is next called for the same state.
  template <typename T> View<T> state(Port port) {
    return read<T>(describeState, lapidary_get_state,
                   find(lapidary_find_state, port));
  }

  /// Each copies the elements.
  template <typename T> void setState(Port port, const View<T> &tensor) {
    setState(port, tensor.data, tensor.size(), tensor.shape);
  }
  template <typename T>
  void setState(Port port, const std::vector<T> &elements, const Shape &shape) {
    setState(port, elements.data(), elements.size(), shape);
  }

private:
  struct Destroy {
    void operator()(lapidary_session *session) const {
      lapidary_session_destroy(session);
    }
  };

  int32_t find(decltype(lapidary_find_input) lookUp, Port port) const {
    if (port.name)
      check(lookUp(model, port.name, &port.index));
    return port.index;
  }

  template <typename T>
  int32_t dtypeAs(decltype(lapidary_input_info) describe, int32_t index) const {
    const char *name = nullptr;
    int32_t dtype = 0;
    check(describe(model, index, &name, &dtype, nullptr, nullptr));
    if (!holds<T>(dtype))
      throw Error(LAPIDARY_ERROR_TENSOR,
                  "'" + std::string(name) + "' has the dtype " +
                      std::to_string(dtype) +
                      ", which this C++ type does not hold");
    return dtype;
  }

  static int32_t describeState(const lapidary_model *model, int32_t index,
                               const char **name, int32_t *dtype,
                               const int64_t **shape, int32_t *rank) {
    return lapidary_state_info(model, index, name, dtype, shape, rank, nullptr);
  }

  template <typename T>
  View<T> read(decltype(lapidary_input_info) describe,
               decltype(lapidary_get_output) fetch, int32_t index) const {
    dtypeAs<T>(describe, index);
    const int64_t *shape = nullptr;
    int32_t rank = 0;
    const void *data = nullptr;
    check(fetch(get(), index, &shape, &rank, &data));
    return {static_cast<const T *>(data), Shape(shape, shape + rank)};
  }

  template <typename T>
  void write(decltype(lapidary_input_info) describe,
             decltype(lapidary_set_input) store, int32_t index, const T *data,
             size_t count, const Shape &shape) {
    check(store(get(), index, dtypeAs<T>(describe, index), shape.data(),
                static_cast<int32_t>(shape.size()), data,
                static_cast<int64_t>(count * sizeof(T))));
  }

  template <typename T>
  void setInput(Port port, const T *data, size_t count, const Shape &shape) {
    write(lapidary_input_info, lapidary_set_input,
          find(lapidary_find_input, port), data, count, shape);
  }

  template <typename T>
  void setState(Port port, const T *data, size_t count, const Shape &shape) {
    write(describeState, lapidary_set_state, find(lapidary_find_state, port),
          data, count, shape);
  }

  const lapidary_model *model;
  std::unique_ptr<lapidary_session, Destroy> session;
};

} // namespace lapidary

#endif // LAPIDARY_HPP
