// Linear quantization: a stored number q stands for (q - zeroPoint) * scale.
//
// A scale or a zero point is a *parameter* of the tensor that it describes.
// Once it is arranged to broadcast to that tensor, no formula needs to know
// whether it is for the whole tensor, for an axis or for blocks.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_QUANTIZATION_QUANTIZATION_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_QUANTIZATION_QUANTIZATION_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// Makes the parameter `name` broadcast to the tensor that it describes.
using Arrangement = std::function<Tensor(Tensor parameter, StringRef name)>;

Arrangement perTensor(Node &n);
/// One value for each index along `axis` of `x`, or one for all.
Arrangement perAxis(Node &n, Tensor x, int64_t axis);
/// One value for each row, or each column, of the matrices in `x`, or one for
/// all.
Arrangement perRow(Node &n, Tensor x);
Arrangement perColumn(Node &n, Tensor x);

/// Reads an optional input. Gives nothing if it is absent or known to be 0.
std::optional<Tensor> getZeroPoint(Node &n, Value input,
                                   const Arrangement &arrange);

struct Quantization {
  static Quantization of(Node &n, Value scale, Value zeroPoint,
                         const Arrangement &arrange);
  static Quantization of(Node &n, Value scale, Value zeroPoint) {
    return of(n, scale, zeroPoint, perTensor(n));
  }

  Tensor scale;
  std::optional<Tensor> zeroPoint;
};

/// `x - zeroPoint`, exactly: in int32, or in float32 if `x` is a float. An
/// `element` type that is given must hold it.
Tensor centre(Node &n, Tensor x, std::optional<Tensor> zeroPoint,
              Type element = {});

/// The real numbers that `x` stands for, in float32.
Tensor dequantize(Node &n, Tensor x, const Quantization &from);

/// The `element`s that stand for the floats `x`. The quotient by the scale is
/// rounded to the type of `x` first.
Tensor quantize(Node &n, Tensor x, const Quantization &to, Type element,
                bool saturates = true);

/// The `element`s that stand for `sums * scale`.
Tensor requantize(Node &n, Tensor sums, Tensor scale, const Quantization &to,
                  Type element);

/// `x` as uint8, quantized so that its own range and 0 fit.
std::pair<Tensor, Quantization> quantizeDynamically(Node &n, Tensor x);

/// The product of two quantized operands of MatMul: `sums * scale`.
struct QuantizedProduct {
  QuantizedProduct(Node &n, Tensor a, const Quantization &ofA, Tensor b,
                   const Quantization &ofB);

  Tensor getReals(Node &n) const {
    return dequantize(n, sums, {scale, std::nullopt});
  }

  Tensor sums, scale;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_QUANTIZATION_QUANTIZATION_H
