#include "codegen/cpu/Lockstep.h"

#include "dialects/nn/Demand.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

namespace lapidary::cpu {

bool runsInLockstep(exec::KernelOp kernel) {
  if (kernel.getExtents().empty())
    return false;
  unsigned column = kernel.getExtents().size() - 1;
  // A loop's index is the same in all lanes, since its bounds are.
  DenseSet<Value> varying;
  auto areUniform = [&](ValueRange values) {
    return llvm::none_of(values,
                         [&](Value value) { return varying.contains(value); });
  };
  auto isVector = [&](auto access) {
    return access.getBuffer().template getDefiningOp<nn::VariableOp>() ||
           (areUniform(access.getVariables()) &&
            access.getIndices()[0].getStride(column) == 1);
  };
  return llvm::all_of(nn::collect<Operation *>(kernel), [&](Operation *op) {
    bool varies =
        isa<nn::ReadOp, nn::ReduceOp>(op) || !areUniform(op->getOperands());
    nn::forEachExpr(op,
                    [&](const Expr &expr) { varies |= expr.usesLoop(column); });
    if (varies)
      varying.insert_range(op->getResults());
    return TypeSwitch<Operation *, bool>(op)
        .Case([](scf::WhileOp) { return false; })
        .Case([](nn::ReduceOp reduce) { return !!nn::getDemand(reduce); })
        .Case<scf::IfOp, scf::ForOp>([&](Operation *) { return !varies; })
        .Case<nn::ReadOp, nn::WriteOp>(isVector)
        .Default(true);
  });
}

} // namespace lapidary::cpu
