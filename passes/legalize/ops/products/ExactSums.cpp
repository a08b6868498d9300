// These are the formulas of the spec. `nn-narrow-products` turns those of bytes
// into what the machine multiplies.

#include "passes/legalize/ops/products/ExactSums.h"

#include "passes/legalize/ops/quantization/Quantization.h"

namespace lapidary {

/// The two operands of a product, less their zero points. The second is kept
/// narrow.
static std::pair<Tensor, Tensor> centreOperands(Node &n, const Codes &a,
                                                const Codes &b) {
  Type left = a.values.getElementType(), right = b.values.getElementType();
  if (isa<FloatType>(right))
    return {centre(n, a.values, a.zeroPoint, n.getF32Type()),
            b.zeroPoint ? centre(n, b.values, b.zeroPoint) : b.values};
  bool staysBytes = left.isInteger(8) && right.isInteger(8) && !a.zeroPoint;
  return {staysBytes ? a.values : centre(n, a.values, a.zeroPoint),
          b.zeroPoint ? centre(n, b.values, b.zeroPoint, n.getI16Type())
                      : b.values};
}

Tensor sumProducts(Node &n, const Codes &a, const Codes &b) {
  auto [lhs, rhs] = centreOperands(n, a, b);
  return multiplyMatrices(n, lhs, rhs);
}

Tensor sumWindows(Node &n, const Codes &image, const Codes &filter,
                  std::optional<Tensor> bias, const ConvAttributes &given) {
  auto [pixels, weights] = centreOperands(n, image, filter);
  return convolve(n, pixels, weights, bias, given);
}

} // namespace lapidary
