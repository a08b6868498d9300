// What the descriptors of a product say, once they are found to agree.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_CUBLAS_PROBLEM_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_CUBLAS_PROBLEM_H

#include "test/support/standin/cublas/Descriptors.h"

namespace standin::cublas {

/// A batch of matrices, after any transposition. Strides count elements.
struct Matrix {
  int64_t batches, rows, columns;
  int64_t batchStride, rowStride, columnStride;

  int64_t getOffset(int64_t batch, int64_t row, int64_t column) const {
    return batch * batchStride + row * rowStride + column * columnStride;
  }
  /// From its first element to just past its last.
  int64_t getSpan() const {
    return getOffset(batches - 1, rows - 1, columns - 1) + 1;
  }
  bool operator==(const Matrix &) const = default;
};

/// `D = alpha * A * B + beta * C + bias`, without addresses or factors.
struct Problem {
  /// Of all operands.
  cudaDataType type;
  bool allowsTf32;
  Matrix a, b, c, d;
  bool hasBias;
  /// Has the shape of D, with all columns the same.
  Matrix bias;

  size_t getElementSize() const;
  bool operator==(const Problem &) const = default;
};

/// Refuses descriptors that break a rule, or that the stand-in cannot compute.
Problem readProblem(cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a,
                    cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
                    cublasLtMatrixLayout_t d);

} // namespace standin::cublas

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_CUBLAS_PROBLEM_H
