#ifndef LAPIDARY_COMPILER_PACKAGE_PORTS_H
#define LAPIDARY_COMPILER_PACKAGE_PORTS_H

#include "compiler/CompiledModel.h"
#include "compiler/package/Dtype.h"

#include <string>

namespace lapidary {

const Dtype &dtypeOf(const Port &port);

inline bool isRequired(const Port &port) { return !port.defaultOffset; }

bool hasStaticShape(const Port &port);

/// The type as users see it: "float32[batch, 3, 224, 224]".
std::string formatType(const Port &port);

/// Escapes whatever in a model's name could drive a terminal or forge a line.
std::string printable(llvm::StringRef name);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PACKAGE_PORTS_H
