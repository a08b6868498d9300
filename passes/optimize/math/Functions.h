// The functions as arithmetic with no branch, in float32 and float64. Their
// polynomials are minimax fits on the stated ranges, and keep their bounds with
// or without FMA.

#ifndef LAPIDARY_PASSES_OPTIMIZE_MATH_FUNCTIONS_H
#define LAPIDARY_PASSES_OPTIMIZE_MATH_FUNCTIONS_H

#include "dialects/nn/Scalar.h"

namespace lapidary {

// Exponentials.cpp

/// Whether `x` is `-abs(y)`, as the exponents of Sigmoid and Softmax are.
bool isNeverPositive(Value x);
/// `fraction * 2^n`, which may overflow or be subnormal. The last bits of
/// `exponent` are `n` plus twice the bias.
Scalar scaleInTwoSteps(Scalar fraction, Scalar exponent);

Scalar expandExp(Scalar x);
Scalar expandExpm1(Scalar x);
Scalar expandSigmoid(Scalar x);
Scalar expandErf(Scalar x);
Scalar expandSinh(Scalar x);
Scalar expandCosh(Scalar x);
Scalar expandTanh(Scalar x);

// Logarithms.cpp

/// `mantissa * 2^n`, where `sqrt(1/2) <= mantissa < sqrt(2)`. Both are floats.
struct LogParts {
  Scalar mantissa, n;
};
/// `x` must be positive and normal.
LogParts splitNormal(Scalar x);
/// `x` must be positive and finite.
LogParts splitPositive(Scalar x);

Scalar expandLog(Scalar x);
Scalar expandLog1p(Scalar x);
Scalar expandAsinh(Scalar x);
Scalar expandAcosh(Scalar x);
Scalar expandAtanh(Scalar x);

// Power.cpp

Scalar expandPow(Scalar x, Scalar y);

// Trigonometry.cpp

/// For `op`, a `math.sin`, `math.cos` or `math.tan` of `x`. A copy of `op` is
/// selected for a huge `x`.
Scalar expandCircular(Operation *op, Scalar x);
Scalar expandAsin(Scalar x);
Scalar expandAcos(Scalar x);
Scalar expandAtan(Scalar x);

// Rough.cpp: shorter formulas in float32, with errors of about 1e-4.

Scalar expandRoughErf(Scalar argument);
Scalar expandRoughTanh(Scalar x);
/// Its error is absolute, so small values lose all their digits.
Scalar expandRoughSigmoid(Scalar x);

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_MATH_FUNCTIONS_H
