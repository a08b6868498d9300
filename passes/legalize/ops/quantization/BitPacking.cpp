#include "passes/legalize/ops/quantization/BitPacking.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Storage.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/PackedElements.h"
#include "passes/legalize/core/Datum.h"
#include "passes/legalize/core/Registry.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/ml/Tables.h"

#include <numeric>

namespace lapidary {

/// Takes the units of `from` bits that `read` gives as one stream of bits, from
/// the low ones up, and returns the field `i` of those that have `to` bits.
/// `read` must give 0 for what is past the end.
static Scalar readField(Node &n, function_ref<Scalar(const Expr &)> read,
                        int64_t from, int64_t to, const Expr &i) {
  Type word =
      n.getIntegerType(std::max(from, to) < 32 ? 32 : 64, /*isSigned=*/false);
  int64_t common = std::gcd(from, to);
  Expr start = i * (to / common), first = floorDiv(start, from / common);
  Scalar skipped = n.scalar(mod(start, from / common) * common).to(word);
  Scalar bits = read(first).to(word) >> skipped;
  for (int64_t k = 1; k * from < from - common + to; ++k) {
    Scalar shift = k * from - skipped;
    bits = select(shift < to, bits | (read(first + k).to(word) << shift), bits);
  }
  return bits & llvm::maxUIntN(to);
}

bool isPacked(Type element) {
  return onnx::isPacked(onnx::getTypeCode(element));
}

Expr countPackedBytes(const Expr &count, Type element) {
  int64_t bits = element.getIntOrFloatBitWidth(), common = std::gcd(bits, 8);
  return ceilDiv(count * (bits / common), 8 / common);
}

Type getByteType(MLIRContext *context) {
  return IntegerType::get(context, 8, IntegerType::Unsigned);
}

Tensor unpackBits(Node &n, Tensor bytes, ArrayRef<Expr> shape, Type element) {
  Type byte = bytes.getElementType();
  auto read = [&](const Expr &k) {
    return bytes.padded(k, 0, Scalar::integer(n, byte, 0));
  };
  Tensor elements = n.map(product(shape), element, [&](const Index &i) {
    Scalar bits = readField(n, read, 8, element.getIntOrFloatBitWidth(), i[0]);
    return StorageCodec().decode(bits.to(byte), element);
  });
  return n.reshape(elements, shape);
}

Tensor packBits(Node &n, Tensor x) {
  Type element = x.getElementType(), byte = getByteType(n.getContext());
  Tensor elements = flatten(n, x.getValue(), element);
  auto read = [&](const Expr &k) {
    Scalar value = elements.padded(k, 0, Scalar::integer(n, element, 0));
    return StorageCodec().encode(value, element).to(byte);
  };
  return n.map(countPackedBytes(x.count(), element), byte, [&](const Index &i) {
    return readField(n, read, element.getIntOrFloatBitWidth(), 8, i[0])
        .to(byte);
  });
}

ElementsAttr packBits(ElementsAttr value) {
  AsmResourceBlob bytes =
      packElements(viewBytes(value).getData(),
                   value.getElementType().getIntOrFloatBitWidth());
  auto type = RankedTensorType::get(std::ssize(bytes.getData()),
                                    getByteType(value.getContext()));
  return onnx::getConstantValue(type, std::move(bytes));
}

namespace {

/// How Pack and Unpack store codes: as the digits of numbers, called groups,
/// whose bits lie end to end.
struct Grouping {
  template <typename OpT> Grouping(const Node &n, OpT op);

  int64_t size() const { return std::ssize(placeValues); }
  Expr countGroups(const Expr &codes) const { return ceilDiv(codes, size()); }
  Expr countWords(const Expr &codes, int64_t wordBits) const {
    return ceilDiv(countGroups(codes) * bits, wordBits);
  }

