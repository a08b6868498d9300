// Constant folding would store dequantized or widened weights, which are up to
// eight times the model's own. Where a product or a gather reads them, their
// formula goes there instead. It is the same arithmetic, so no result changes.

#include "dialects/nn/Codes.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Storage.h"
#include "passes/Passes.h"
#include "passes/optimize/ExactHalves.h"
#include "passes/optimize/TiedWeights.h"

#include "mlir/IR/Matchers.h"

namespace lapidary {

#define GEN_PASS_DEF_KEEPWEIGHTSNARROW
#include "passes/Passes.h.inc"

using namespace nn;

/// Whether `load` gives the columns of a product of floats: a tile then widens
/// whole vectors, once for all its rows.
static bool readsColumns(LoadOp load) {
  auto dot = dyn_cast<ReduceOp>(load->getParentOp());
  if (!dot || !dot.isDot() || !dot.getType().isF32() ||
      dot.getExtents().empty() || !load.getVariables().empty() ||
      !isa<MapOp>(dot->getParentOp()))
    return false;
  std::optional<unsigned> column = getColumnLoop(dot->getParentOp());
  auto rows = dot.getYielded()[0].getDefiningOp<LoadOp>();
  return column && usesLoop(load, *column) && rows &&
         !usesLoop(rows, *column) && rows.getVariables().empty() &&
         (!rows.getPadding() ||
          matchPattern(rows.getPadding(), m_AnyZeroFloat()));
}

/// Whether `map` makes floats of as many narrower elements, in a few cheap ops.
static bool widens(MapOp map) {
  constexpr size_t longestFormula = 24;
  Type element = map.getType().getElementType();
  Expr count = product(map.getShape());
  if (!isa<FloatType>(element) ||
      map.getBody()->getOperations().size() > longestFormula)
    return false;
  int64_t bytesRead = 0;
  for (Operation &op : map.getBody()->without_terminator()) {
    auto load = dyn_cast<LoadOp>(op);
    if (load ? load.getNumOperands() > 1
             : isa<arith::DivFOp, arith::RemFOp>(op) ||
                   !(isa<RoundOp>(op) ||
                     isa<arith::ArithDialect>(op.getDialect())))
      return false;
    if (load && isAtMost(count, product(getShape(load.getSource()))))
      bytesRead += getStorageSize(getElementType(load.getSource()));
  }
  return bytesRead > 0 && bytesRead < getStorageSize(element);
}

/// The formula of `map`, which `widens`, at `index`.
static Scalar compute(TensorBuilder &b, MapOp map, const Index &index) {
  IRMapping mapping;
  for (Operation &op : map.getBody()->without_terminator()) {
    auto load = dyn_cast<LoadOp>(op);
    if (!load) {
      b.clone(op, mapping);
      continue;
    }
    Index at(llvm::map_range(load.getIndices(),
                             [&](const Expr &i) { return i.at(index); }));
    mapping.map(load.getResult(), b.load(load.getSource(), at).getValue());
  }
  return Scalar(b, mapping.lookup(map.getYielded()))
      .roundedTo(map.getType().getElementType());
}

/// The largest number by which a load of `dot` divides `loop`, or 1.
static int64_t findDivisor(ReduceOp dot, unsigned loop) {
  int64_t largest = 1;
  for (LoadOp load : collect<LoadOp>(dot))
    for (const Expr &index : load.getIndices())
      index.contains([&](const Atom &atom) {
        if (atom.kind == Atom::Div && atom.lhs == Expr::loop(loop))
          largest = std::max(largest, atom.rhs.getConstant().value_or(1));
        return false;
      });
  return largest;
}

/// Cuts the loop at `position` in `dot` into blocks of `size`. Both factors
/// fill the last block with zeros.
static void splitLoop(ReduceOp dot, size_t position, int64_t size) {
  Shape extents(dot.getExtents());
  Expr length = std::exchange(extents[position], size);
  extents.insert(extents.begin() + position, ceilDiv(length, size));
  dot.setExtents(extents);
  size_t loop = getLoopExtents(dot).size() + position;
  Index index = loopIndices(getLoopExtents(dot).size() + extents.size());
  index[loop] = index[loop] * size + index[loop + 1];
  index.erase(index.begin() + loop + 1);
  for (Operation &op : *dot.getBody())
    reindex(&op, index);
  if (mod(length, size) == 0)
    return;
  auto rows = dot.getYielded()[0].getDefiningOp<LoadOp>();
  TensorBuilder b(rows);
  rows.setGuards(join({rows.getGuards(), length - 1 - index[loop]}));
  rows.getPaddingMutable().assign(
      Scalar::constant(b, rows.getType(), 0).getValue());
  Operation *yield = dot.getBody()->getTerminator();
  b.setInsertionPoint(yield);
  Scalar weight(b, yield->getOperand(1));
  Scalar k(b, IndexOp::create(b, b.getI64Type(), index[loop]));
  yield->setOperand(1, select(k < length.getOffset(), weight, weight.like(0)));
}

/// Has the last weights stand in for those that a last block lacks.
static void clampWeights(ReduceOp dot) {
  for (LoadOp load : collect<LoadOp>(dot)) {
    if (load == dot.getYielded()[0].getDefiningOp() ||
        load.getNumOperands() > 1)
      continue;
    Index at(load.getIndices());
    for (auto [i, end] : llvm::zip_equal(at, getShape(load.getSource())))
      i = min(i, end - 1, getLoopExtents(load));
    load.setIndices(at);
  }
}

/// Gives each block and each byte a loop. Else packing would copy a scale or a
/// byte for each weight that has it.
static void splitAtDivisions(ReduceOp dot) {
  size_t first = getLoopExtents(dot).size();
  for (size_t position = 0; position < dot.getExtents().size(); ++position)
    if (int64_t size = findDivisor(dot, first + position);
        size > 1 && dot.getExtents()[position].getConstant() &&
        dot.getYielded()[0].getDefiningOp()->getParentOp() == dot)
      splitLoop(dot, position, size);
}

/// The dimension along which the first product among `sites` steps fastest, or
/// else the last.
static size_t findDepthAxis(Value tensor, ArrayRef<LoadOp> sites) {
  for (LoadOp site : sites) {
    if (isGather(site) || site.getSource() != tensor)
      continue;
    for (size_t loop : llvm::reverse(llvm::seq(getLoopExtents(site).size())))
      for (auto [dim, i] : llvm::enumerate(site.getIndices()))
        if (i.usesLoop(loop))
          return dim;
  }
  return getShape(tensor).size() - 1;
}

/// Has `sites` read `tensor`, whose elements are of 4 or 2 bits, from a copy in
/// which they share bytes. A signed code is stored with its sign bit flipped.
static void shareBytes(Value tensor, ArrayRef<LoadOp> sites) {
  Type element = getElementType(tensor);
  int64_t bits = element.getIntOrFloatBitWidth(), slots = 8 / bits;
  int64_t bias = element.isSignlessInteger() ? int64_t{1} << (bits - 1) : 0;
  size_t axis = findDepthAxis(tensor, sites);
  StorageCodec codec;

  TensorBuilder b(tensor.getDefiningOp()->getNextNode());
  b.setLoc(tensor.getLoc());
  Tensor given = b.tensor(tensor);
  Shape shape(given.shape());
  shape[axis] = ceilDiv(shape[axis], slots);
  Tensor bytes = b.map(shape, [&](const Index &i) {
    return joinCodes(bits, [&](int64_t slot) {
      Index at = i;
      at[axis] =
          min(i[axis] * slots + slot, given.dim(axis) - 1, b.getExtents());
      return codec.encode(given(at), element) ^ bias;
    });
  });

  for (LoadOp site : sites)
    reread(site, given.shape(), [&](TensorBuilder &at, Index i) {
      Expr slot = mod(i[axis], slots);
      i[axis] = floorDiv(i[axis], slots);
      Scalar code =
          extractCode(at, at.load(bytes.getValue(), i), slot, bits) - bias;
      // Vectors of bytes shift badly, so an int32 is not narrowed on its way.
      for (Operation *user : site->getUsers())
        if ((isa<arith::ExtSIOp>(user) ||
             (isa<arith::ExtUIOp>(user) && bias == 0)) &&
            user->getResult(0).getType() == code.getType())
          user->getResult(0).replaceAllUsesWith(code);
      Scalar byte = code.to(at.getI8Type());
      return element.isInteger() ? byte : codec.decode(byte, element);
    });
}

static void keepNarrow(func::FuncOp function) {
  DenseSet<Value> constants = findConstants(function);
  auto findSites = [&](Operation *op) {
    Value tensor = op->getResult(0);
    if (!constants.contains(tensor) ||
        !isAtMost(fewestNarrowWeights, product(getShape(tensor))))
      return SmallVector<LoadOp>();
    return llvm::filter_to_vector(findLoads(tensor), [&](LoadOp load) {
      return (isGather(load) || readsColumns(load)) &&
             !constants.contains(getFormulaOwner(load)->getResult(0));
    });
  };
  llvm::SmallSetVector<ReduceOp, 4> dots;
  auto noteDots = [&](ArrayRef<LoadOp> sites) {
    for (LoadOp site : sites)
      if (auto dot = dyn_cast<ReduceOp>(site->getParentOp()))
        dots.insert(dot);
  };

  // Going backward follows a chain of such maps to its start.
  auto maps = collect<MapOp>(function);
  for (MapOp map : llvm::reverse(maps)) {
    SmallVector<LoadOp> sites = findSites(map);
    if (sites.empty() || !widens(map))
      continue;
    noteDots(sites);
    for (LoadOp site : sites)
      reread(site, map.getShape(), [&](TensorBuilder &b, const Index &index) {
        return compute(b, map, index);
      });
  }
  llvm::for_each(dots, splitAtDivisions);

  SmallVector<Operation *> tensors;
  function.walk([&](Operation *op) {
    if (isa<ConstantOp, MapOp, ConcatOp>(op) &&
        llvm::is_contained(
            {2U, 4U}, getElementType(op->getResult(0)).getIntOrFloatBitWidth()))
      tensors.push_back(op);
  });
  for (Operation *op : tensors) {
    SmallVector<LoadOp> sites = findSites(op);
    noteDots(sites);
    if (!sites.empty())
      shareBytes(op->getResult(0), sites);
  }
  llvm::for_each(dots, splitAtDivisions);
  // A division of a clamped index would not have split its loop.
  llvm::for_each(dots, clampWeights);
  tidyFunction(function);
}

namespace {

struct KeepWeightsNarrow : impl::KeepWeightsNarrowBase<KeepWeightsNarrow> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      redirectGathersToTransposes(function);
      // Shared tiles are copied as they lie, for instructions that take floats.
      if (target::getMachine(function).hasSharedTiles())
        continue;
      keepNarrow(function);
      storeExactHalves(function);
    }
  }
};

} // namespace
} // namespace lapidary
