#include "passes/legalize/ops/sorting/Ordering.h"

namespace lapidary {

Scalar getSortKey(Scalar x) {
  if (!x.isFloat())
    return x;
  Type word = x.getBuilder().getIntegerType(x.getWidth());
  Scalar magnitude = abs(x).bitsAs(word).to(word);
  return select(isNan(x), magnitude.like(llvm::maxIntN(x.getWidth())),
                select(x < 0, -magnitude, magnitude));
}

Scalar findPartitionPoint(Routine &r, Scalar begin, Scalar end,
                          function_ref<Scalar(Scalar)> isBefore) {
  Routine::Variable low = r.variable(begin), high = r.variable(end);
  r.loopWhile([&] { return *low < *high; },
              [&] {
                Scalar middle = (*low + *high) >> 1, before = isBefore(middle);
                low.set(select(before, middle + 1, *low));
                high.set(select(before, *high, middle));
              });
  return *low;
}

Scalar getGreatestKey(Scalar like) {
  nn::Combiner least =
      like.isUnsigned() ? nn::Combiner::UnsignedMin : nn::Combiner::Min;
  return like.with(arith::ConstantOp::create(
      like.getBuilder(), getIdentity(least, like.getType())));
}

Tensor fillUpKeys(Node &n, Tensor keys, ArrayRef<Expr> row) {
  Shape shape = join({keys.dim(0), row});
  if (product(row) == keys.dim(1))
    return n.reshape(keys, shape);
  Tensor filled = n.map({keys.dim(0), product(row)}, [&](const Index &i) {
    return keys.padded(
        i, 1, getGreatestKey(Scalar::integer(n, keys.getElementType(), 0)));
  });
  return n.reshape(filled, shape);
}

} // namespace lapidary
