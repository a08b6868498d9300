#ifndef LAPIDARY_COMPILER_HOSTCODE_H
#define LAPIDARY_COMPILER_HOSTCODE_H

#include "codegen/Backend.h"
#include "compiler/Description.h"

namespace lapidary {

/// Adds the host program to `job.host`, and compiles that as the first of the
/// model's objects. `parameters` are as `KernelCode` has them.
llvm::Error generateHost(const CodeJob &job, const WeightOffsets &weightOffsets,
                         ArrayRef<Index> parameters, CompiledModel &model);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_HOSTCODE_H
