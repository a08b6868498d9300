#ifndef LAPIDARY_PASSES_PLAN_FOLDCONSTANTS_H
#define LAPIDARY_PASSES_PLAN_FOLDCONSTANTS_H

#include "dialects/exec/ExecOps.h"

#include "mlir/Pass/Pass.h"

#include <functional>

namespace lapidary {

/// Runs the kernel of the given number on buffers in this process. False means
/// that it met an index out of range.
using KernelRunner =
    std::function<bool(size_t kernel, ArrayRef<void *> buffers)>;
/// A back end that compiles kernels with no symbols, to run in this process.
struct KernelJit {
  void (*addDialects)(DialectRegistry &);
  FailureOr<KernelRunner> (*compile)(ArrayRef<exec::KernelOp>);
};

/// `exec-fold-constants` runs now each launch that depends on no input, and
/// puts the results among the weights. So no op has a folder of its own, and
/// packing weights takes no code but its map. The bytes of a constant are
/// freed when its last reader has run.
std::unique_ptr<Pass> createFoldConstants(KernelJit jit);

} // namespace lapidary

#endif // LAPIDARY_PASSES_PLAN_FOLDCONSTANTS_H
