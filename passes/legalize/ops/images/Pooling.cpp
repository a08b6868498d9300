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

  /// Reduces each window, in which `read` gives a tensor's elements and
  /// padding.
  Tensor reduce(Node &n, Combiner combiner,
                function_ref<Scalar(Tensor, const Index &)> read) const;

  Tensor x;
  Shape shape;
};

} // namespace

/// Large windows that overlap are reduced one axis at a time.
Tensor Pool::reduce(Node &n, Combiner combiner,
                    function_ref<Scalar(Tensor, const Index &)> read) const {
  constexpr int64_t mostTaps = 16;
  bool overlap = llvm::all_of(llvm::seq(kernel.size()), [&](size_t axis) {
    return kernel[axis] == 1 || isAtMost(2 * strides[axis], kernel[axis]);
  });
  if (!overlap || isAtMost(product(kernel), mostTaps))
    return n.map(shape, [&](const Index &i) {
      return n.reduce(combiner, kernel, [&](const Index &tap) {
        return read(x, source(i, tap));
      });
    });
  Tensor done = x;
  for (size_t axis : llvm::seq(kernel.size())) {
    Shape partial(done.shape());
    partial[axis + 2] = positions[axis];
    done = n.map(partial, [&](const Index &i) {
      return n.reduce(combiner, kernel[axis], [&](const Index &tap) {
        Index at = i;
        at[axis + 2] = source(i, Index(kernel.size(), tap[0]))[axis + 2];
        return read(done, at);
      });
    });
  }
  return done;
}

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
  return Pool(n, x, kernel, given)
      .reduce(n, Combiner::Max, [&](Tensor from, const Index &at) {
        return readOrLowest(n, from, at);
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
  Tensor sums =
      pool.reduce(n, Combiner::Add, [&](Tensor from, const Index &at) {
        return from.padded(at, 2,
                           Scalar::constant(n, from.getElementType(), 0));
      });
  if (n.getOp()->hasAttr(onnx::wholeWindowAttrName))
    return n.map(pool.shape, [&](const Index &i) {
      Scalar sum = sums(i);
      return sum / n.scalar(product(pool.kernel)).to(sum.getType());
    });
  // How many taps count along each axis. A table spares each element the
  // conversion.
  SmallVector<Tensor> counts;
  for (size_t axis : llvm::seq(pool.kernel.size()))
    counts.push_back(n.map(pool.positions[axis], [&](const Index &i) {
      Expr first = i[0] * pool.strides[axis] - pool.before[axis];
      auto tapsBelow = [&](const Expr &limit) {
        Expr taps = ceilDiv(limit - first, pool.dilations[axis]);
        return min(max(taps, 0, n.getExtents()), pool.kernel[axis],
                   n.getExtents());
      };
      return n
          .scalar(tapsBelow(x.dim(axis + 2) + withPadding * pool.after[axis]) -
                  tapsBelow(-withPadding * pool.before[axis]))
          .to(sums.getElementType());
    }));
  return n.map(pool.shape, [&](const Index &i) {
    Scalar sum = sums(i), count = sum.like(1);
    for (auto [axis, along] : llvm::enumerate(counts))
      count = count * along(i[axis + 2]);
    return sum / count;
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
