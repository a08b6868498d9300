#include "passes/optimize/ExactHalves.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Sizes.h"
#include "dialects/target/Target.h"
#include "passes/optimize/Rereading.h"

#include "llvm/Support/Endian.h"

#include <cmath>

namespace lapidary {

using namespace nn;

static bool isBrainFloat(float value) {
  return (std::bit_cast<uint32_t>(value) & 0xffff) == 0;
}

/// A float16 has 11 bits, and is a multiple of 2^-24.
static bool isHalfFloat(float value) {
  constexpr float largest = 65504;
  if (!(std::abs(value) <= largest))
    return false;
  float steps = value * 0x1p24F;
  return (std::bit_cast<uint32_t>(value) & 0x1fff) == 0 &&
         static_cast<float>(static_cast<int64_t>(steps)) == steps;
}

/// Whether `tensor` only arranges literal float32 values, for each of which
/// `fits` holds.
static bool holdsOnly(Value tensor, bool (*fits)(float)) {
  Operation *op = tensor.getDefiningOp();
  if (!op || !getElementType(tensor).isF32())
    return false;
  if (isa<ReshapeOp, ConcatOp>(op))
    return llvm::all_of(op->getOperands(),
                        [&](Value part) { return holdsOnly(part, fits); });
  if (auto map = dyn_cast<MapOp>(op))
    return getViewLoad(map) && holdsOnly(getViewLoad(map).getSource(), fits);
  auto constant = dyn_cast<ConstantOp>(op);
  if (!constant || !isa<DenseResourceElementsAttr>(constant.getValue()))
    return false;
  AsmResourceBlob blob = viewBytes(constant.getValue());
  for (ArrayRef<char> bytes = blob.getData(); !bytes.empty();
       bytes = bytes.drop_front(sizeof(float)))
    if (!fits(llvm::support::endian::read<float, llvm::endianness::native>(
            bytes.data())))
      return false;
  return true;
}

/// Whether `load` gives the columns of a matrix product, or their scales, and
/// there may be too few rows to hide the time that they take to come.
static bool mayWaitForMemory(LoadOp load, const Sizes &sizes) {
  constexpr int64_t mostRows = 8;
  auto dot = dyn_cast<ReduceOp>(load->getParentOp());
  auto map = dyn_cast<MapOp>(load->getParentOp()->getParentOp());
  if (!dot || !map || !dot.isDot() || !load.getVariables().empty() ||
      (dot.getYielded()[1] == load && dot.getExtents().size() != 1))
    return false;
  std::optional<unsigned> column = getColumnLoop(map);
  if (!column || !usesLoop(load, *column) ||
      getLoopsUsed(dot.getYielded()[0]).test(*column))
    return false;
  Expr rows = 1;
  for (auto [loop, extent] : llvm::enumerate(map.getShape()))
    rows *= usesLoop(load, loop) ? 1 : extent;
  return sizes.getSmallest(rows) <= mostRows;
}

void storeExactHalves(Operation *function) {
  DenseSet<Value> constants = findConstants(function);
  Sizes sizes(function);
  bool convertsHalf =
      target::getMachine(function).getVariants().back().getConvertsHalf();
  auto tensors =
      llvm::filter_to_vector(collect<Operation *>(function),
                             llvm::IsaPred<ConstantOp, ConcatOp, MapOp>);
  for (Operation *op : tensors) {
    Value wide = op->getResult(0);
    ArrayRef<Expr> shape = getShape(wide);
    if (!constants.contains(wide) ||
        !isAtMost(fewestNarrowWeights, product(shape)))
      continue;
    auto sites = llvm::filter_to_vector(findLoads(wide), [&](LoadOp load) {
      return !constants.contains(getFormulaOwner(load)->getResult(0));
    });
    if (llvm::all_of(sites, isGather) || !llvm::all_of(sites, [&](LoadOp load) {
          return isGather(load) || mayWaitForMemory(load, sizes);
        }))
      continue;

    TensorBuilder b(op->getNextNode());
    b.setLoc(op->getLoc());
    // A bfloat16 is the cheaper one to widen.
    Type half = b.getBF16Type();
    if (!holdsOnly(wide, isBrainFloat)) {
      if (!convertsHalf || !holdsOnly(wide, isHalfFloat))
        continue;
      half = b.getF16Type();
    }
    Value narrow = b.copy(b.tensor(wide), half).getValue();
    for (LoadOp site : sites)
      reread(site, shape, [&](TensorBuilder &at, const Index &i) {
        return at.load(narrow, i);
      });
  }
}

} // namespace lapidary
