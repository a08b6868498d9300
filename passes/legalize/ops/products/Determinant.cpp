#include "dialects/nn/Routine.h"
#include "passes/legalize/ops/Lowerings.h"

namespace lapidary {

namespace {

/// Gaussian elimination with partial pivoting, of one matrix of `matrices`.
struct Elimination {
  /// The row from `k` on whose element in column `k` is largest, or NaN.
  Expr findPivot(const Expr &k) const;
  void swapRows(const Expr &k, const Expr &other) const;
  /// Subtracts row `k` from those below it, so that column `k` would be 0.
  void clearColumn(const Expr &k) const;
  Scalar getDeterminant() const;

  Scalar at(const Expr &row, const Expr &column) const {
    return matrices({matrix, row, column});
  }

  Routine &r;
  Routine::Buffer matrices;
  Expr matrix, size;
};

} // namespace

Expr Elimination::findPivot(const Expr &k) const {
  TensorBuilder &b = r.builder;
  Routine::Variable best = r.variable(b.scalar(k));
  r.loop(k + 1, size, [&](const Expr &row) {
    Scalar x = at(row, k);
    Scalar wins = (abs(x) > abs(at(b.index(*best), k))) | isNan(x);
    best.set(select(wins, b.scalar(row), *best));
  });
  return b.index(*best);
}

void Elimination::swapRows(const Expr &k, const Expr &other) const {
  r.loop(k, size, [&](const Expr &column) {
    Scalar x = at(k, column);
    matrices.set({matrix, k, column}, at(other, column));
    matrices.set({matrix, other, column}, x);
  });
}

void Elimination::clearColumn(const Expr &k) const {
  r.loop(k + 1, size, [&](const Expr &row) {
    Scalar factor = at(row, k) / at(k, k);
    r.loop(k + 1, size, [&](const Expr &column) {
      matrices.set({matrix, row, column},
                   at(row, column) - factor * at(k, column));
    });
  });
}

Scalar Elimination::getDeterminant() const {
  TensorBuilder &b = r.builder;
  Routine::Variable total = r.variable(Scalar::constant(b, b.getF64Type(), 1));
  r.loop(size, [&](const Expr &k) {
    Expr row = findPivot(k);
    swapRows(k, row);
    Scalar pivot = at(k, k);
    total.set(*total * select(b.scalar(row) == b.scalar(k), pivot, -pivot));
    r.when(pivot != 0, [&] { clearColumn(k); });
  });
  // A singular matrix gives 0, whatever the signs of the other pivots.
  return *total + 0;
}

/// It works in double, where the product of the pivots does not overflow on its
/// way to a float32.
static Tensor lowerDet(Node &n, onnx::DetOp op) {
  Tensor x = n.input(op.getX());
  n.requireRank(x, 2, INT64_MAX, "X");
  Expr size =
      n.requireEqual(x.dim(-2), x.dim(-1), "the matrices' two sizes differ");
  ArrayRef<Expr> batch = x.shape().drop_back(2);
  Routine r(n);
  Routine::Buffer matrices = r.update(
      n.reshape(n.convert(x, n.getF64Type()), {product(batch), size, size}));
  Routine::Buffer y = r.result({product(batch)}, n.getF64Type());
  r.run({product(batch)}, [&](const Index &i) {
    y.set(i, Elimination{r, matrices, i[0], size}.getDeterminant());
  });
  return n.reshape(y.finished(), batch);
}

void addDeterminant(Registry &ops) { ops.add<onnx::DetOp>(lowerDet); }

} // namespace lapidary
