#include "passes/optimize/AttentionParts.h"

#include "dialects/nn/Attention.h"
#include "dialects/nn/TensorBuilder.h"

namespace lapidary {

using namespace nn;

void splitKeys(MapOp map, const Sizes &sizes) {
  constexpr int64_t mostRows = 32, usualLength = 256;
  Attention parts(findReduction(map, Combiner::Attend));
  ReduceOp attend = parts.attend;
  ArrayRef<Expr> outer = map.getShape().drop_back();
  Expr keys = attend.getExtents()[0], columns = map.getShape().back(), rows = 1;
  for (auto [loop, extent] : llvm::enumerate(outer))
    rows *= parts.isQueryLoop(loop) ? extent : 1;
  // In an encoder, few queries have as few keys.
  if (sizes.getRange(rows).min > mostRows ||
      sizes.getRange(keys).max <= usualLength || isAtMost(keys, rows))
    return;
  Expr length = max(isLess(mostRows, rows) * keys, usualLength);
  Expr count = max(ceilDiv(keys, length), 1);

  TensorBuilder b(map);
  Tensor partial =
      b.map(join({count, outer, columns + partColumns}), [&](ArrayRef<Expr> i) {
        IRMapping mapping;
        cloneFormula(b, *map.getBody(), i.drop_front(), mapping);
        Value sum = mapping.lookup(attend.getResult());
        sum.getDefiningOp<ReduceOp>().setPartLength(length);
        return Scalar(b, sum);
      });
  tidyFormula(partial.getValue().getDefiningOp());

  // The lanes of what a row has once go along all rows.
  Expr all = product(outer);
  Tensor flat = b.reshape(partial, {count, all, columns + partColumns});
  Tensor highest = b.map(all, [&](const Index &row) {
    return b.reduce(Combiner::Max, count, [&](const Index &part) {
      return flat({part[0], row[0], columns});
    });
  });
  auto getScale = [&](const Expr &part, const Expr &row) {
    // Both are infinite where all keys are masked.
    Scalar own = flat({part, row, columns}), top = highest(row);
    return select(own == top, own.like(1), exp(-abs(own - top)));
  };
  Tensor inverses = b.map(all, [&](const Index &row) {
    Scalar total = b.sum(count, [&](const Index &part) {
      return flat({part[0], row[0], columns + 1}) * getScale(part[0], row[0]);
    });
    return parts.getInverse(total, b.scalar(keys));
  });
  Tensor shares = b.map({count, all}, [&](const Index &i) {
    return getScale(i[0], i[1]) * inverses(i[1]);
  });
  Tensor joined = b.map(map.getShape(), [&](ArrayRef<Expr> i) {
    return b.sum(count, [&](const Index &part) {
      return partial(join({part, i})) *
             shares({part[0], linearize(i.drop_back(), outer)});
    });
  });
  b.setInsertionPoint(attend);
  Value site = joined(loopIndices(map.getShape().size()));
  attend.replaceAllUsesWith(site);
  attend.erase();
  auto formula = joined.getValue().getDefiningOp<MapOp>();
  inlineLoad(formula, site.getDefiningOp<LoadOp>(), site.getDefiningOp());
  formula.erase();
}

} // namespace lapidary
