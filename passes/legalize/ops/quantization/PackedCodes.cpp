// Pack and Unpack, which store codes of any width end to end.

#include "passes/legalize/core/BitPacking.h"
#include "passes/legalize/core/Vectors.h"
#include "passes/legalize/ops/Lowerings.h"

namespace lapidary {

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

void addPackedCodes(Registry &ops) {
  ops.add<onnx::PackOp>(lowerPack);
  ops.add<onnx::UnpackOp>(lowerUnpack);
}

} // namespace lapidary
