#ifndef LAPIDARY_PYTHON_NATIVE_CALL_H
#define LAPIDARY_PYTHON_NATIVE_CALL_H

#include "python/native/Library.h"

namespace lapidary::python {

/// A dense tensor that is no numpy array: on a GPU, or packed.
struct RawTensor {
  uintptr_t address;
  std::vector<int64_t> shape;
  int32_t dtype;
  int64_t bytes;
  /// The number of the GPU, if it is on one.
  std::optional<int32_t> device;
  /// What keeps the memory alive.
  nb::object owner;

  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void *data() const { return reinterpret_cast<void *>(address); }
};

/// Carries Python's values into one run of a session, and its results out.
class Call {
public:
  Call(const Library &library, lapidary_session *session)
      : library(library), session(session) {}

  /// Borrows the inputs for as long as this lives.
  void setInputs(const nb::dict &feed);

  /// `destinations` may have, by name, an array or a RawTensor for an output to
  /// be written to, or True to leave it on the device.
  void setOutputs(std::span<const Port *const> wanted,
                  const std::optional<nb::dict> &destinations);
  /// Returns a value that shares no memory with the session.
  nb::object takeOutput(const Port &port);

  /// Both copy.
  void setState(const Port &port, nb::handle value);
  nb::object takeState(const Port &port);

private:
  /// A tensor as the C API takes it.
  struct View {
    Shape shape;
    void *data;
    int64_t bytes;
    bool isOnDevice = false;
    int32_t rank() const { return static_cast<int32_t>(shape.size()); }
  };
  /// `tensor` is a dense array or a RawTensor.
  View view(nb::handle tensor);
  View viewTexts(PyArrayObject *array);
  void setInput(const Port &port, nb::handle value);
  void setTensor(const Port &port, nb::handle tensor);

  nb::object takeTensor(const Port &port);
  nb::object takeSequence(const Port &port);
  nb::object takeMaps(const Port &port);

  const Library &library;
  lapidary_session *session;
  std::vector<nb::object> borrowed;
  /// The addresses and then the lengths of the texts of the latest view.
  std::vector<int64_t> texts;
  /// For each output, what it is written to, if not the session's memory.
  std::vector<nb::object> places;
};

} // namespace lapidary::python

#endif // LAPIDARY_PYTHON_NATIVE_CALL_H
