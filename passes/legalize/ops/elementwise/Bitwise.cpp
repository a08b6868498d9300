#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"

namespace lapidary {

static Tensor lowerBitShift(Node &n, onnx::BitShiftOp op) {
  bool goesLeft = requireOneOf(n, "direction", op.getDirection(),
                               {"LEFT", "RIGHT"}) == "LEFT";
  return n.elementwise(n.inputs(), [&](ArrayRef<Scalar> operands) {
    Scalar x = operands[0], count = operands[1];
    // The instructions leave any other count undefined. All that it leaves of
    // `x` is the copies of the sign that a right shift brings in.
    Scalar fill = goesLeft ? x.like(0) : select(x < 0, x.like(-1), x.like(0));
    return select((count >= 0) & (count < x.getWidth()),
                  goesLeft ? x << count : x >> count, fill);
  });
}

void addBitwise(Registry &ops) {
  using namespace onnx;
  ops.elementwise<BitwiseAndOp>([](Scalar x, Scalar y) { return x & y; });
  ops.elementwise<BitwiseOrOp>([](Scalar x, Scalar y) { return x | y; });
  ops.elementwise<BitwiseXorOp>([](Scalar x, Scalar y) { return x ^ y; });
  ops.elementwise<BitwiseNotOp>([](Scalar x) { return x ^ -1; });
  ops.add<BitShiftOp>(lowerBitShift);
}

} // namespace lapidary
