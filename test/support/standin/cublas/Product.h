// The arithmetic of a product, as inexact as the real library may be.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_CUBLAS_PRODUCT_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_CUBLAS_PRODUCT_H

#include "test/support/standin/cublas/Problem.h"

namespace standin::cublas {

struct Product {
  Problem problem;
  /// Device addresses. `c` is read only if `beta` is not 0.
  uint64_t a, b, c, d, bias;
  double alpha, beta;
  /// Rounds A and B to TF32.
  bool roundsFactors;
  /// Sums in two halves, and rounds each to the type of D.
  bool reducesInOutputType;

  /// Throws a `ptx::Fault` if an operand has been freed.
  void compute() const;
};

} // namespace standin::cublas

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_CUBLAS_PRODUCT_H
