#include "dialects/exec/ExecOps.h"
#include "dialects/nn/Constants.h"
#include "dialects/nn/Demand.h"
#include "passes/Passes.h"

namespace lapidary {

#define GEN_PASS_DEF_SKIPPADDING
#include "passes/Passes.h.inc"

/// The buffer of the factor that meets the other's padding, or null.
static BlockArgument findWeights(nn::ReduceOp dot) {
  auto padded = dot.getYielded()[0].getDefiningOp<nn::LoadOp>(),
       weights = dot.getYielded()[1].getDefiningOp<nn::LoadOp>();
  if (!padded || !weights || !isa<FloatType>(dot.getType()))
    return {};
  if (weights.getPadding())
    std::swap(padded, weights);
  return padded.getPadding() && !weights.getPadding()
             ? cast<BlockArgument>(weights.getSource())
             : BlockArgument();
}

namespace {

struct SkipPadding : impl::SkipPaddingBase<SkipPadding> {
  void runOnOperation() override {
    // A tile in shared memory is filled and multiplied whole.
    if (target::getMachine(getOperation()).hasSharedTiles())
      return markAllAnalysesPreserved();
    llvm::StringMap<SmallVector<exec::LaunchOp>> launches;
    for (exec::LaunchOp launch : exec::getLaunches(getOperation()))
      launches[launch.getKernel()].push_back(launch);
    DenseMap<Value, bool> known;
    auto isFinite = [&](Value buffer) {
      auto constant = exec::getRoot(buffer).getDefiningOp<exec::ConstantOp>();
      if (!constant)
        return false;
      auto [entry, isNew] = known.try_emplace(constant);
      if (isNew)
        entry->second = holdsFiniteFloats(constant.getValue());
      return entry->second;
    };
    for (auto kernel : getOperation().getOps<exec::KernelOp>()) {
      nn::ReduceOp dot = kernel.isRoutine() ? nullptr : nn::findDot(kernel);
      BlockArgument weights = dot ? findWeights(dot) : BlockArgument();
      if (weights &&
          llvm::all_of(launches[kernel.getSymName()], [&](exec::LaunchOp user) {
            return isFinite(user.getBuffers()[weights.getArgNumber()]);
          }))
        dot->setAttr(nn::skipsPaddingAttrName, UnitAttr::get(&getContext()));
    }
  }
};

} // namespace
} // namespace lapidary
