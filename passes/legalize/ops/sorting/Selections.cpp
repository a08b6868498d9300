// Ops that keep the elements for which a condition holds.

#include "passes/legalize/ops/sorting/Selections.h"

#include "dialects/nn/Routine.h"
#include "passes/legalize/core/Vectors.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Complex.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/reductions/Scans.h"

namespace lapidary {

/// Where a short `mask` is true, if that is known. Exporters make shapes so.
static std::optional<Shape> findKnownTrue(Node &n, Tensor mask) {
  constexpr int64_t longest = 64;
  std::optional<int64_t> length = mask.count().getConstant();
  if (!length || *length > longest)
    return std::nullopt;
  Shape positions;
  for (int64_t i = 0; i < *length; ++i) {
    std::optional<double> flag = n.number(mask, i);
    if (!flag)
      return std::nullopt;
    if (*flag != 0)
      positions.push_back(i);
  }
  return positions;
}

Tensor findTrue(Node &n, Tensor mask) {
  if (std::optional<Shape> positions = findKnownTrue(n, mask))
    return makeSizes(n, *positions);
  Expr length = mask.count();
  Tensor flags = n.reshape(mask, {length});
  int64_t blockSize =
      std::clamp<int64_t>(length.getConstant().value_or(maxSize), 1, 512);
  Shape blocks = {ceilDiv(length, blockSize)};
  Tensor counts = n.map(blocks, [&](const Index &block) {
    return n.sum({blockSize}, [&](const Index &k) {
      Scalar no = Scalar::integer(n, n.getI1Type(), 0);
      return flags.padded({block[0] * blockSize + k[0]}, 0, no)
          .to(n.getI64Type());
    });
  });
  Tensor ends = prefixSums(n, counts);
  Expr total = n.dimension(n.size([&] { return n.sum(blocks, counts); }));

  Routine r(n);
  Routine::Buffer positions = r.result({total}, n.getI64Type());
  r.run(blocks, [&](const Index &block) {
    Scalar end = ends(block);
    Routine::Variable next = r.variable(end - counts(block));
    Routine::Variable k = r.variable(n.scalar(block[0] * blockSize));
    // A false element is overwritten by the next, which spares a branch.
    r.loopWhile([&] { return *next < end; },
                [&] {
                  positions.set({n.index(*next)}, *k);
                  next.set(*next + flags({n.index(*k)}).to(n.getI64Type()));
                  k.set(*k + 1);
                });
  });
  return positions.finished();
}

static Tensor lowerNonZero(Node &n, onnx::NonZeroOp op) {
  Tensor x = n.input(op.getX());
  Tensor positions = findTrue(n, n.map(x.shape(), [&](const Index &i) {
    if (!isComplex(op.getX()))
      return x(i) != 0;
    Complex z = Complex::unpack(x(i));
    return (z.real != 0) | (z.imaginary != 0);
  }));
  if (x.rank() == 0)
    return n.map({0, positions.dim(0)},
                 [&](const Index &) { return n.scalar(0); });
  SmallVector<Tensor> rows;
  for (int64_t dim = 0; dim < x.rank(); ++dim)
    rows.push_back(n.map({1, positions.dim(0)}, [&](const Index &i) {
      return n.scalar(delinearize(n.index(positions({i[1]})), x.shape())[dim]);
    }));
  return n.concat(rows, 0);
}

static Tensor lowerCompress(Node &n, onnx::CompressOp op) {
  Tensor x = n.input(op.getInput()), condition = n.input(op.getCondition());
  n.requireRank(condition, 1, 1, "condition");
  if (!op.getAxis())
    x = n.reshape(x, {x.count()});
  int64_t axis = n.axis(op.getAxis().value_or(0), x.rank());
  Tensor mask = n.map({min(condition.dim(0), x.dim(axis))}, condition);
  return take(n, x, findTrue(n, mask), axis);
}

void addSelections(Registry &ops) {
  ops.add<onnx::CompressOp>(lowerCompress).listsFrom(1);
  ops.add<onnx::NonZeroOp>(lowerNonZero);
}

} // namespace lapidary
