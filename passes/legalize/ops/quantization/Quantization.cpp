#include "passes/legalize/ops/quantization/Quantization.h"

#include "dialects/nn/Storage.h"
#include "dialects/onnx/ElementTypes.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/elementwise/Casts.h"

#include "mlir/IR/TypeUtilities.h"

namespace lapidary {

Arrangement perTensor(Node &n) {
  return [&n](Tensor parameter, StringRef name) {
    return n.single(parameter, name);
  };
}

Arrangement perAxis(Node &n, Tensor x, int64_t axis) {
  return [&n, x, axis](Tensor parameter, StringRef name) {
    // A vector lacks the default axis, and then has one value for all.
    if (parameter.count() == 1 || (x.rank() <= 1 && axis == 1))
      return n.single(parameter, name);
    n.requireRank(parameter, 1, 1, name);
    Shape shape(x.rank() - n.axis(axis, x.rank()), 1);
    shape.front() = parameter.dim(0);
    Tensor column = n.reshape(parameter, shape);
    n.requireBroadcast(column, x.shape(), name);
    return column;
  };
}

/// One value for each line of `x` along the axis `depth`, which is -1 or -2.
static Arrangement perLine(Node &n, Tensor x, int64_t depth) {
  return [&n, x, depth](Tensor parameter, StringRef name) {
    if (parameter.count() == 1 || x.rank() < 2)
      return n.single(parameter, name);
    if (parameter.rank() == 1)
      return perAxis(n, x, -3 - depth)(parameter, name);
    Shape lines(x.shape());
    lines[x.rank() + depth] = 1;
    n.requireBroadcast(parameter, lines, name);
    return parameter;
  };
}

Arrangement perRow(Node &n, Tensor x) { return perLine(n, x, -1); }
Arrangement perColumn(Node &n, Tensor x) { return perLine(n, x, -2); }

/// One value for each `size` neighbours along `axis` of `x`, or one for all.
static Arrangement perBlock(Node &n, Tensor x, int64_t axis, int64_t size) {
  return [&n, x, axis, size](Tensor parameter, StringRef name) {
    if (parameter.count() == 1)
      return n.single(parameter, name);
    int64_t along = n.axis(axis, x.rank());
    Shape blocks(x.shape());
    blocks[along] = ceilDiv(blocks[along], size);
    return n.view(requireShape(n, parameter, blocks, name), x.shape(),
                  [&](Index i) {
                    i[along] = floorDiv(i[along], size, n.getExtents());
                    return i;
                  });
  };
}

static bool isKnownZero(Node &n, Tensor x) {
  // Only a product gains from the answer, and it has one value for a column.
  constexpr int64_t mostExamined = 1 << 16;
  std::optional<int64_t> count = x.count().getConstant();
  return count && *count <= mostExamined &&
         isa<IntegerType>(x.getElementType()) &&
         llvm::all_of(llvm::seq(*count),
                      [&](int64_t i) { return n.number(x, i) == 0; });
}

std::optional<Tensor> getZeroPoint(Node &n, Value input,
                                   const Arrangement &arrange) {
  std::optional<Tensor> given = n.optionalInput(input);
  if (!given)
    return std::nullopt;
  Tensor arranged = arrange(*given, "zero_point");
  return isKnownZero(n, *given) ? std::nullopt : std::optional(arranged);
}

Quantization Quantization::of(Node &n, Value scale, Value zeroPoint,
                              const Arrangement &arrange) {
  return {arrange(n.input(scale), "scale"),
          getZeroPoint(n, zeroPoint, arrange)};
}

static Scalar readCentred(Node &n, Tensor x, std::optional<Tensor> zeroPoint,
                          const Index &i) {
  Scalar q = x(i);
  Type exact = q.isFloat() ? q.getType() : n.getI32Type();
  q = q.to(exact);
  return zeroPoint ? q - n.broadcastLoad(*zeroPoint, i).to(exact) : q;
}

Tensor centre(Node &n, Tensor x, std::optional<Tensor> zeroPoint,
              Type element) {
  return n.map(x.shape(), [&](const Index &i) {
    Scalar difference = readCentred(n, x, zeroPoint, i);
    return element ? difference.to(element) : difference;
  });
}

Tensor dequantize(Node &n, Tensor x, const Quantization &from) {
  return n.map(x.shape(), [&](const Index &i) {
    return readCentred(n, x, from.zeroPoint, i).to(n.getF32Type()) *
           n.broadcastLoad(from.scale, i);
  });
}

/// `steps`, a float32, rounded and moved by `zeroPoint`, as the byte `element`.
/// This is the end of most layers of a quantized model, so it is kept short.
static Scalar roundToByte(Scalar steps, Scalar zeroPoint, Type element) {
  // Adding this rounds to even, and leaves the integer in the last bits.
  constexpr float rounder = 0x1.8p23;
  bool isUnsigned = element.isUnsignedInteger();
  Scalar offset = zeroPoint.to(steps.getType());
  if (!isUnsigned)
    steps = select(isNan(steps), -offset, steps);
  Scalar sum = steps + rounder,
         low = (rounder + (isUnsigned ? 0 : INT8_MIN)) - offset,
         high = low + UINT8_MAX;
  sum = select(sum > low, sum, low);
  sum = select(sum < high, sum, high);
  Scalar byte = (sum.bitsAs(zeroPoint.getType()) +
                 (zeroPoint - std::bit_cast<int32_t>(rounder)))
                    .to(element);
  // A DequantizeLinear that is fused with it then need not widen it again.
  byte.getValue().getDefiningOp<arith::TruncIOp>().setOverflowFlags(
      isUnsigned ? arith::IntegerOverflowFlags::nuw
                 : arith::IntegerOverflowFlags::nsw);
  return byte;
}

/// Rounds `steps`, which are multiples of a scale, and adds the zero point.
static Tensor storeSteps(Node &n, ArrayRef<Expr> shape,
                         TensorBuilder::Formula steps,
                         std::optional<Tensor> zeroPoint, Type element,
                         bool saturates) {
  bool isInteger = isa<IntegerType>(element);
  return n.map(shape, element, [&](const Index &i) {
    Scalar q = steps(i);
    if (element.isInteger(8) && q.getType().isF32())
      return roundToByte(q,
                         zeroPoint
                             ? n.broadcastLoad(*zeroPoint, i).to(n.getI32Type())
                             : Scalar::integer(n, n.getI32Type(), 0),
                         element);
    if (isInteger)
      q = q.apply<math::RoundEvenOp>();
    if (zeroPoint)
      q = q + n.broadcastLoad(*zeroPoint, i).to(q.getType());
    return saturates || isInteger ? saturate(q, element) : q.to(element);
  });
}

Tensor quantize(Node &n, Tensor x, const Quantization &to, Type element,
                bool saturates) {
  Type precision = x.getElementType();
  Tensor scale = n.convert(to.scale, precision);
  auto steps = [&](const Index &i) {
    return (x(i) / n.broadcastLoad(scale, i)).roundedTo(precision);
  };
  return storeSteps(n, x.shape(), steps, to.zeroPoint, element, saturates);
}

Tensor requantize(Node &n, Tensor sums, Tensor scale, const Quantization &to,
                  Type element) {
  Tensor ratio = n.elementwise({scale, to.scale},
                               [](ArrayRef<Scalar> x) { return x[0] / x[1]; });
  auto steps = [&](const Index &i) {
    return sums(i).to(n.getF32Type()) * n.broadcastLoad(ratio, i);
  };
  return storeSteps(n, sums.shape(), steps, to.zeroPoint, element,
                    /*saturates=*/true);
}

std::pair<Tensor, Quantization> quantizeDynamically(Node &n, Tensor x) {
  auto getBound = [&](nn::Combiner side) {
    return n.map({}, [&](const Index &) {
      Scalar extreme = n.reduce(side, x.shape(), x);
      return combine(side, extreme, extreme.like(0));
    });
  };
  Tensor low = getBound(nn::Combiner::Min), high = getBound(nn::Combiner::Max);
  Tensor scale = n.map({}, [&](const Index &) {
    Scalar range = high({}) - low({});
    return select(range == 0, range.like(1), range / UINT8_MAX);
  });
  Type byte = n.getIntegerType(8, /*isSigned=*/false);
  auto stepsToZero = [&](const Index &) { return -low({}) / scale({}); };
  Quantization fitting{scale, storeSteps(n, {}, stepsToZero, std::nullopt, byte,
                                         /*saturates=*/true)};
  return {quantize(n, x, fitting, byte), fitting};
}

template <typename OpT>
static Arrangement getArrangement(Node &n, OpT op, Tensor x) {
  int64_t blockSize = requireAtLeast(n, "block_size", op.getBlockSize(), 0);
  return blockSize == 0 ? perAxis(n, x, op.getAxis())
                        : perBlock(n, x, op.getAxis(), blockSize);
}

/// The float type in which `op` divides by its scale.
static Type getPrecision(Node &n, onnx::QuantizeLinearOp op) {
  Type type = op.getPrecision() == 0
                  ? getElementTypeOrSelf(op.getYScale())
                  : onnx::getElementType(n.getContext(), op.getPrecision());
  // Neither of these two can hold a quotient that is still to be rounded.
  if (isa_and_present<Float8E8M0FNUType>(type))
    return n.getF32Type();
  if (type && type.isSignlessInteger(32))
    return n.getF64Type();
  if (!isa_and_present<FloatType>(type) || getStorageSize(type) < 2)
    n.reject("'precision' is {0}, but must be a float type of 16 bits or more",
             op.getPrecision());
  return type;
}

static Tensor lowerQuantizeLinear(Node &n, onnx::QuantizeLinearOp op) {
  Tensor x = n.convert(n.input(op.getX()), getPrecision(n, op));
  auto to = Quantization::of(n, op.getYScale(), op.getYZeroPoint(),
                             getArrangement(n, op, x));
  return quantize(n, x, to, n.getDeclaredType(), op.getSaturate() != 0);
}

static Tensor lowerDequantizeLinear(Node &n, onnx::DequantizeLinearOp op) {
  Tensor x = n.input(op.getX());
  return dequantize(n, x,
                    Quantization::of(n, op.getXScale(), op.getXZeroPoint(),
                                     getArrangement(n, op, x)));
}

static Results lowerDynamicQuantizeLinear(Node &n,
                                          onnx::DynamicQuantizeLinearOp op) {
  auto [y, fitting] = quantizeDynamically(n, n.input(op.getX()));
  return {y, fitting.scale, *fitting.zeroPoint};
}

void addQuantization(Registry &ops) {
  ops.add<onnx::QuantizeLinearOp>(lowerQuantizeLinear);
  ops.add<onnx::DequantizeLinearOp>(lowerDequantizeLinear);
  ops.add<onnx::DynamicQuantizeLinearOp>(lowerDynamicQuantizeLinear);
}

} // namespace lapidary
