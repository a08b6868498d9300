#include "dialects/nn/Storage.h"
#include "passes/legalize/Reductions.h"
#include "passes/legalize/Registry.h"
#include "passes/legalize/Window.h"

namespace lapidary {

using nn::Combiner;

namespace {

/// A window over each channel of one tensor.
struct Pool : Window {
  template <typename OpT>
  Pool(Node &n, OpT op)
      : Window(n, n.input(op.getX()), Shape(op.getKernelShape()),
               WindowAttributes::of(op, op.getCeilMode() != 0)),
        x(n.input(op.getX())), shape(x.shape().take_front(2)) {
    llvm::append_range(shape, positions);
  }

  /// The input's index for `tap` of the result's element `i`.
  Index source(ArrayRef<Expr> i, ArrayRef<Expr> tap) const {
    return locate(i[0], i[1], i.drop_front(2), tap);
  }

  Tensor x;
  Shape shape;
};

} // namespace

static Results lowerMaxPool(Node &n, onnx::MaxPoolOp op) {
  Pool pool(n, op);
  Tensor x = pool.x;
  auto read = [&](const Index &at) {
    Type element = x.getElementType();
    Combiner kind =
        element.isUnsignedInteger() ? Combiner::UnsignedMax : Combiner::Max;
    Value lowest = arith::ConstantOp::create(
        n, getIdentity(kind, getComputeType(element)));
    return x.padded(at, 2, Scalar(n, lowest));
  };
  Tensor y = n.map(pool.shape, [&](const Index &i) {
    return n.reduce(Combiner::Max, pool.kernel, [&](const Index &tap) {
      return read(pool.source(i, tap));
    });
  });
  if (isa<NoneType>(op.getIndices().getType()))
    return {y};

  ArrayRef<Expr> space = x.shape().drop_front(2);
  return {
      y, n.map(pool.shape, [&](const Index &i) {
        Scalar winner =
            n.reduce(Combiner::Min, pool.kernel, [&](const Index &tap) {
              Index at = pool.source(i, tap);
              Scalar value = read(at), wins = (value == y(i)) | isNan(value);
              for (auto [k, size] :
                   llvm::zip_equal(llvm::drop_begin(at, 2), space))
                wins = wins & (n.scalar(min(k, size - 1 - k)) >= 0);
              return select(
                  wins, n.scalar(linearize(ArrayRef(at).drop_front(2), space)),
                  n.scalar(maxSize));
            });
        if (op.getStorageOrder() != 0) {
          Scalar rest = std::exchange(winner, n.scalar(0));
          for (const Expr &size : llvm::reverse(space)) {
            winner = winner * n.scalar(size) + rest % n.scalar(size);
            rest = rest / n.scalar(size);
          }
        }
        return winner + n.scalar((i[0] * x.dim(1) + i[1]) * product(space));
      })};
}

static Tensor lowerAveragePool(Node &n, onnx::AveragePoolOp op) {
  Pool pool(n, op);
  Tensor x = pool.x;
  Expr withPadding = op.getCountIncludePad() != 0 ? 1 : 0;
  return n.map(pool.shape, [&](const Index &i) {
    Scalar sum = n.sum(pool.kernel, [&](const Index &tap) {
      return x.padded(pool.source(i, tap), 2,
                      Scalar::constant(n, x.getElementType(), 0));
    });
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

static Reduction overSpace(Node &n, Tensor x) {
  n.requireRank(x, 2, INT64_MAX, "X");
  return {n, x.shape(), llvm::to_vector(llvm::seq<int64_t>(2, x.rank()))};
}

void addPooling(Registry &ops) {
  ops.add<onnx::MaxPoolOp>(lowerMaxPool);
  ops.add<onnx::AveragePoolOp>(lowerAveragePool);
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
