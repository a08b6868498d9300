// Sums of products of quantized operands, less their zero points. They are
// exact in int32, or in float32 if an operand is a float.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_PRODUCTS_EXACTSUMS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_PRODUCTS_EXACTSUMS_H

#include "passes/legalize/ops/products/Products.h"

namespace lapidary {

struct Codes {
  Tensor values;
  /// It broadcasts to the values, and is the same along what is summed.
  std::optional<Tensor> zeroPoint;
};

/// The sums of MatMul.
Tensor sumProducts(Node &n, const Codes &a, const Codes &b);

/// The sums of Conv, with its padding at the zero point of `image`.
Tensor sumWindows(Node &n, const Codes &image, const Codes &filter,
                  std::optional<Tensor> bias, const ConvAttributes &given);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_PRODUCTS_EXACTSUMS_H
