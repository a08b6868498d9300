// The one place that names the back ends.

#ifndef LAPIDARY_COMPILER_BACKENDS_H
#define LAPIDARY_COMPILER_BACKENDS_H

#include "codegen/cpu/CpuBackend.h"

namespace lapidary {

ArrayRef<const Backend *> getBackends();
/// Their names.
SmallVector<StringRef> listTargets();

/// The back end that `--target name` asks for, or null.
const Backend *findBackend(StringRef name);

/// The one whose code this machine's own CPU runs.
const cpu::CpuBackend &getHostBackend();

} // namespace lapidary

#endif // LAPIDARY_COMPILER_BACKENDS_H
