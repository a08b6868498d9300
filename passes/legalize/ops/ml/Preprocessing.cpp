// Ops that prepare numeric features.

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Vectors.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/ml/Parameters.h"
#include "passes/legalize/ops/reductions/Reductions.h"

namespace lapidary {

using nn::Combiner;

/// `table`, the attribute `name`, which has one value, or one for each feature
/// of `x`, in a shape that broadcasts to that of `x`.
static Tensor perFeature(Node &n, Tensor x, Tensor table, StringRef name) {
  if (table.dim(0) == 1)
    return n.reshape(table, {});
  n.requireEqual(x.rank() == 0 ? 1 : x.dim(-1), table.dim(0),
                 "the input has another number of features than '" + name +
                     "'");
  return table;
}

static Tensor lowerScaler(Node &n, onnx::ScalerOp op) {
  Tensor x = n.input(op.getX());
  Type real = x.getElementType().isF32() ? n.getF32Type() : n.getF64Type();
  auto read = [&](std::optional<ArrayRef<float>> given, double otherwise,
                  StringRef name) {
    Reals values = readReals(n, given);
    if (values.empty())
      values.push_back(otherwise);
    return perFeature(n, x, makeTable(n, values, real), name);
  };
  Tensor offset = read(op.getOffset(), 0, "offset");
  Tensor scale = read(op.getScale(), 1, "scale");
  return n.map(x.shape(), [&](const Index &i) {
    return (x(i).to(real) - n.broadcastLoad(offset, i)) *
           n.broadcastLoad(scale, i);
  });
}

static Tensor lowerNormalizer(Node &n, onnx::NormalizerOp op) {
  StringRef norm = requireOneOf(n, "norm", op.getNorm(), {"MAX", "L1", "L2"});
  Tensor x = readSamples(n, op.getX());
  Reduction over(n, x.shape(), 1);
  Tensor sizes = over.reduce(norm == "MAX" ? Combiner::Max : Combiner::Add,
                             [&](const Index &i) {
                               if (norm == "L2")
                                 return x(i) * x(i);
                               return norm == "L1" ? abs(x(i)) : x(i);
                             });
  Tensor y = n.map(x.shape(), [&](const Index &i) {
    Scalar size = sizes(over.project(i));
    return select(size == 0, x(i), x(i) / (norm == "L2" ? sqrt(size) : size));
  });
  return n.reshape(y, n.input(op.getX()).shape());
}

static Tensor lowerImputer(Node &n, onnx::ImputerOp op) {
  Tensor x = n.input(op.getX());
  Type element = x.getElementType();
  bool isFloat = isa<FloatType>(element);
  Tensor values = perFeature(
      n, x,
      isFloat ? makeTable(n, readReals(n, op.getImputedValueFloats()), element)
              : makeTable(n, orEmpty(op.getImputedValueInt64s()), element),
      isFloat ? "imputed_value_floats" : "imputed_value_int64s");
  APFloat replaced = op.getReplacedValueFloat();
  auto isMissing = [&](Scalar value) {
    if (!isFloat)
      return value.to(n.getI64Type()) == op.getReplacedValueInt64();
    return replaced.isNaN() ? isNan(value)
                            : value == replaced.convertToDouble();
  };
  return n.map(x.shape(), [&](const Index &i) {
    return select(isMissing(x(i)), n.broadcastLoad(values, i), x(i));
  });
}

static Tensor lowerArrayFeatureExtractor(Node &n,
                                         onnx::ArrayFeatureExtractorOp op) {
  Tensor x = n.input(op.getX()), indices = n.input(op.getY());
  n.requireRank(x, 1, INT64_MAX, "X");
  if (x.rank() == 1)
    x = n.reshape(x, {1, x.dim(0)});
  requireElements(n, x.dim(-1), indices);
  indices = n.reshape(indices, {indices.count()});
  Shape shape(x.shape());
  shape.back() = indices.count();
  return n.view(x, shape, [&](Index i) {
    i.back() = n.checkedIndex(indices({i.back()}), x.dim(-1));
    return i;
  });
}

static Tensor lowerFeatureVectorizer(Node &n, onnx::FeatureVectorizerOp op) {
  SmallVector<Tensor> parts = n.inputs();
  std::optional<Shape> widths;
  if (op.getInputdimensions())
    widths = requireList(n, "inputdimensions", op.getInputdimensions(),
                         parts.size(), 0);
  Expr rows = parts[0].rank() > 1 ? parts[0].dim(0) : 1;
  for (auto [number, part] : llvm::enumerate(parts)) {
    bool isBatch = part.rank() > 1;
    n.requireEqual(isBatch ? part.dim(0) : 1, rows,
                   "the inputs differ in their number of rows");
    Tensor x = n.reshape(
        part, {rows, product(part.shape().drop_front(isBatch ? 1 : 0))});
    // An input is cut or padded to the width that it is declared with.
    part = n.map({rows, widths ? (*widths)[number] : x.dim(1)},
                 [&](const Index &i) {
                   Scalar zero = Scalar::integer(n, x.getElementType(), 0);
                   return x.padded(i, 1, zero).to(n.getF32Type());
                 });
  }
  return n.concat(parts, 1);
}

void addPreprocessing(Registry &ops) {
  using namespace onnx;
  ops.add<ArrayFeatureExtractorOp>(lowerArrayFeatureExtractor);
  ops.elementwise<BinarizerOp>([](BinarizerOp op, Scalar x) {
    return (toReal(x) > op.getThreshold().convertToDouble()).to(x.getType());
  });
  ops.add<FeatureVectorizerOp>(lowerFeatureVectorizer);
  ops.add<ImputerOp>(lowerImputer);
  ops.add<NormalizerOp>(lowerNormalizer);
  ops.add<ScalerOp>(lowerScaler);
}

} // namespace lapidary
