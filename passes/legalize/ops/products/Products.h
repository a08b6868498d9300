// The sums of MatMul and Conv, for the operators that build on them.
//
// Both sum in the compute type of the first operand, or in int32 if that is of
// bytes. The second may be of a narrower integer type, and is widened as it is
// read.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_PRODUCTS_PRODUCTS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_PRODUCTS_PRODUCTS_H

#include "passes/legalize/ops/images/Window.h"

namespace lapidary {

inline Type getSumType(Tensor first) {
  Type element = first.getElementType();
  return element.isInteger(8) ? IntegerType::get(element.getContext(), 32)
                              : element;
}

/// The product as `numpy.matmul` defines it.
Tensor multiplyMatrices(Node &n, Tensor a, Tensor b);

/// `y` plus the input `name`, if there is one, which must broadcast to it.
Tensor addBias(Node &n, Tensor y, std::optional<Tensor> bias, StringRef name);

/// The matrix that Gemm reads from its input `name`.
Tensor getGemmOperand(Node &n, Value input, int64_t transposed, StringRef name);

struct ConvAttributes {
  WindowAttributes window;
  std::optional<ArrayRef<int64_t>> kernelShape;
  int64_t groups;

  template <typename OpT> static ConvAttributes of(OpT op) {
    return {WindowAttributes::of(op), op.getKernelShape(), op.getGroup()};
  }
};

/// The result of Conv.
Tensor convolve(Node &n, Tensor x, Tensor w, std::optional<Tensor> bias,
                const ConvAttributes &given);

// Where both operands of a node are dequantized bytes, these give its result
// from exact sums of the bytes.

std::optional<Tensor> convolveDequantized(Node &n, Value x, Value w,
                                          const ConvAttributes &given);
std::optional<Tensor> multiplyDequantized(Node &n, Value a, Value b,
                                          bool transposesB = false);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_PRODUCTS_PRODUCTS_H
