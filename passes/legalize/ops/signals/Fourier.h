#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_SIGNALS_FOURIER_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_SIGNALS_FOURIER_H

#include "passes/legalize/core/Node.h"
#include "passes/legalize/ops/Complex.h"

namespace lapidary {

/// `exp(2 pi i k / period)` in double, for two int64s. The angle is reduced in
/// integers, so the result is accurate for any `k`, and exact on the axes.
Complex getRootOfUnity(Scalar k, Scalar period);

/// The discrete Fourier transform of each row of `x`, which is `[rows, length,
/// 1 or 2]`: real or complex. Gives the first `bins` results of each row, and
/// of each the first `parts` of its two parts. It takes O(length log length)
/// time.
Tensor transformRows(Node &n, Tensor x, const Expr &bins, int64_t parts,
                     bool inverse);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_SIGNALS_FOURIER_H
