#include "passes/legalize/ops/elementwise/Casts.h"

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/calls/Strings.h"

#include "mlir/IR/TypeUtilities.h"

#include <cmath>

namespace lapidary {

Scalar saturate(Scalar x, Type element) {
  if (auto real = dyn_cast<FloatType>(element)) {
    double largest =
        APFloat::getLargest(real.getFloatSemantics()).convertToDouble();
    return min(max(x.to(element), -largest), largest);
  }
  unsigned width = element.getIntOrFloatBitWidth();
  if (width >= 8)
    return x.to(element);
  int lowest = element.isUnsignedInteger() ? 0 : -(1 << (width - 1));
  return min(max(x, lowest), lowest + (1 << width) - 1).to(element);
}

/// The power of two that stands for the float32 `x` in float8e8m0, or NaN.
static Scalar roundToPowerOfTwo(Scalar x, StringRef mode, bool saturates) {
  Scalar size = abs(x), clamped = min(max(size, 0x1p-127), 0x1p127);
  Scalar bits = clamped.bitsAs(x.getBuilder().getI32Type());
  // The least power is subnormal, so its leading bit lies in the fraction.
  Scalar fraction =
      select(clamped < 0x1p-126, bits.like(0x3fffff), bits.like(0x7fffff));
  if (mode != "down")
    bits = bits + (mode == "up" ? fraction : (fraction + 1) >> 1);
  Scalar power = (bits & (fraction ^ -1)).bitsAs(x.getType());
  return select(saturates ? isNan(x) : clamped != size, x.like(NAN), power);
}

/// The input of a cast in its declared type, to which it may not have been
/// rounded yet.
static Tensor getRoundedInput(Node &n, Value input) {
  return n.convert(n.input(input), getStoredType(getElementTypeOrSelf(input)));
}

template <typename OpT> static Tensor lowerCast(Node &n, OpT op) {
  Tensor x = n.input(op.getInput());
  if (holdsStrings(op.getOutput()))
    return holdsStrings(op.getInput())
               ? x
               : formatNumbers(n, getRoundedInput(n, op.getInput()));
  Type element = n.getDeclaredType();
  if (holdsStrings(op.getInput()))
    x = parseNumbers(n, x, element);

  StringRef mode = requireOneOf(n, "round_mode", op.getRoundMode(),
                                {"up", "down", "nearest"});
  bool saturates = op.getSaturate() != 0;
  if (isa<Float8E8M0FNUType>(element))
    return n.map(x.shape(), element, [&](const Index &i) {
      return roundToPowerOfTwo(x(i).to(element), mode, saturates);
    });
  if (saturates && element.isFloat(8))
    return n.map(x.shape(), element,
                 [&](const Index &i) { return saturate(x(i), element); });
  return n.convert(x, element);
}

static Tensor lowerBitCast(Node &n, onnx::BitCastOp op) {
  auto countBits = [](Type element) {
    return element.isInteger(1) ? 8 : element.getIntOrFloatBitWidth();
  };
  Tensor x = getRoundedInput(n, op.getInput());
  Type from = x.getElementType(), to = n.getDeclaredType();
  if (countBits(from) != countBits(to))
    n.reject("'to' is a type of {0} bits, but the input's has {1}",
             countBits(to), countBits(from));
  return n.tensor(nn::ReshapeOp::create(n, nn::TensorType::get(x.shape(), to),
                                        x.getValue()));
}

void addCasts(Registry &ops) {
  ops.add<onnx::CastOp>(lowerCast<onnx::CastOp>).elementwise();
  ops.add<onnx::CastLikeOp>(lowerCast<onnx::CastLikeOp>);
  ops.add<onnx::BitCastOp>(lowerBitCast);
}

} // namespace lapidary
