#ifndef LAPIDARY_COMPILER_PACKAGE_PORTS_H
#define LAPIDARY_COMPILER_PACKAGE_PORTS_H

#include "compiler/CompiledModel.h"
#include "dialects/onnx/Dtype.h"

#include <string>

namespace lapidary {

const Dtype &dtypeOf(const Port &port);

/// Whether an input has no default.
inline bool isRequired(const Port &port) {
  return !port.parts.back().defaultOffset;
}

inline bool isSequence(const Port &port) {
  return port.kind == PortKind::Sequence || port.kind == PortKind::MapSequence;
}

inline bool hasKeys(const Port &port) { return port.keyDtype != 0; }

/// Whether the port is a tensor of numbers whose shape never changes.
bool isStaticArray(const Port &port);

/// The type as users see it: "float32[batch, 3, 224, 224]",
/// "optional<sequence<int8>>", "sequence<map<int64, float32>>[batch, 3]".
std::string formatType(const Port &port);

/// "float32[batch, 3, past, 64], grows along axis 2".
std::string formatState(const State &state);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PACKAGE_PORTS_H
