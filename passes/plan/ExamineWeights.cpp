#include "dialects/exec/ExecOps.h"
#include "dialects/nn/Constants.h"
#include "dialects/nn/Demand.h"
#include "dialects/nn/Factor.h"
#include "passes/Passes.h"

#include <cmath>

namespace lapidary {

#define GEN_PASS_DEF_EXAMINEWEIGHTS
#include "passes/Passes.h.inc"

/// The factor that meets the other's padding, or null.
static nn::LoadOp findPaddedWeights(nn::ReduceOp dot) {
  auto padded = dot.getYielded()[0].getDefiningOp<nn::LoadOp>(),
       weights = dot.getYielded()[1].getDefiningOp<nn::LoadOp>();
  if (!padded || !weights || !isa<FloatType>(dot.getType()))
    return {};
  if (weights.getPadding())
    std::swap(padded, weights);
  return padded.getPadding() && !weights.getPadding() ? weights : nullptr;
}

/// The second factor, if both are of bfloat16.
static nn::LoadOp findBrainWeights(nn::ReduceOp dot) {
  auto factors = nn::getStoredFactors(dot);
  return factors && factors->first.type.isBF16() &&
                 factors->second.type.isBF16()
             ? factors->second.load
             : nullptr;
}

/// The second factor, if it is of signed bytes, and its innermost loop reads
/// whole pairs of its buffer.
static nn::LoadOp findPairedBytes(nn::ReduceOp dot) {
  auto factors = nn::getStoredFactors(dot);
  if (!factors || !factors->second.type.isSignlessInteger(8))
    return {};
  nn::LoadOp weights = factors->second.load;
  Shape extents = nn::getLoopExtents(weights);
  Expr first = weights.getIndices()[0] - Expr::loop(extents.size() - 1);
  return mod(extents.back(), 2) == 0 && mod(first, 2, extents) == 0 ? weights
                                                                    : nullptr;
}

static bool holdsNoTinyFloats(ElementsAttr constant) {
  std::optional<Magnitudes> range = findMagnitudes(constant);
  return range && range->least >= std::ldexp(1.0, nn::leastUsualExponent);
}

static bool holdsSmallPairs(ElementsAttr constant) {
  AsmResourceBlob blob = viewBytes(constant);
  ArrayRef<char> bytes = blob.getData();
  // Only a pair of one sign can come to more.
  for (size_t i = 0; i + 1 < bytes.size(); i += 2)
    if (std::abs(static_cast<int8_t>(bytes[i]) +
                 static_cast<int8_t>(bytes[i + 1])) > 128)
      return false;
  return true;
}

namespace {

/// Something that a `dot` may be marked with, if its weights are constants.
struct Fact {
  StringRef name;
  nn::LoadOp (*findWeights)(nn::ReduceOp);
  bool (*holds)(ElementsAttr);
  /// Whether it holds for a view too, wherever that starts.
  bool isOfEachElement = true;
};

struct ExamineWeights : impl::ExamineWeightsBase<ExamineWeights> {
  void runOnOperation() override {
    // A tile in shared memory is filled and multiplied whole.
    if (target::getMachine(getOperation()).hasSharedTiles())
      return markAllAnalysesPreserved();
    mark({nn::skipsPaddingAttrName, findPaddedWeights, holdsFiniteFloats});
    mark({nn::noTinyWeightsAttrName, findBrainWeights, holdsNoTinyFloats});
    mark({nn::smallPairsAttrName, findPairedBytes, holdsSmallPairs,
          /*isOfEachElement=*/false});
  }

  void mark(const Fact &fact);
};

} // namespace

void ExamineWeights::mark(const Fact &fact) {
  llvm::StringMap<SmallVector<exec::LaunchOp>> launches;
  for (exec::LaunchOp launch : exec::getLaunches(getOperation()))
    launches[launch.getKernel()].push_back(launch);
  DenseMap<Value, bool> known;
  auto holds = [&](Value buffer) {
    auto constant = (fact.isOfEachElement ? exec::getRoot(buffer) : buffer)
                        .getDefiningOp<exec::ConstantOp>();
    if (!constant)
      return false;
    auto [entry, isNew] = known.try_emplace(constant);
    if (isNew)
      entry->second = fact.holds(constant.getValue());
    return entry->second;
  };
  for (auto kernel : getOperation().getOps<exec::KernelOp>()) {
    nn::ReduceOp dot = kernel.isRoutine() ? nullptr : nn::findDot(kernel);
    nn::LoadOp weights = dot ? fact.findWeights(dot) : nullptr;
    if (!weights)
      continue;
    unsigned buffer = cast<BlockArgument>(weights.getSource()).getArgNumber();
    if (llvm::all_of(launches[kernel.getSymName()], [&](exec::LaunchOp user) {
          return holds(user.getBuffers()[buffer]);
        }))
      dot->setAttr(fact.name, UnitAttr::get(&getContext()));
  }
}

} // namespace lapidary
