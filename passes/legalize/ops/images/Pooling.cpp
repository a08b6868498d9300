#include "passes/legalize/ops/images/Pooling.h"

#include "dialects/nn/Storage.h"
#include "dialects/onnx/OldForms.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/elementwise/Powers.h"
#include "passes/legalize/ops/reductions/Reductions.h"

namespace lapidary {

using nn::Combiner;

static WindowAttributes withOverhang(WindowAttributes given) {
  given.mayOverhang = true;
  return given;
}

namespace {

/// A window over each channel of one tensor.
struct Pool : Window {
  Pool(Node &n, Tensor x, ArrayRef<int64_t> kernel,
       const WindowAttributes &given)
      : Window(n, x, Shape(kernel), withOverhang(given)), x(x),
        shape(join({x.shape().take_front(2), positions})) {}
  template <typename OpT>
  Pool(Node &n, OpT op)
      : Pool(n, n.input(op.getX()), op.getKernelShape(),
             WindowAttributes::of(op, op.getCeilMode() != 0)) {}

  /// The input's index for `tap` of the result's element `i`.
  Index source(ArrayRef<Expr> i, ArrayRef<Expr> tap) const {
    return locate(i[0], i[1], i.drop_front(2), tap);
  }

  Tensor x;
  Shape shape;
};

} // namespace

/// The element at `index`, or in the padding one that no other is below.
static Scalar readOrLowest(Node &n, Tensor x, const Index &index) {
  Type element = x.getElementType();
  Combiner kind =
      element.isUnsignedInteger() ? Combiner::UnsignedMax : Combiner::Max;
  Value lowest =
      arith::ConstantOp::create(n, getIdentity(kind, getComputeType(element)));
  return x.padded(index, 2, Scalar(n, lowest));
}

Tensor maxPool(Node &n, Tensor x, ArrayRef<int64_t> kernel,
               const WindowAttributes &given) {
  Pool pool(n, x, kernel, given);
  return n.map(pool.shape, [&](const Index &i) {
    return n.reduce(Combiner::Max, pool.kernel, [&](const Index &tap) {
      return readOrLowest(n, x, pool.source(i, tap));
    });
  });
}

static Results lowerMaxPool(Node &n, onnx::MaxPoolOp op) {
  Tensor x = n.input(op.getX());
  Tensor y = maxPool(n, x, op.getKernelShape(),
                     WindowAttributes::of(op, op.getCeilMode() != 0));
  if (isa<NoneType>(op.getIndices().getType()))
    return {y};

  Pool pool(n, op);
  ArrayRef<Expr> space = x.shape().drop_front(2);
  return {
      y, n.map(pool.shape, [&](const Index &i) {
        Scalar winner =
            n.reduce(Combiner::Min, pool.kernel, [&](const Index &tap) {
              Index at = pool.source(i, tap);
              Scalar value = readOrLowest(n, x, at),
                     wins = (value == y(i)) | isNan(value);
              for (auto [k, size] :
                   llvm::zip_equal(llvm::drop_begin(at, 2), space))
                wins = wins & (n.scalar(min(k, size - 1 - k)) >= 0);
              return select(
                  wins, n.scalar(linearize(ArrayRef(at).drop_front(2), space)),
                  n.scalar(maxSize));
            });
        Scalar seesNothing = winner == maxSize;
        if (op.getStorageOrder() != 0) {
          Scalar rest = std::exchange(winner, n.scalar(0));
          for (const Expr &size : llvm::reverse(space)) {
            winner = winner * n.scalar(size) + rest % n.scalar(size);
            rest = rest / n.scalar(size);
          }
        }
        Expr plane = (i[0] * x.dim(1) + i[1]) * product(space);
        return select(seesNothing, winner.like(-1), winner + n.scalar(plane));
      })};
}

Tensor averagePool(Node &n, Tensor x, ArrayRef<int64_t> kernel,
                   const WindowAttributes &given, bool countsPadding) {
  Pool pool(n, x, kernel, given);
  Expr withPadding = countsPadding ? 1 : 0;
  return n.map(pool.shape, [&](const Index &i) {
    Scalar sum = n.sum(pool.kernel, [&](const Index &tap) {
      return x.padded(pool.source(i, tap), 2,
                      Scalar::constant(n, x.getElementType(), 0));
    });
    if (n.getOp()->hasAttr(onnx::wholeWindowAttrName))
      return sum / n.scalar(product(pool.kernel)).to(sum.getType());
    Index first = pool.source(i, Index(pool.kernel.size(), 0));
    Scalar count = n.scalar(1);
    for (auto [axis, size] : llvm::enumerate(x.shape().drop_front(2))) {
      auto tapsBelow = [&](const Expr &limit) {
        Expr taps = ceilDiv(limit - first[axis + 2], pool.dilations[axis]);
        return min(max(taps, 0, n.getExtents()), pool.kernel[axis],
                   n.getExtents());
      };
      count =
          count * n.scalar(tapsBelow(size + withPadding * pool.after[axis]) -
                           tapsBelow(-withPadding * pool.before[axis]));
    }
    return sum / count.to(sum.getType());
  });
}

static Tensor lowerAveragePool(Node &n, onnx::AveragePoolOp op) {
  return averagePool(n, n.input(op.getX()), op.getKernelShape(),
                     WindowAttributes::of(op, op.getCeilMode() != 0),
                     op.getCountIncludePad() != 0);
}

/// The `p` of an Lp norm.
template <typename OpT> static double getOrder(Node &n, OpT op) {
  return static_cast<double>(requireAtLeast(n, "p", op.getP(), 1));
}

static Tensor lowerLpPool(Node &n, onnx::LpPoolOp op) {
  Pool pool(n, op);
  double p = getOrder(n, op);
  return n.map(pool.shape, [&](const Index &i) {
    Scalar sum = n.sum(pool.kernel, [&](const Index &tap) {
      Scalar zero = Scalar::constant(n, pool.x.getElementType(), 0);
      return power(abs(pool.x.padded(pool.source(i, tap), 2, zero)), p);
    });
    return power(sum, 1 / p);
  });
}

static Reduction overSpace(Node &n, Tensor x) {
  n.requireRank(x, 2, INT64_MAX, "X");
  return {n, x.shape(), llvm::to_vector(llvm::seq<int64_t>(2, x.rank()))};
}

static Tensor lowerGlobalLpPool(Node &n, onnx::GlobalLpPoolOp op) {
  Tensor x = n.input(op.getX());
  double p = getOrder(n, op);
  Reduction over = overSpace(n, x);
  Tensor sums = over.reduce(
      Combiner::Add, [&](const Index &i) { return power(abs(x(i)), p); });
  return over.map([&](const Index &i) { return power(sums(i), 1 / p); });
}

void addPooling(Registry &ops) {
  ops.add<onnx::MaxPoolOp>(lowerMaxPool);
  ops.add<onnx::AveragePoolOp>(lowerAveragePool);
  ops.add<onnx::LpPoolOp>(lowerLpPool);
  ops.add<onnx::GlobalLpPoolOp>(lowerGlobalLpPool);
  ops.add<onnx::GlobalMaxPoolOp>([](Node &n, onnx::GlobalMaxPoolOp op) {
    Tensor x = n.input(op.getX());
    return overSpace(n, x).reduce(Combiner::Max, x);
  });
  ops.add<onnx::GlobalAveragePoolOp>([](Node &n, onnx::GlobalAveragePoolOp op) {
    Tensor x = n.input(op.getX());
    return overSpace(n, x).mean(x);
  });
}

} // namespace lapidary
