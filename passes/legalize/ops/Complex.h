#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_COMPLEX_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_COMPLEX_H

#include "passes/legalize/core/Node.h"

#include "mlir/IR/TypeUtilities.h"

namespace lapidary {

struct Complex {
  Scalar real, imaginary;

  /// The number that `word`, an element of a tensor of complex numbers, holds.
  static Complex unpack(Scalar word) {
    Builder &types = word.getBuilder();
    unsigned width = word.getWidth() / 2;
    auto part = [&](Scalar bits) {
      return bits.to(types.getIntegerType(width))
          .bitsAs(width == 32 ? types.getF32Type() : types.getF64Type());
    };
    return {part(word), part(word >> width)};
  }

  Scalar pack() const {
    Builder &types = real.getBuilder();
    unsigned width = real.getWidth();
    auto bits = [&](Scalar part) {
      return part.bitsAs(types.getIntegerType(width))
          .castWith<arith::ExtUIOp>(types.getIntegerType(2 * width));
    };
    return bits(real) | (bits(imaginary) << width);
  }

  Complex to(Type type) const { return {real.to(type), imaginary.to(type)}; }
  Complex conjugate() const { return {real, -imaginary}; }
  Complex operator+(const Complex &other) const {
    return {real + other.real, imaginary + other.imaginary};
  }
  Complex operator-(const Complex &other) const {
    return {real - other.real, imaginary - other.imaginary};
  }
  Complex operator*(const Complex &other) const {
    return {real * other.real - imaginary * other.imaginary,
            real * other.imaginary + imaginary * other.real};
  }
};

/// Whether the model declares `value` as a tensor of complex numbers.
inline bool isComplex(Value value) {
  return isa<ComplexType>(getElementTypeOrSelf(value));
}

/// Applies `function`, which must be linear, to the node's input `value`. If
/// that is complex, it is applied to the real and then to the imaginary parts.
inline Tensor
applyToParts(Node &n, Value value,
             function_ref<Tensor(Tensor x, bool isImaginary)> function) {
  Tensor x = n.input(value);
  if (!isComplex(value))
    return function(x, false);
  auto take = [&](Scalar Complex::*part) {
    return n.map(x.shape(),
                 [&](const Index &i) { return Complex::unpack(x(i)).*part; });
  };
  Tensor real = function(take(&Complex::real), false);
  Tensor imaginary = function(take(&Complex::imaginary), true);
  // Equal sizes that the run computes may have got different symbols.
  imaginary = n.reshape(imaginary, real.shape());
  return n.map(real.shape(), [&](const Index &i) {
    return Complex{real(i), imaginary(i)}.pack();
  });
}

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_COMPLEX_H
