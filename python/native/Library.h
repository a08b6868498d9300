#ifndef LAPIDARY_PYTHON_NATIVE_LIBRARY_H
#define LAPIDARY_PYTHON_NATIVE_LIBRARY_H

#include "python/native/Arrays.h"
#include "runtime/include/lapidary.h"

#include <memory>
#include <optional>
#include <vector>

namespace lapidary::python {

/// An input, an output or a state.
struct Port {
  nb::object name;
  int32_t index = 0, kind = 0, dtype = 0, keyDtype = 0;
  bool isOptional = false, hasDefault = false;
  /// For each axis its size, its name or None; None if the rank is open.
  nb::object dimensions;
  /// numpy's types for the values, and for a map's keys.
  nb::object numpyType, numpyKeyType;
  /// Whether several elements share a byte, which in numpy none do.
  bool isPacked = false;
  /// The shape, if this is a tensor of plain numbers with no open size.
  std::optional<std::vector<int64_t>> fixedShape;
  /// For a state whose size changes from run to run.
  std::optional<int32_t> growingAxis;
};

struct Ports {
  void add(Port port);
  /// Raises InvalidArgument if no port has the name.
  const Port &find(nb::handle name) const;

  const char *noun = nullptr;
  std::vector<Port> all;
  nb::dict indices;
};

/// A model's shared library, which is loaded for as long as this lives.
class Library {
public:
  explicit Library(const nb::bytes &path);

  /// Raises the error of a call that has returned `status`, if it has one.
  void check(int32_t status) const;
  /// The texts of the model and its version, by name, and its properties.
  nb::dict readMetadata() const;

private:
  struct Unloader {
    void operator()(void *handle) const;
  };
  void *find(const char *name) const;
  void *require(const char *name) const;
  Port readPort(bool isInput, int32_t index) const;
  Port readState(int32_t index) const;

  std::unique_ptr<void, Unloader> handle;

public:
#define FUNCTION(name)                                                         \
  decltype(&lapidary_##name) name =                                            \
      reinterpret_cast<decltype(&lapidary_##name)>(                            \
          require("lapidary_" #name));
#define LATER_FUNCTION(name)                                                   \
  decltype(&lapidary_##name) name =                                            \
      reinterpret_cast<decltype(&lapidary_##name)>(find("lapidary_" #name));
#include "python/native/Functions.def"

  /// The NAME of libNAME.so.
  nb::object name;
  const lapidary_model *model = nullptr;
  Ports inputs{"input", {}, {}}, outputs{"output", {}, {}},
      states{"state", {}, {}};
};

} // namespace lapidary::python

#endif // LAPIDARY_PYTHON_NATIVE_LIBRARY_H
