// The derivatives of operators. Each is made of operators that have one too.

#include "compiler/import/gradients/Rules.h"

#include "compiler/import/nodes/Schemas.h"
#include "dialects/onnx/OnnxOps.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/StringExtras.h"

#include <numbers>

using namespace mlir;

namespace lapidary::importer {

static Value shapeOf(Rewriter r, Value x) { return r.op("Shape", {x}); }

/// As a tensor of one element.
static Value rankOf(Rewriter r, Value x) { return shapeOf(r, shapeOf(r, x)); }

static Value reshapeLike(Rewriter r, Value x, Value like) {
  return r.reshape(x, shapeOf(r, like));
}

/// The ones that fill the shape of `x` up to `rank`.
static Value getMissingOnes(Rewriter r, Value x, Value rank) {
  Value count = r.op("Max", {r.op("Sub", {rank, rankOf(r, x)}), r.ints({0})});
  return r.op("Expand", {r.ints({1}), count});
}

static Value times(Rewriter r, Value x, double factor) {
  return r.op("Mul", {x, r.scalar(factor, x)});
}

Value fillLike(Rewriter r, double value, Value like) {
  return r.op("Expand", {r.scalar(value, like), shapeOf(r, like)});
}

/// Sums `g` over what broadcasting has added to `x`. Which axes those are may
/// depend on sizes, so each is split in two: the copies, and what `x` has.
static Value sumTo(Rewriter r, Value g, Value x) {
  Value own = r.concat({getMissingOnes(r, x, rankOf(r, g)), shapeOf(r, x)});
  Value copies = r.op(
      "Where", {r.op("Equal", {own, r.ints({1})}), shapeOf(r, g), r.ints({1})});
  Value pairs = r.op("Concat",
                     {r.reshape(copies, r.concat({rankOf(r, g), r.ints({1})})),
                      r.reshape(own, r.concat({rankOf(r, g), r.ints({1})}))},
                     {MakeAttribute("axis", 1)});
  Value count = r.op("Size", {pairs});
  Value split = r.reshape(g, r.reshape(pairs, r.reshape(count, r.ints({1}))));
  Value even = r.op("Range", {r.scalar(0), count, r.scalar(2)});
  return reshapeLike(r, r.op("ReduceSum", {split, even}), x);
}

static Value mul(const Link &l, Value slope) {
  return l.r.op("Mul", {l.g, slope});
}

static Value div(const Link &l, Value divisor) {
  return l.r.op("Div", {l.g, divisor});
}

/// `offset + x`.
static Value plus(const Link &l, double offset, Value x) {
  return l.r.op("Add", {l.r.scalar(offset, x), x});
}

static Value negate(const Link &l, Value x) { return l.r.op("Neg", {x}); }

static Value square(const Link &l, Value x) { return l.r.op("Mul", {x, x}); }

static Value passOn(const Link &l) { return sumTo(l.r, l.g, l.x()); }

static Value reshapeBack(const Link &l) { return reshapeLike(l.r, l.g, l.x()); }

static Value isFlat(const Link &) { return {}; }

static Value castBack(const Link &l) {
  return l.k == 0 ? l.r.cast(l.g, getTypeCode(l.x())) : Value();
}

static Value differentiateSub(const Link &l) {
  return l.k == 0 ? passOn(l) : negate(l, passOn(l));
}

static Value differentiateMul(const Link &l) {
  return sumTo(l.r, mul(l, l.operand(1 - l.k)), l.x());
}

static Value differentiateDiv(const Link &l) {
  Value g = div(l, l.operand(1));
  return sumTo(l.r, l.k == 0 ? g : l.r.op("Mul", {g, negate(l, l.y())}), l.x());
}

/// The slopes are 0 where the formulas would multiply 0 by an infinity.
static Value differentiatePow(const Link &l) {
  Rewriter r = l.r;
  Value base = l.operand(0), power = r.cast(l.operand(1), getTypeCode(base));
  Value factor = l.k == 0 ? power : l.y(), zero = r.scalar(0.0, base);
  Value rest =
      l.k == 0 ? r.op("Pow", {base, plus(l, -1, power)}) : r.op("Log", {base});
  Value slope = r.op("Where", {r.op("Equal", {factor, zero}), zero,
                               r.op("Mul", {factor, rest})});
  return r.cast(sumTo(r, mul(l, slope), l.x()), getTypeCode(l.x()));
}

static Value differentiateWhere(const Link &l) {
  Value zero = l.r.scalar(0.0, l.g);
  Value g = l.r.op(
      "Where", {l.operand(0), l.k == 1 ? l.g : zero, l.k == 1 ? zero : l.g});
  return sumTo(l.r, g, l.x());
}

static Value differentiateRelu(const Link &l) {
  Value zero = l.r.scalar(0.0, l.g);
  return l.r.op("Where", {l.r.op("Greater", {l.x(), zero}), l.g, zero});
}

static Value differentiateErf(const Link &l) {
  return mul(l, times(l.r, l.r.op("Exp", {negate(l, square(l, l.x()))}),
                      2 * std::numbers::inv_sqrtpi));
}

static Value differentiateTranspose(const Link &l) {
  std::optional<ArrayRef<int64_t>> order =
      cast<onnx::TransposeOp>(l.op).getPerm();
  if (!order)
    return l.r.op("Transpose", {l.g});
  std::vector<int64_t> inverse;
  for (int64_t axis : llvm::seq(std::ssize(*order)))
    inverse.push_back(llvm::find(*order, axis) - order->begin());
  return l.r.op("Transpose", {l.g}, {MakeAttribute("perm", inverse)});
}

template <typename OpT> static Value spreadSum(const Link &l) {
  IRMapping same;
  auto kept = cast<OpT>(l.r.getBuilder().clone(*l.op, same));
  kept.setKeepdims(1);
  return l.r.op("Expand", {reshapeLike(l.r, l.g, kept), shapeOf(l.r, l.x())});
}

static Value spreadMean(const Link &l) {
  auto count = [&](Value x) {
    return l.r.cast(l.r.op("Size", {x}), getTypeCode(l.g));
  };
  return l.r.op("Div", {spreadSum<onnx::ReduceMeanOp>(l),
                        l.r.op("Div", {count(l.x()), count(l.y())})});
}

template <typename OpT> static Value sumAlongAxis(const Link &l, Value x) {
  return l.r.op("ReduceSum", {x, l.r.ints({cast<OpT>(l.op).getAxis()})});
}

static Value differentiateSoftmax(const Link &l) {
  Value mean = sumAlongAxis<onnx::SoftmaxOp>(l, mul(l, l.y()));
  return l.r.op("Mul", {l.y(), l.r.op("Sub", {l.g, mean})});
}

static Value differentiateLogSoftmax(const Link &l) {
  Value total = sumAlongAxis<onnx::LogSoftmaxOp>(l, l.g);
  return l.r.op("Sub", {l.g, l.r.op("Mul", {l.r.op("Exp", {l.y()}), total})});
}

/// `x`, or if it is a vector, a row or a column of it.
static Value asMatrices(Rewriter r, Value x, bool isRow) {
  Value ones = getMissingOnes(r, x, r.ints({2})), shape = shapeOf(r, x);
  return r.reshape(x,
                   isRow ? r.concat({ones, shape}) : r.concat({shape, ones}));
}

/// Transpose would need to know the rank.
static constexpr StringRef transposition = "...ij->...ji";

static Value transposeMatrices(Rewriter r, Value x) {
  return r.op("Einsum", {x}, {MakeAttribute("equation", transposition.str())});
}

/// The gradient of factor `k` of a product whose own is `g`.
static Value differentiateProduct(Rewriter r, Value g, Value a, Value b,
                                  size_t k) {
  Value rows = asMatrices(r, a, true), columns = asMatrices(r, b, false);
  g = reshapeLike(r, g, r.op("MatMul", {rows, columns}));
  if (k == 0)
    return reshapeLike(
        r, sumTo(r, r.op("MatMul", {g, transposeMatrices(r, columns)}), rows),
        a);
  return reshapeLike(
      r, sumTo(r, r.op("MatMul", {transposeMatrices(r, rows), g}), columns), b);
}

static Value differentiateMatMul(const Link &l) {
  return differentiateProduct(l.r, l.g, l.operand(0), l.operand(1), l.k);
}

static Value differentiateGemm(const Link &l) {
  auto op = cast<onnx::GemmOp>(l.op);
  Rewriter r = l.r;
  if (l.k == 2)
    return times(r, passOn(l), op.getBeta().convertToDouble());
  // A vector becomes a row, whether it is transposed or not.
  Value a = asMatrices(r, op.getA(), op.getTransA() == 0);
  auto orient = [&](Value x, size_t k) {
    bool isTransposed = (k == 0 ? op.getTransA() : op.getTransB()) != 0;
    return isTransposed ? transposeMatrices(r, x) : x;
  };
  Value g =
      differentiateProduct(r, times(r, l.g, op.getAlpha().convertToDouble()),
                           orient(a, 0), orient(op.getB(), 1), l.k);
  return reshapeLike(r, orient(g, l.k), l.x());
}

static const std::map<StringRef, Rule> rules = {
    {"Abs", [](const Link &l) { return mul(l, l.r.op("Sign", {l.x()})); }},
    {"Add", passOn},
    {"Cast", castBack},
    {"CastLike", castBack},
    {"Ceil", isFlat},
    {"Cos",
     [](const Link &l) { return mul(l, negate(l, l.r.op("Sin", {l.x()}))); }},
    {"Div", differentiateDiv},
    {"Erf", differentiateErf},
    {"Exp", [](const Link &l) { return mul(l, l.y()); }},
    {"Expand", passOn},
    {"Expm1", [](const Link &l) { return mul(l, l.r.op("Exp", {l.x()})); }},
    {"Flatten", reshapeBack},
    {"Floor", isFlat},
    {"Gemm", differentiateGemm},
    {"Identity", [](const Link &l) { return l.g; }},
    {"Log", [](const Link &l) { return div(l, l.x()); }},
    {"Log1p", [](const Link &l) { return div(l, plus(l, 1, l.x())); }},
    {"LogSoftmax", differentiateLogSoftmax},
    {"MatMul", differentiateMatMul},
    {"Mul", differentiateMul},
    {"Neg", [](const Link &l) { return negate(l, l.g); }},
    {"Pow", differentiatePow},
    {"Reciprocal",
     [](const Link &l) { return mul(l, negate(l, square(l, l.y()))); }},
    {"ReduceMean", spreadMean},
    {"ReduceSum", spreadSum<onnx::ReduceSumOp>},
    {"Relu", differentiateRelu},
    {"Reshape", reshapeBack},
    {"Round", isFlat},
    {"Sigmoid",
     [](const Link &l) {
       return mul(l, l.r.op("Mul", {l.y(), plus(l, 1, negate(l, l.y()))}));
     }},
    {"Sign", isFlat},
    {"Sin", [](const Link &l) { return mul(l, l.r.op("Cos", {l.x()})); }},
    {"Softmax", differentiateSoftmax},
    {"Softplus",
     [](const Link &l) { return mul(l, l.r.op("Sigmoid", {l.x()})); }},
    {"Sqrt", [](const Link &l) { return div(l, times(l.r, l.y(), 2)); }},
    {"Squeeze", reshapeBack},
    {"Sub", differentiateSub},
    {"Sum", passOn},
    {"Tanh",
     [](const Link &l) {
       return mul(l, plus(l, 1, negate(l, square(l, l.y()))));
     }},
    {"Transpose", differentiateTranspose},
    {"Unsqueeze", reshapeBack},
    {"Where", differentiateWhere},
};

Rule findRule(Operation *op) {
  if (auto einsum = dyn_cast<onnx::EinsumOp>(op);
      einsum && einsum.getEquation() == transposition)
    return [](const Link &l) { return transposeMatrices(l.r, l.g); };
  auto found = rules.find(op->getName().stripDialect());
  return found == rules.end() ? nullptr : found->second;
}

std::string listRules() {
  return llvm::join(llvm::make_first_range(rules), ", ");
}

} // namespace lapidary::importer
