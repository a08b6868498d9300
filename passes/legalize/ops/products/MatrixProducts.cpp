#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/products/Products.h"

#include <cmath>

namespace lapidary {

constexpr const char *innerSizesDiffer = "the inputs' inner sizes differ";

Tensor multiplyMatrices(Node &n, Tensor a, Tensor b) {
  n.requireRank(a, 1, INT64_MAX, "A");
  n.requireRank(b, 1, INT64_MAX, "B");
  // A vector has no row, or no column, in the result.
  bool hasRows = a.rank() > 1, hasColumns = b.rank() > 1;
  ArrayRef<Expr> batchOfA = a.shape().drop_back(hasRows ? 2 : 1);
  ArrayRef<Expr> batchOfB = b.shape().drop_back(hasColumns ? 2 : 1);
  Expr depth =
      n.requireEqual(a.dim(-1), b.dim(hasColumns ? -2 : -1), innerSizesDiffer);
  // Fusion can then see that a sum takes whole rows, such as a softmax's.
  if (!depth.getConstant())
    depth = a.dim(-1);

  Shape shape = n.broadcastShapes(batchOfA, batchOfB);
  size_t batchRank = shape.size();
  if (hasRows)
    shape.push_back(a.dim(-2));
  if (hasColumns)
    shape.push_back(b.dim(-1));
  return n.map(shape, [&](ArrayRef<Expr> i) {
    auto left = [&](const Index &k) {
      Index at = n.broadcastIndex(i.take_front(batchRank), batchOfA);
      if (hasRows)
        at.push_back(i[batchRank]);
      at.push_back(k[0]);
      return a(at).to(getSumType(a));
    };
    auto right = [&](const Index &k) {
      Index at = n.broadcastIndex(i.take_front(batchRank), batchOfB);
      at.push_back(k[0]);
      if (hasColumns)
        at.push_back(i.back());
      return b(at).to(getSumType(a));
    };
    return n.dot({depth}, left, right);
  });
}

Tensor addBias(Node &n, Tensor y, std::optional<Tensor> bias, StringRef name) {
  if (!bias)
    return y;
  n.requireBroadcast(*bias, y.shape(), name);
  return n.map(y.shape(), [&](const Index &i) {
    return y(i) + n.broadcastLoad(*bias, i);
  });
}

/// `x * factor`. An integer must have a whole factor.
static Scalar scale(Scalar x, double factor) {
  return factor == 1 ? x : x * factor;
}

static bool isWhole(double factor) {
  return factor == std::trunc(factor) && std::abs(factor) < 0x1p63;
}

/// `x` with its last two axes swapped, if it has as many.
static Tensor transposeMatrices(Node &n, Tensor x) {
  if (x.rank() < 2)
    return x;
  auto order = llvm::to_vector(llvm::seq(x.rank()));
  std::swap(order[x.rank() - 2], order.back());
  return n.transpose(x, order);
}

Tensor getGemmOperand(Node &n, Value input, int64_t transposed,
                      StringRef name) {
  Tensor x = n.input(input);
  n.requireRank(x, 2, 2, name);
  return transposed != 0 ? transposeMatrices(n, x) : x;
}

static Tensor lowerGemm(Node &n, onnx::GemmOp op) {
  Tensor a = n.input(op.getA());
  n.requireRank(a, 1, INT64_MAX, "A");
  if (op.getTransA() != 0)
    a = transposeMatrices(n, a);
  Tensor b = getGemmOperand(n, op.getB(), op.getTransB(), "B");
  Expr depth = n.requireEqual(a.dim(-1), b.dim(0), innerSizesDiffer);
  Shape shape = join({a.shape().drop_back(), b.dim(1)});
  std::optional<Tensor> c = n.optionalInput(op.getC());
  if (c)
    n.requireBroadcast(*c, shape, "C");

  double alpha = op.getAlpha().convertToDouble();
  double beta = c ? op.getBeta().convertToDouble() : 0;
  // With a fraction in either factor, integers are truncated once, at the end.
  auto term = [&](Scalar x, double factor) {
    return scale(isWhole(alpha) && isWhole(beta) ? x : toReal(x), factor);
  };
  std::optional<Tensor> exact;
  if (op.getTransA() == 0)
    exact = multiplyDequantized(n, op.getA(), op.getB(), op.getTransB() != 0);
  return n.map(shape, [&](ArrayRef<Expr> i) {
    auto left = [&](const Index &k) { return a(join({i.drop_back(), k})); };
    auto right = [&](const Index &k) { return b({k[0], i.back()}); };
    Scalar y = term(exact ? (*exact)(i) : n.dot({depth}, left, right), alpha);
    return c && beta != 0 ? y + term(n.broadcastLoad(*c, i), beta) : y;
  });
}

static Tensor lowerGroupedMatMul(Node &n, onnx::GroupedMatMulOp op) {
  Tensor x = n.input(op.getInput()), w = n.input(op.getWeights());
  Tensor chosen = n.input(op.getGroupIndices());
  n.requireRank(x, 2, 2, "input");
  n.requireRank(w, 3, 3, "weights");
  n.requireRank(chosen, 2, 2, "group_indices");
  if (op.getTransB() != 0)
    w = transposeMatrices(n, w);
  Expr groups = w.dim(0), columns = w.dim(2);
  Expr depth = n.requireEqual(x.dim(1), w.dim(1), innerSizesDiffer);
  chosen = requireShape(n, chosen, {x.dim(0), chosen.dim(1)}, "group_indices");
  requireElements(n, groups, chosen);
  std::optional<Tensor> bias = n.optionalInput(op.getBias());
  if (bias)
    bias = requireShape(n, *bias, {groups, columns}, "bias");

  return n.map({x.dim(0), chosen.dim(1), columns}, [&](const Index &i) {
    Expr group = n.checkedIndex(chosen({i[0], i[1]}), groups);
    Scalar sum = n.sum({depth}, [&](const Index &k) {
      return x({i[0], k[0]}) * w({group, k[0], i[2]});
    });
    return bias ? sum + (*bias)({group, i[2]}) : sum;
  });
}

void addMatrixProducts(Registry &ops) {
  ops.add<onnx::MatMulOp>([](Node &n, onnx::MatMulOp op) {
    if (auto y = multiplyDequantized(n, op.getA(), op.getB()))
      return *y;
    return multiplyMatrices(n, n.input(op.getA()), n.input(op.getB()));
  });
  ops.add<onnx::GemmOp>(lowerGemm).broadcastsFrom(2);
  ops.add<onnx::GroupedMatMulOp>(lowerGroupedMatMul);
}

} // namespace lapidary
