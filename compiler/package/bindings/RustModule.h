#ifndef LAPIDARY_COMPILER_PACKAGE_BINDINGS_RUSTMODULE_H
#define LAPIDARY_COMPILER_PACKAGE_BINDINGS_RUSTMODULE_H

#include "compiler/package/bindings/Bindings.h"

namespace lapidary {

SourceFile generateRust(const CompiledModel &model);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PACKAGE_BINDINGS_RUSTMODULE_H
