// A matrix product in cuBLASLt's terms.
//
// Its matrices are column-major, and it refuses a bias with a row-major result.
// But a row-major matrix is its own transpose in column-major order, so the
// problem is result' = rhs' * lhs': A is `rhs`, and B is `lhs`.

#ifndef LAPIDARY_RUNTIME_CUDA_PROBLEM_H
#define LAPIDARY_RUNTIME_CUDA_PROBLEM_H

#include "runtime/cuda/program.h"

#include <stdbool.h>

/// A matrix as it is stored.
typedef struct {
  int64_t rows, columns, leading, batchStride;
  int64_t isTransposed;
  /// In bytes.
  int64_t alignment;
} Operand;

/// All that decides the algorithm. It has no padding, so its bytes compare.
typedef struct {
  int64_t type, computeType, scaleType;
  int64_t batches;
  /// The depth is taken in so many equal parts, each of which adds to the
  /// result of those before. `a` and `b` describe one part.
  int64_t parts;
  /// In bytes; 0 if there is no bias.
  int64_t biasAlignment;
  Operand a, b, d;
} Problem;

/// What the GPU and the model allow of the tensor cores.
typedef struct {
  bool hasBfloat16, allowsTf32;
} Precisions;

/// Returns false if cuBLASLt has no way to say `product`, or is not safe with
/// it.
bool describeProblem(const lapidary_product *product, void *const *buffers,
                     Precisions precisions, Problem *problem);

/// The same product over one part of its depth, of `parts`.
lapidary_product takePart(const lapidary_product *product, int64_t part,
                          int64_t parts);

/// The first element of one of the matrices of `product`.
void *matrixAddress(const lapidary_product *product,
                    const lapidary_matrix *matrix, void *const *buffers);

#endif // LAPIDARY_RUNTIME_CUDA_PROBLEM_H
