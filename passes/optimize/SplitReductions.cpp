#include "dialects/nn/Formula.h"
#include "dialects/nn/Sizes.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"

namespace lapidary {

#define GEN_PASS_DEF_SPLITREDUCTIONS
#include "passes/Passes.h.inc"

using namespace nn;

/// A block computes about this many results of a long reduction.
constexpr int64_t resultsPerBlock = 8;

/// The parts for a reduction whose `results` fill few blocks.
static int64_t countSumParts(int64_t results, int64_t length,
                             const Expr &extent, const Sizes &sizes,
                             int64_t busyBlocks) {
  constexpr int64_t shortestPart = 2048, fewestParts = 4;
  int64_t parts = std::min({busyBlocks * resultsPerBlock / results, busyBlocks,
                            length / shortestPart, sizes.getRange(extent).max});
  if (parts < fewestParts)
    return 1;
  // Equal parts keep their loads whole vectors.
  for (int64_t even = parts; even > parts / 2; --even)
    if (mod(extent, even) == 0)
      return even;
  return parts;
}

/// Into how many parts to cut `reduce` of `map` along its loop of `extent`.
static int64_t countParts(MapOp map, ReduceOp reduce, const Expr &count,
                          const Expr &extent, const Sizes &sizes) {
  // Two blocks on each multiprocessor keep it busy.
  int64_t busyBlocks = 2 * target::getMachine(map).getMultiprocessors();
  Expr length = product(reduce.getExtents());
  int64_t results = sizes.getTypical(count);
  // The schedule of a product in tiles shares out its depth.
  if (results <= 0 || (reduce.isDot() && results > busyBlocks))
    return 1;
  // Parts that prove too short cost a little for each result. So a sum over
  // samples, whose results are few in every run, is cut for the longest that it
  // may be. The rows of a softmax, a norm or a product are cut for their usual.
  bool isRow = reduce.isDot() || product(map.getShape()) != count;
  bool isCheap =
      sizes.getRange(count).max <= (isRow ? 1 : busyBlocks * resultsPerBlock);
  return countSumParts(
      results, isCheap ? sizes.getRange(length).max : sizes.getTypical(length),
      extent, sizes, busyBlocks);
}

/// Makes one loop of those of `reduce`, unless its loads would then divide.
static bool joinLoops(ReduceOp reduce) {
  Shape extents = join({getLoopExtents(reduce), product(reduce.getExtents())});
  size_t loop = extents.size() - 1;
  Index index = join(
      {loopIndices(loop), delinearize(Expr::loop(loop), reduce.getExtents())});
  for (Operation &op : *reduce.getBody()) {
    auto load = dyn_cast<LoadOp>(op);
    auto position = dyn_cast<IndexOp>(op);
    Expr used = load ? linearize(load.getIndices(), getShape(load.getSource()))
                : position ? position.getValue()
                           : 0;
    if (isa<ReduceOp>(op) || (load && load.getPadding()) ||
        !used.at(index).isLinear())
      return false;
  }
  reduce.setExtents(extents.back());
  for (Operation &op : *reduce.getBody())
    reindex(&op, index);
  return true;
}

/// On a CPU, a reduction is cut only if its results are too few for the
/// threads, and then into the same parts for any number of those.
static int64_t countThreadParts(MapOp map, ReduceOp reduce, const Expr &count,
                                const Sizes &sizes) {
  constexpr int64_t parts = 16, mostResults = 8, shortest = 1 << 18;
  bool isWorthIt = !reduce.isDot() && product(map.getShape()) == count &&
                   sizes.getRange(count).max <= mostResults &&
                   sizes.getRange(product(reduce.getExtents())).max >= shortest;
  return isWorthIt && joinLoops(reduce) ? parts : 1;
}

/// Builds, within a formula, `reduce` at `index`, over `length` steps of its
/// loop `cut` from `first` on. Steps past the end of that do not count.
static Scalar reducePart(TensorBuilder &b, ReduceOp reduce, const Index &index,
                         size_t cut, const Expr &first, const Expr &length,
                         bool mayOverrun) {
  // The copy of the whole formula has all that the reduction takes from it.
  IRMapping mapping;
  cloneFormula(b, *reduce->getBlock(), index, mapping);
  Shape extents(reduce.getExtents());
  Expr whole = std::exchange(extents[cut], length);
  Scalar identity(b,
                  arith::ConstantOp::create(
                      b, getIdentity(reduce.getCombiner(), reduce.getType())));
  auto copyOf = [&](Value yielded) {
    return [&, yielded](Index k) {
      Expr wanted = first + k[cut];
      k[cut] = mayOverrun ? min(wanted, whole - 1, b.getExtents()) : wanted;
      k.insert(k.begin(), index.begin(), index.end());
      cloneFormula(b, *reduce.getBody(), k, mapping);
      Scalar term(b, mapping.lookup(yielded));
      if (!mayOverrun || isAtMost(wanted + 1, whole, b.getExtents()))
        return term;
      return select(b.scalar(wanted) < b.scalar(whole), term, identity);
    };
  };
  OperandRange terms = reduce.getYielded();
  return reduce.isDot()
             ? b.dot(extents, copyOf(terms[0]), copyOf(terms[1]))
             : b.reduce(reduce.getCombiner(), extents, copyOf(terms[0]));
}

static void split(MapOp map, ReduceOp reduce, const Sizes &sizes) {
  ArrayRef<Expr> extents = reduce.getExtents();
  if (extents.empty() || reduce.isAttend())
    return;
  Shape shape(map.getShape());
  llvm::SmallBitVector used = getLoopsUsed(reduce);
  for (auto [loop, extent] : llvm::enumerate(shape))
    extent = used.test(loop) ? extent : 1;
  auto typical = [&](const Expr &extent) { return sizes.getTypical(extent); };
  size_t cut = std::ranges::max_element(extents, {}, typical) - extents.begin();
  bool isGpu = target::getMachine(map).getMultiprocessors() != 0;
  int64_t parts =
      isGpu ? countParts(map, reduce, product(shape), extents[cut], sizes)
            : countThreadParts(map, reduce, product(shape), sizes);
  if (parts <= 1)
    return;
  cut = isGpu ? cut : 0;
  Expr whole = reduce.getExtents()[cut];

  TensorBuilder b(map);
  shape.insert(shape.begin(), Expr(parts));
  Tensor partial = b.map(shape, [&](const Index &i) {
    auto reduceFrom = [&](const Expr &first, const Expr &length,
                          bool mayOverrun) {
      return reducePart(b, reduce, Index(ArrayRef(i).drop_front()), cut,
                        first + i[0] * length, length, mayOverrun);
    };
    if (isGpu)
      return reduceFrom(0, ceilDiv(whole, parts), /*mayOverrun=*/true);
    // Vectors need no test if each part takes one of the steps left over.
    Expr length = floorDiv(whole, parts), rest = whole - length * parts;
    Scalar most = reduceFrom(0, length, /*mayOverrun=*/false);
    return rest == 0 ? most
                     : combine(reduce.getCombiner(), most,
                               reduceFrom(length * parts, min(whole, 1),
                                          /*mayOverrun=*/true));
  });

  Index index = {Expr::loop(used.size())};
  for (unsigned loop : llvm::seq(used.size()))
    index.push_back(used.test(loop) ? Expr::loop(loop) : 0);
  reduce.getRegion().getBlocks().clear();
  reduce.setExtents(Expr(parts));
  if (reduce.isDot())
    reduce.setCombiner(Combiner::Add);
  b.createBlock(&reduce.getRegion());
  YieldOp::create(b, b.load(partial.getValue(), index).getValue());
  tidyFormula(partial.getValue().getDefiningOp());
}

namespace {

struct SplitReductions : impl::SplitReductionsBase<SplitReductions> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      Sizes sizes(function);
      for (MapOp map : collect<MapOp>(function))
        for (auto reduce : map.getOps<ReduceOp>())
          split(map, reduce, sizes);
      tidyFunction(function);
    }
  }
};

} // namespace
} // namespace lapidary
