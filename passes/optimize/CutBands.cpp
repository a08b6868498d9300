#include "passes/Passes.h"
#include "passes/optimize/Chain.h"

namespace lapidary {

#define GEN_PASS_DEF_CUTBANDS
#include "passes/Passes.h.inc"

using namespace nn;

namespace {

class CutBands : public impl::CutBandsBase<CutBands> {
public:
  using Base::Base;
  void runOnOperation() override;

private:
  std::optional<Chain> findBestChain(Operation *last) const;

  int64_t bandBytes = 0;
  DenseSet<Value> constants;
  Sizes sizes;
};

} // namespace

/// Each band costs launches, so more of them must save noticeably more.
std::optional<Chain> CutBands::findBestChain(Operation *last) const {
  std::optional<Chain> best;
  int64_t toBeat = bandBytes / 2;
  for (int64_t bands : {2, 3, 4, 5, 6, 8, 12, 16, 24, 32}) {
    for (unsigned dim : llvm::seq(getShape(last->getResult(0)).size())) {
      std::optional<Chain> chain =
          Chain::grow(last, dim, bands, bandBytes, constants, sizes);
      if (chain && chain->getSaving() > toBeat) {
        toBeat = chain->getSaving() + bandBytes / 4;
        best = std::move(chain);
      }
    }
  }
  return best;
}

void CutBands::runOnOperation() {
  bandBytes = givenBytes != 0
                  ? givenBytes.getValue()
                  : target::getMachine(getOperation()).getCacheBytes();
  if (bandBytes == 0)
    return markAllAnalysesPreserved();
  for (auto function : getOperation().getOps<func::FuncOp>()) {
    constants = findConstants(function);
    sizes = Sizes(function);
    SmallVector<Operation *> ops;
    function.walk([&](Operation *op) {
      if (isa<MapOp, RoutineOp>(op) && op->getNumResults() == 1 &&
          llvm::any_of(collect<LoadOp>(op), [&](LoadOp load) {
            return !constants.contains(load.getSource()) &&
                   countLeastBytes(load.getSource(), sizes) > bandBytes;
          }))
        ops.push_back(op);
    });
    DenseSet<Operation *> replaced;
    for (Operation *last : llvm::reverse(ops)) {
      if (replaced.contains(last))
        continue;
      if (std::optional<Chain> chain = findBestChain(last)) {
        chain->cut();
        replaced.insert_range(chain->getOps());
      }
    }
    tidyFunction(function);
  }
}

} // namespace lapidary
