#include "dialects/nn/Formula.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"

namespace lapidary {

#define GEN_PASS_DEF_SPLITREDUCTIONS
#include "passes/Passes.h.inc"

using namespace nn;

/// Into how many parts to cut `reduce`, which has `results`, along a loop of
/// `extent`; 1 to leave it whole.
static int64_t countParts(ReduceOp reduce, const Expr &results,
                          const Expr &extent) {
  constexpr int64_t mostResults = 256, mostParts = 256, shortestPart = 2048;
  if (!isAtMost(results, mostResults) || results == 0)
    return 1;
  Expr length = product(reduce.getExtents());
  // All of a dynamic tensor may be any size. Its rows are mostly short.
  if (!length.getConstant())
    return results == 1 ? mostParts : 1;
  int64_t parts = std::min(
      {length.getOffset() / shortestPart, mostParts, extent.getOffset()});
  if (parts < 4)
    return 1;
  // Equal parts keep their loads whole vectors.
  for (int64_t even = parts; even > parts / 2; --even)
    if (extent.getOffset() % even == 0)
      return even;
  return parts;
}

/// Within a formula of `b`, the terms of `reduce` at `index` whose loop `cut`
/// is in part `part` of `parts`, joined.
static Scalar reducePart(TensorBuilder &b, ReduceOp reduce, const Index &index,
                         size_t cut, const Expr &part, int64_t parts) {
  // The copy of the whole formula has all that the reduction takes from it.
  IRMapping mapping;
  cloneFormula(b, *reduce->getBlock(), index, mapping);
  Shape extents(reduce.getExtents());
  Expr whole = std::exchange(extents[cut], ceilDiv(extents[cut], parts));
  Combiner combiner = reduce.isDot() ? Combiner::Add : reduce.getCombiner();
  Scalar identity(
      b, arith::ConstantOp::create(b, getIdentity(combiner, reduce.getType())));
  return b.reduce(combiner, extents, [&](Index k) {
    Expr wanted = part * extents[cut] + k[cut];
    k[cut] = min(wanted, whole - 1, b.getExtents());
    k.insert(k.begin(), index.begin(), index.end());
    cloneFormula(b, *reduce.getBody(), k, mapping);
    Scalar term(b, mapping.lookup(reduce.getYielded()[0]));
    if (reduce.isDot())
      term = term * Scalar(b, mapping.lookup(reduce.getYielded()[1]));
    if (isAtMost(wanted + 1, whole, b.getExtents()))
      return term;
    return select(b.scalar(wanted) < b.scalar(whole), term, identity);
  });
}

static void split(MapOp map, ReduceOp reduce) {
  ArrayRef<Expr> extents = reduce.getExtents();
  if (extents.empty() || reduce.isAttend())
    return;
  Shape shape(map.getShape());
  llvm::SmallBitVector used = getLoopsUsed(reduce);
  for (auto [loop, extent] : llvm::enumerate(shape))
    extent = used.test(loop) ? extent : 1;
  size_t cut =
      std::ranges::max_element(extents, {}, &Expr::estimate) - extents.begin();
  int64_t parts = countParts(reduce, product(shape), extents[cut]);
  if (parts == 1)
    return;

  TensorBuilder b(map);
  shape.insert(shape.begin(), Expr(parts));
  Tensor partial = b.map(shape, [&](const Index &i) {
    return reducePart(b, reduce, Index(ArrayRef(i).drop_front()), cut, i[0],
                      parts);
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
      for (MapOp map : llvm::to_vector(function.getOps<MapOp>()))
        for (auto reduce : map.getOps<ReduceOp>())
          split(map, reduce);
      tidyFunction(function);
    }
  }
};

} // namespace
} // namespace lapidary
