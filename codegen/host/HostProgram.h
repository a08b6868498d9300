#ifndef LAPIDARY_CODEGEN_HOST_HOSTPROGRAM_H
#define LAPIDARY_CODEGEN_HOST_HOSTPROGRAM_H

#include "dialects/exec/ExecOps.h"

namespace lapidary::host {

/// What the host program's code needs to know of the library round it.
struct HostLinkage {
  StringRef symbol;
  /// Where each constant lies in the weights.
  function_ref<int64_t(ElementsAttr)> getWeightOffset;
  /// The text that names the node at a location, for an error message.
  function_ref<std::string(Location)> describe;
  /// The numbers that follow the buffers in the arguments of a step. Without
  /// this, kernels read their sizes in the session's table.
  function_ref<Index(int64_t step)> getParameters;
};

/// Adds `program` to `module` as a `lapidary_program`. Its steps are numbered
/// in the order of the launches.
void emitProgram(exec::ProgramOp program, const HostLinkage &linkage,
                 ModuleOp module);

/// Adds the array `symbol` of the kernels `names`, which other objects define.
void emitKernelTable(StringRef symbol, ArrayRef<std::string> names,
                     ModuleOp module);

} // namespace lapidary::host

#endif // LAPIDARY_CODEGEN_HOST_HOSTPROGRAM_H
