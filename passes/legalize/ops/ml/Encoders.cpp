// Ops that turn categories and maps into numbers, and back.

#include "dialects/onnx/OnnxDialect.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Vectors.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/calls/Strings.h"
#include "passes/legalize/ops/ml/Lookup.h"
#include "passes/legalize/ops/ml/Ngrams.h"
#include "passes/legalize/ops/movement/Scatters.h"
#include "passes/legalize/ops/sorting/Ordering.h"

#include "mlir/IR/TypeUtilities.h"

#include <cmath>

namespace lapidary {

/// What `getSortKey` gives for a double.
static int64_t getKnownSortKey(double x) {
  auto magnitude = std::bit_cast<int64_t>(std::abs(x));
  if (std::isnan(x))
    return INT64_MAX;
  return x < 0 ? -magnitude : magnitude;
}

/// The position of each element of the input among the keys, and their number.
static std::pair<Tensor, size_t> findKeys(Node &n, onnx::LabelEncoderOp op) {
  Tensor x = n.input(op.getX());
  ElementsAttr tensor = op.getKeysTensorAttr();
  Type element = getElementTypeOrSelf(op.getX());
  if (tensor && tensor.getElementType() != element)
    n.reject("'keys_tensor' has another element type than the input");
  Integers keys;
  if (isa<FloatType>(element)) {
    keys = llvm::map_to_vector<0>(readReals(n, op.getKeysFloats(), tensor),
                                  getKnownSortKey);
    x = n.map(x.shape(), [&](const Index &i) {
      return getSortKey(x(i).to(n.getF64Type()));
    });
  } else if (tensor) {
    keys = readIntegers(n, tensor);
  } else {
    requireStringsFor(n, element, "keys_strings", op.getKeysStrings());
    keys = readIntegers(n, op.getKeysInt64s(), op.getKeysStrings());
  }
  return {lookUp(n, x, keys), keys.size()};
}

/// The value for each key, and then the default.
static Tensor makeValueTable(Node &n, onnx::LabelEncoderOp op) {
  ElementsAttr tensor = op.getValuesTensorAttr();
  ElementsAttr fallback = op.getDefaultTensorAttr();
  Type element = getElementTypeOrSelf(op.getY());
  if (fallback &&
      (fallback.size() != 1 || fallback.getElementType() != element))
    n.reject("'default_tensor' must be one element of the values' type");
  if (isa<FloatType>(element)) {
    Reals values = readReals(n, op.getValuesFloats(), tensor);
    values.push_back(fallback ? readReals(n, {}, fallback).front()
                              : op.getDefaultFloat().convertToDouble());
    return makeTable(n, values, element);
  }
  Integers values =
      tensor ? readIntegers(n, tensor)
             : readIntegers(n, op.getValuesInt64s(), op.getValuesStrings());
  if (fallback)
    values.append(readIntegers(n, fallback));
  else
    values.push_back(holdsStrings(op.getY()) ? n.intern(op.getDefaultString())
                                             : op.getDefaultInt64());
  return makeTable(n, values);
}

static Tensor lowerLabelEncoder(Node &n, onnx::LabelEncoderOp op) {
  auto [positions, count] = findKeys(n, op);
  Tensor values = makeValueTable(n, op);
  if (values.dim(0) - 1 != count)
    n.reject("there are {0} keys of the input's type, but {1} values", count,
             values.dim(0).getOffset() - 1);
  return readAt(n, values, positions);
}

static Tensor lowerCategoryMapper(Node &n, onnx::CategoryMapperOp op) {
  Integers keys = readIntegers(n, {}, op.getCatsStrings());
  Integers values(orEmpty(op.getCatsInt64s()));
  requireLength(n, "cats_int64s", values.size(), keys.size());
  bool fromStrings = holdsStrings(op.getX());
  if (!fromStrings)
    std::swap(keys, values);
  values.push_back(fromStrings ? op.getDefaultInt64()
                               : n.intern(op.getDefaultString()));
  return readAt(n, makeTable(n, values), lookUp(n, n.input(op.getX()), keys));
}

static Tensor lowerOneHotEncoder(Node &n, onnx::OneHotEncoderOp op) {
  requireStringsFor(n, getElementTypeOrSelf(op.getX()), "cats_strings",
                    op.getCatsStrings());
  Integers keys = readIntegers(n, op.getCatsInt64s(), op.getCatsStrings());
  int64_t count = std::ssize(keys);
  Tensor x = n.input(op.getX());
  Tensor found = lookUp(n, x, keys);
  // A cast would make category 0 of NaN.
  Tensor positions = n.map(x.shape(), [&](const Index &i) {
    return select(isNan(x(i)), n.scalar(count), found(i));
  });
  if (op.getZeros() == 0) {
    Expr unknown = n.size([&] {
      return n.sum(x.shape(), [&](const Index &i) {
        return (positions(i) == count).to(n.getI64Type());
      });
    });
    n.require(-unknown, "more elements are in no category than 'zeros' allows",
              unknown, 0);
  }
  Shape shape(x.shape());
  shape.push_back(count);
  return n.map(shape, [&](ArrayRef<Expr> i) {
    return (positions(i.drop_back()) == n.scalar(i.back())).to(n.getF32Type());
  });
}

static Tensor lowerDictVectorizer(Node &n, onnx::DictVectorizerOp op) {
  requireStringsFor(n, cast<onnx::MapType>(op.getX().getType()).getKeyType(),
                    "string_vocabulary", op.getStringVocabulary());
  Integers vocabulary =
      readIntegers(n, op.getInt64Vocabulary(), op.getStringVocabulary());
  int64_t count = std::ssize(vocabulary);
  auto [keys, values] = n.mapInput(op.getX());
  // Unknown keys go to a further column.
  Tensor y = scatterFlat(n, lookUp(n, keys, vocabulary), values)
                 .intoZeros(n, count + 1);
  return n.view(y, {1, count},
                [](const Index &i) { return Index{0, i[1], 0}; });
}

static Tensor lowerCastMap(Node &n, onnx::CastMapOp op) {
  auto [keys, values] = n.mapInput(op.getX());
  bool fromStrings = isa<onnx::StringType>(
      cast<onnx::MapType>(op.getX().getType()).getValueType());
  bool toStrings = holdsStrings(op.getY());
  if (fromStrings && !toStrings)
    values = parseNumbers(n, values, n.getDeclaredType());
  if (toStrings && !fromStrings)
    values = formatNumbers(n, values);
  if (requireOneOf(n, "map_form", op.getMapForm(), {"DENSE", "SPARSE"}) ==
      "DENSE")
    return n.reshape(take(n, values, sortIndices(n, keys)), {1, keys.dim(0)});

  int64_t count = requireAtLeast(n, "max_map", op.getMaxMap(), 1);
  Tensor positions = n.map(keys.shape(), [&](const Index &i) {
    return n.scalar(n.checkedIndex(keys(i), count));
  });
  return n.reshape(scatterFlat(n, positions, values).intoZeros(n, count),
                   {1, count});
}

static Results lowerZipMap(Node &n, onnx::ZipMapOp op) {
  Tensor x = readSamples(n, op.getX());
  Tensor keys = makeTable(n, readIntegers(n, op.getClasslabelsInt64s(),
                                          op.getClasslabelsStrings()));
  return {keys, requireShape(n, x, {x.dim(0), keys.dim(0)}, "X")};
}

void addEncoders(Registry &ops) {
  constexpr StringRef oneRow = "The result has the shape `[1, n]`.";
  ops.add<onnx::CastMapOp>(lowerCastMap).condition(oneRow);
  ops.add<onnx::CategoryMapperOp>(lowerCategoryMapper);
  ops.add<onnx::DictVectorizerOp>(lowerDictVectorizer).condition(oneRow);
  ops.add<onnx::LabelEncoderOp>(lowerLabelEncoder);
  ops.add<onnx::OneHotEncoderOp>(lowerOneHotEncoder);
  ops.add<onnx::TfIdfVectorizerOp>(lowerTfIdfVectorizer);
  ops.add<onnx::ZipMapOp>(lowerZipMap);
}

} // namespace lapidary