  int64_t radix;
  /// The bits of a group.
  int64_t bits;
  SmallVector<int64_t> placeValues;
};

} // namespace

template <typename OpT> Grouping::Grouping(const Node &n, OpT op) {
  std::optional<int64_t> width = op.getBits(), base = op.getRadix(),
                         digits = op.getGroupSize();
  if (width ? base || digits : !base || !digits)
    n.reject("it must have either 'bits', or both 'radix' and 'group_size'");
  if (width && (*width < 1 || *width > 8))
    n.reject("'bits' is {0}, but must be from 1 to 8", *width);
  radix = width ? int64_t{1} << *width : base.value_or(0);
  if (radix < 2 || radix > 256)
    n.reject("'radix' is {0}, but must be from 2 to 256", radix);
  int64_t wanted = digits.value_or(1), power = 1;
  do {
    placeValues.push_back(power);
    if (wanted < 1 || llvm::MulOverflow(power, radix, power))
      n.reject("'group_size' is {0}, but must be positive, and {1} to that "
               "power must be below 2^63",
               wanted, radix);
  } while (size() < wanted);
  bits = llvm::Log2_64_Ceil(power);
}

/// `x`, which holds units of `from` bits along `axis`, as `count` fields of
/// `to` bits.
static Tensor regroup(Node &n, Tensor x, int64_t axis, int64_t from, int64_t to,
                      const Expr &count, Type element) {
  Shape shape(x.shape());
  shape[axis] = count;
  return n.map(shape, element, [&](const Index &i) {
    auto read = [&](const Expr &k) {
      Index at = i;
      at[axis] = k;
      return x.padded(at, axis, Scalar::integer(n, x.getElementType(), 0));
    };
    return readField(n, read, from, to, i[axis]).to(element);
  });
}

static Tensor lowerPack(Node &n, onnx::PackOp op) {
  Grouping grouping(n, op);
  Tensor x = n.input(op.getX());
  int64_t axis = n.axis(op.getAxis(), x.rank());
  Tensor placeValues = makeTable(n, grouping.placeValues);
  Shape shape(x.shape());
  shape[axis] = grouping.countGroups(x.dim(axis));
  Tensor groups = n.map(shape, [&](const Index &i) {
    return n.sum({grouping.size()}, [&](const Index &k) {
      Index at = i;
      at[axis] = i[axis] * grouping.size() + k[0];
      Scalar zero = Scalar::integer(n, x.getElementType(), 0);
      return x.padded(at, axis, zero).to(n.getI64Type()) * placeValues(k);
    });
  });
  Type word = n.getDeclaredType();
  int64_t wordBits = word.getIntOrFloatBitWidth();
  return regroup(n, groups, axis, grouping.bits, wordBits,
                 grouping.countWords(x.dim(axis), wordBits), word);
}

static Tensor lowerUnpack(Node &n, onnx::UnpackOp op) {
  Grouping grouping(n, op);
  Tensor x = n.input(op.getX());
  int64_t axis = n.axis(op.getAxis(), x.rank());
  int64_t wordBits = x.getElementType().getIntOrFloatBitWidth();
  Expr count = n.dimension(
      n.sizes(n.single(n.input(op.getCount()), "count"), "count").front());
  n.requireEqual(x.dim(axis), grouping.countWords(count, wordBits),
                 "'X' has another number of words than 'count' calls for");
  Tensor groups = regroup(n, x, axis, wordBits, grouping.bits,
                          grouping.countGroups(count), n.getI64Type());
  if (grouping.size() == 1)
    return groups;
  Tensor placeValues = makeTable(n, grouping.placeValues);
  Shape shape(x.shape());
  shape[axis] = count;
  return n.map(shape, [&](Index i) {
    Scalar placeValue = placeValues(mod(i[axis], grouping.size()));
    i[axis] = floorDiv(i[axis], grouping.size());
    return groups(i) / placeValue % grouping.radix;
  });
}

void addBitPacking(Registry &ops) {
  ops.add<onnx::PackOp>(lowerPack);
  ops.add<onnx::UnpackOp>(lowerUnpack);
}

} // namespace lapidary
