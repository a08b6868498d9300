#ifndef LAPIDARY_PASSES_PLAN_OUTLINER_H
#define LAPIDARY_PASSES_PLAN_OUTLINER_H

#include "dialects/exec/ExecOps.h"
#include "dialects/nn/Sizes.h"
#include "passes/plan/Placement.h"

namespace lapidary {

/// Makes kernels of maps and routines. Those that are equal, or differ only in
/// the names of their symbols, are made once.
class Outliner {
public:
  /// A kernel, and what a launch of it needs to know.
  struct Outlined {
    exec::KernelOp kernel;
    /// How many elements of each source lie before the pointer that it takes.
    SmallVector<int64_t> skipped;
    /// What each symbol of the kernel stands for in this launch.
    Index sizes;
  };

  /// The kernels go before `program`.
  Outliner(exec::ProgramOp program, const Placements &placements,
           Operation *function)
      : program(program), placements(placements), sizes(function),
        firstName(nn::countSymbols(function)) {}

  /// The kernel takes the `sources` of the loads, and then the results.
  Outlined outline(Operation *op, ArrayRef<Value> sources);

private:
  /// A kernel, and a copy in which its symbols are numbered from 0. That is
  /// kept only once another has had the same hash.
  struct Known {
    exec::KernelOp kernel;
    OwningOpRef<exec::KernelOp> pattern;
  };

  /// Where `tensor` lies, with a symbol for each stride that is a long sum.
  Placement getPlacement(Value tensor);
  exec::KernelOp makeKernel(Operation *op, ArrayRef<Value> tensors);
  /// Gives `outlined` a like kernel from before, or else `kernel` with a name.
  void share(exec::KernelOp kernel, Outlined &outlined);

  exec::ProgramOp program;
  const Placements &placements;
  nn::Sizes sizes;
  /// The strides that have symbols, which count from `firstName`.
  Index named;
  unsigned firstName;
  DenseMap<llvm::hash_code, SmallVector<Known, 1>> kernels;
  int64_t kernelCount = 0;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_PLAN_OUTLINER_H
