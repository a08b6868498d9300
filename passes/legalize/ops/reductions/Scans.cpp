#include "passes/legalize/ops/reductions/Scans.h"

#include "dialects/nn/Routine.h"
#include "dialects/nn/Storage.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Axes.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/elementwise/Exponentials.h"

namespace lapidary {

using nn::Combiner;

/// A longer line is cut into blocks, each of which is a task.
constexpr int64_t blockSize = 1024;

static Type getUnroundedType(Tensor x) {
  Type element = x.getElementType();
  return isRounded(element) ? getComputeType(element) : element;
}

/// A running sum in float32 would lose a rounding with each element.
static Type getRunningType(Node &n, const Scan &scan, Tensor x) {
  Type element = getUnroundedType(x);
  return element.isF32() && scan.combiner == Combiner::Add ? n.getF64Type()
                                                           : element;
}

/// The value before any element. Only -0 leaves every first summand as it is.
static Scalar getStart(Node &n, const Scan &scan, Type element) {
  if (scan.logarithmic)
    return Scalar::constant(n, element, -INFINITY);
  if (scan.combiner == Combiner::Mul)
    return Scalar::constant(n, element, 1);
  return Scalar::constant(n, element, scan.exclusive ? 0.0 : -0.0);
}

static Scalar accumulate(const Scan &scan, Scalar total, Scalar x) {
  return scan.logarithmic ? logAddExp(total, x)
                          : combine(scan.combiner, total, x);
}

/// The index of element `k`, in the order of the scan, of the line of `task`.
static Index locate(const Scan &scan, Tensor x, const Index &task,
                    const Expr &k) {
  return {task[0], scan.reverse ? x.dim(1) - 1 - k : k, task[2]};
}

/// Scans each block from its element of `starts`, or else each whole line.
static Tensor scanInOrder(Node &n, const Scan &scan, Tensor x,
                          std::optional<Tensor> starts = std::nullopt) {
  Type element = getUnroundedType(x), running = getRunningType(n, scan, x);
  Expr size = starts ? blockSize : x.dim(1);
  Routine r(n);
  Routine::Buffer y = r.result(x.shape(), element);
  r.run({x.dim(0), starts ? starts->dim(1) : 1, x.dim(2)}, [&](const Index &i) {
    Routine::Variable total =
        r.variable(starts ? (*starts)(i) : getStart(n, scan, running));
    r.loop(i[1] * size, min((i[1] + 1) * size, x.dim(1)), [&](const Expr &k) {
      Index at = locate(scan, x, i, k);
      Scalar before = *total,
             after = accumulate(scan, before, x(at).to(running));
      y.set(at, (scan.exclusive ? before : after).to(element));
      total.set(after);
    });
  });
  return y.finished();
}

Tensor Scan::operator()(Node &n, Tensor x) const {
  Type element = getRunningType(n, *this, x);
  // The product of a block can overflow where no running product does.
  if (isAtMost(x.dim(1), blockSize) ||
      (combiner == Combiner::Mul && isa<FloatType>(element)))
    return scanInOrder(n, *this, x);

  auto totalOfPreviousBlock = [&](Routine &r, const Index &i) {
    Routine::Variable total = r.variable(getStart(n, *this, element));
    r.loop(max(i[1] - 1, 0) * blockSize, i[1] * blockSize, [&](const Expr &k) {
      total.set(
          accumulate(*this, *total, x(locate(*this, x, i, k)).to(element)));
    });
    return *total;
  };
  Tensor totals =
      Routine::map(n, {x.dim(0), ceilDiv(x.dim(1), blockSize), x.dim(2)},
                   element, totalOfPreviousBlock);
  Scan ofTotals{.combiner = combiner, .logarithmic = logarithmic};
  return scanInOrder(n, *this, x, scanInOrder(n, ofTotals, totals));
}

Tensor prefixSums(Node &n, Tensor x) {
  return n.reshape(Scan{}(n, n.reshape(x, {1, x.dim(0), 1})), x.shape());
}

template <typename OpT, Combiner combiner>
static Tensor lowerCumulative(Node &n, OpT op) {
  Tensor x = n.input(op.getX());
  n.requireRank(x, 1, INT64_MAX, "x");
  Axes axis(n, n.sizes(n.single(n.input(op.getAxis()), "axis"), "axis"),
            x.rank());
  Scan scan{combiner, op.getExclusive() != 0, op.getReverse() != 0};
  return n.reshape(scan(n, n.reshape(x, axis.splitAround(x.shape()))),
                   x.shape());
}

static Tensor lowerLogCumSumExp(Node &n, onnx::LogCumSumExpOp op) {
  Tensor x = n.input(op.getX());
  // In float32, a term would vanish beside a logarithm of 16.
  Tensor lines = foldAround(n, n.convert(x, n.getF64Type()),
                            n.axis(op.getAxis(), x.rank()));
  return n.reshape(Scan{.logarithmic = true}(n, lines), x.shape());
}

void addScans(Registry &ops) {
  using namespace onnx;
  ops.add<CumProdOp>(lowerCumulative<CumProdOp, Combiner::Mul>).listsFrom(1);
  ops.add<CumSumOp>(lowerCumulative<CumSumOp, Combiner::Add>).listsFrom(1);
  ops.add<LogCumSumExpOp>(lowerLogCumSumExp);
}

} // namespace lapidary
