// Attention is found in the fused formulas, where the ways in which exporters
// spell its scale, its mask and its heads no longer differ: it is a `dot` whose
// one factor is a softmax of some formula of another `dot`.

#include "dialects/nn/Attention.h"
#include "dialects/nn/Sizes.h"
#include "dialects/nn/Storage.h"
#include "passes/Passes.h"
#include "passes/optimize/AttentionOperands.h"
#include "passes/optimize/AttentionParts.h"
#include "passes/optimize/Views.h"

#include "mlir/IR/Matchers.h"

namespace lapidary {

#define GEN_PASS_DEF_FUSEATTENTION
#include "passes/Passes.h.inc"

using namespace nn;

namespace {

/// A map that is the softmax of `score` along its loop `column`.
struct Softmax {
  Value score;
  unsigned column;
  /// Whether it then turns NaN into 0, as PyTorch does for a masked-out row.
  bool nanAsZero;
};

} // namespace

static Value skipRoundings(Value value) {
  while (auto round = value.getDefiningOp<RoundOp>())
    value = round.getValue();
  return value;
}

template <typename OpT> static OpT getMaker(Value value) {
  return skipRoundings(value).getDefiningOp<OpT>();
}

/// Whether `inner` is `outer`, if the loops round it stand for `index`.
static bool isSame(Value inner, Value outer, ArrayRef<Expr> index,
                   DenseSet<std::pair<Value, Value>> &seen) {
  Operation *a = inner.getDefiningOp(), *b = outer.getDefiningOp();
  if (inner == outer || !seen.insert({inner, outer}).second)
    return true;
  if (!a || !b || a->getName() != b->getName() || isa<ReduceOp>(a) ||
      inner.getType() != outer.getType() ||
      a->getNumOperands() != b->getNumOperands())
    return false;
  Index left, right;
  forEachExpr(a, [&](const Expr &expr) { left.push_back(expr.at(index)); });
  forEachExpr(b, [&](const Expr &expr) { right.push_back(expr); });
  return (isa<LoadOp, IndexOp>(a)
              ? left == right
              : a->getAttrDictionary() == b->getAttrDictionary()) &&
         llvm::all_of_zip(
             a->getOperands(), b->getOperands(),
             [&](Value x, Value y) { return isSame(x, y, index, seen); });
}

/// Whether `value` joins `term` over the whole of the loop `column` of `map`.
static bool reducesRow(Value value, Combiner combiner, Value term, MapOp map,
                       unsigned column) {
  auto reduce = getMaker<ReduceOp>(value);
  if (!reduce || reduce.getCombiner() != combiner ||
      reduce.getExtents() != ArrayRef(map.getShape()[column]) ||
      getLoopsUsed(reduce).test(column))
    return false;
  Index index = loopIndices(map.getShape().size());
  index.push_back(Expr::loop(column));
  DenseSet<std::pair<Value, Value>> seen;
  return isSame(reduce.getYielded()[0], term, index, seen);
}

/// The two sides of `a / b` or of `a * (1 / b)`.
static std::optional<std::pair<Value, Value>> matchQuotient(Value value) {
  if (auto quotient = getMaker<arith::DivFOp>(value))
    return std::pair(quotient.getLhs(), quotient.getRhs());
  auto product = getMaker<arith::MulFOp>(value);
  auto inverse = product ? getMaker<arith::DivFOp>(product.getRhs()) : nullptr;
  if (!inverse || !matchPattern(inverse.getLhs(), m_OneFloat()))
    return std::nullopt;
  return std::pair(product.getLhs(), inverse.getRhs());
}

static std::optional<Softmax> matchSoftmax(MapOp map) {
  Value value = map.getYielded();
  auto choice = getMaker<arith::SelectOp>(value);
  if (choice) {
    value = choice.getFalseValue();
    auto test = choice.getCondition().getDefiningOp<arith::CmpFOp>();
    if (!test || test.getPredicate() != arith::CmpFPredicate::UNE ||
        test.getLhs() != value || test.getRhs() != value ||
        !matchPattern(choice.getTrueValue(), m_PosZeroFloat()))
      return std::nullopt;
  }
  std::optional<unsigned> column = getColumnLoop(map);
  auto quotient = matchQuotient(value);
  auto weight = quotient ? getMaker<math::ExpOp>(quotient->first) : nullptr;
  if (!column || !weight ||
      !reducesRow(quotient->second, Combiner::Add, quotient->first, map,
                  *column))
    return std::nullopt;

  // The lowering of Softmax says that the exponent is not positive.
  Value exponent = weight.getOperand();
  if (auto negation = exponent.getDefiningOp<arith::NegFOp>())
    if (auto size = negation.getOperand().getDefiningOp<math::AbsFOp>())
      exponent = size.getOperand();
  auto shifted = getMaker<arith::SubFOp>(exponent);
  if (!shifted || !reducesRow(shifted.getRhs(), Combiner::Max, shifted.getLhs(),
                              map, *column))
    return std::nullopt;
  return Softmax{shifted.getLhs(), *column, static_cast<bool>(choice)};
}

/// Whether only the formulas `readers` read `tensor`, by way of any reshapes.
static bool isOnlyReadBy(Value tensor, const DenseSet<Operation *> &readers) {
  return llvm::all_of(tensor.getUsers(), [&](Operation *user) {
    if (auto reshape = dyn_cast<ReshapeOp>(user))
      return isOnlyReadBy(reshape, readers);
    return isa<LoadOp>(user) && readers.contains(getFormulaOwner(user));
  });
}

/// The map that `load` plainly reads and only `readers` need, or null.
static MapOp getPrivateSource(LoadOp load,
                              const DenseSet<Operation *> &readers) {
  auto map = load.getSource().getDefiningOp<MapOp>();
  // A GPU copies its tiles by their strides.
  return map && load.getNumOperands() == 1 &&
                 (hasLinearIndices(load) ||
                  !target::getMachine(map).hasSharedTiles()) &&
                 isOnlyReadBy(map, readers)
             ? map
             : nullptr;
}

/// Computes within `attend` the `count` scores that it loads, and the maps
/// behind them as far as a `dot`.
static void inlineScores(ReduceOp attend, const Expr &count, const Sizes &sizes,
                         DenseSet<Operation *> &absorbed) {
  constexpr size_t mostMaps = 8;
  while (!findDot(attend) && absorbed.size() < mostMaps) {
    auto loads = llvm::to_vector(attend.getOps<LoadOp>());
    auto *found = llvm::find_if(loads, [&](LoadOp load) {
      MapOp map = getPrivateSource(load, absorbed);
      return map && load.getResult() != attend.getYielded()[1] &&
             sizes.getTypical(product(map.getShape()) - count) == 0 &&
             (map.getOps<ReduceOp>().empty() || findDot(map));
    });
    if (found == loads.end())
      return;
    auto map = found->getSource().getDefiningOp<MapOp>();
    absorbed.insert(map);
    inlineLoad(map, *found, *found);
    tidyFormula(getFormulaOwner(attend));
    foldViewsInto(getFormulaOwner(attend));
  }
}

/// Whether `attend` is two matrix products whose tiles fit in scratch memory. A
/// tile holds the whole depth of the scores, which must so be fixed.
static bool isTileable(MapOp map, ReduceOp attend, unsigned column,
                       const Sizes &sizes) {
  constexpr int64_t widest = 256, fewest = 8;
  ReduceOp dot = findDot(attend);
  if (!dot || dot.getType() != attend.getType() ||
      collect<ReduceOp>(map).size() != 2 ||
      product(getLoopExtents(dot.getBody()->getTerminator())) == 0)
    return false;
  int64_t depth = product(dot.getExtents()).getConstant().value_or(INT64_MAX);
  const Expr &columns = map.getShape()[column];
  Attention parts(attend);
  if (depth > widest || sizes.getRange(columns).max > widest ||
      getLoopsUsed(parts.query).test(parts.position) ||
      !getLoopsUsed(parts.key).test(parts.position) ||
      getLoopsUsed(attend.getYielded()[0]).test(column))
    return false;
  if (!target::getMachine(map).hasSharedTiles()) {
    Type weight = *attend.getWeightType();
    return dot.getExtents().size() == 1 && depth > 1 && columns.getConstant() &&
           column + 1 == parts.position &&
           sizes.getRange(attend.getExtents()[0]).max >= fewest &&
           (weight.isF32() || isHalf(weight));
  }
  // A GPU has only tiles, which need queries enough to fill them.
  Expr queries = 1;
  for (auto [loop, extent] : llvm::enumerate(map.getShape()))
    if (loop != column && parts.isQueryLoop(loop))
      queries *= extent;
  return depth <= deepestAttention && sizes.getRange(queries).max >= fewest;
}

/// Turns the `dot` of `map`, which is a copy of `original`, into an `attend`.
/// On failure, the copy is left spoilt.
static LogicalResult absorbSoftmax(MapOp map, MapOp original,
                                   const Sizes &sizes) {
  ReduceOp sum = findDot(map);
  unsigned column = *getColumnLoop(map), position = map.getShape().size();
  auto weights = sum.getYielded()[0].getDefiningOp<LoadOp>();
  Value values = sum.getYielded()[1];
  if (!weights)
    return failure();
  foldViewsInto(map);
  DenseSet<Operation *> absorbed = {map, original};
  MapOp source = getPrivateSource(weights, absorbed);
  std::optional<Softmax> softmax = source ? matchSoftmax(source) : std::nullopt;
  if (!softmax ||
      sum.getExtents() != ArrayRef(source.getShape()[softmax->column]))
    return failure();
  for (auto [dim, i] : llvm::enumerate(weights.getIndices()))
    if (dim == softmax->column ? i != Expr::loop(position)
                               : i.usesLoop(position))
      return failure();

  OpBuilder b(weights);
  IRMapping mapping;
  cloneFormula(b, *source.getBody(), weights.getIndices(), mapping);
  sum.getBody()->getTerminator()->setOperands(
      {mapping.lookup(softmax->score), values});
  sum.setCombiner(Combiner::Attend);
  sum.setWeightType(source.getType().getElementType());
  sum.setNanAsZero(softmax->nanAsZero);
  map->setLoc(b.getFusedLoc({source.getLoc(), map.getLoc()}));
  tidyFormula(map);
  foldViewsInto(map);
  absorbed.insert(source);
  inlineScores(sum, product(source.getShape()), sizes, absorbed);
  return success(isTileable(map, sum, column, sizes));
}

namespace {

struct FuseAttention : impl::FuseAttentionBase<FuseAttention> {
  void runOnOperation() override {
    bool isCpu = !target::getMachine(getOperation()).hasSharedTiles();
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      Sizes sizes(function);
      SmallVector<MapOp> fused;
      for (MapOp map : collect<MapOp>(function)) {
        ReduceOp sum = findDot(map);
        if (!sum || !sum.getType().isF32() || !getColumnLoop(map))
          continue;
        auto copy = cast<MapOp>(OpBuilder(map).clone(*map));
        if (failed(absorbSoftmax(copy, map, sizes))) {
          copy.erase();
          continue;
        }
        map.replaceAllUsesWith(copy.getResult());
        map.erase();
        fused.push_back(copy);
      }
      // An operand's only user is known once the softmax is gone.
      tidyFunction(function);
      if (!isCpu)
        continue;
      for (MapOp map : fused)
        splitKeys(absorbOperands(map), sizes);
      tidyFunction(function);
    }
  }
};

} // namespace
} // namespace lapidary
