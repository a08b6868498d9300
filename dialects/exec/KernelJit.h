#ifndef LAPIDARY_DIALECTS_EXEC_KERNELJIT_H
#define LAPIDARY_DIALECTS_EXEC_KERNELJIT_H

#include "dialects/exec/ExecOps.h"

#include "mlir/IR/DialectInterface.h"

#include <functional>

namespace lapidary::exec {

/// Runs kernels in this process. Whoever links a back end attaches one to the
/// dialect, so that constant folding needs none.
class KernelJit : public DialectInterface::Base<KernelJit> {
public:
  /// Runs the kernel of a given number on buffers, and tells whether it
  /// succeeded.
  using Runner = std::function<bool(size_t, ArrayRef<void *>)>;

  explicit KernelJit(Dialect *dialect) : Base(dialect) {}

  /// `kernels` use no symbols.
  virtual FailureOr<Runner> compile(ArrayRef<KernelOp> kernels) const = 0;
};

} // namespace lapidary::exec

#endif // LAPIDARY_DIALECTS_EXEC_KERNELJIT_H
