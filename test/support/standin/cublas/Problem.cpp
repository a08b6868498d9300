#include "test/support/standin/cublas/Problem.h"

#include <cstdlib>
#include <utility>

namespace standin::cublas {
namespace {

bool isRowMajor(const Descriptor &layout) {
  int64_t order = layout.get(CUBLASLT_MATRIX_LAYOUT_ORDER);
  if (order != CUBLASLT_ORDER_COL && order != CUBLASLT_ORDER_ROW)
    refuse(CUBLAS_STATUS_NOT_SUPPORTED, "floats cannot have order %ld", order);
  return order == CUBLASLT_ORDER_ROW;
}

Matrix readMatrix(char name, const Descriptor &layout,
                  int64_t transform = CUBLAS_OP_N) {
  int64_t leading = layout.get(CUBLASLT_MATRIX_LAYOUT_LD);
  bool byRows = isRowMajor(layout);
  Matrix matrix = {layout.get(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT),
                   layout.get(CUBLASLT_MATRIX_LAYOUT_ROWS),
                   layout.get(CUBLASLT_MATRIX_LAYOUT_COLS),
                   layout.get(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET),
                   byRows ? leading : 1,
                   byRows ? 1 : leading};
  for (int64_t size : {matrix.batches, matrix.rows, matrix.columns, leading})
    if (size < 1 || size > INT32_MAX)
      refuse(CUBLAS_STATUS_INVALID_VALUE,
             "%c has a size or leading dimension of %ld", name, size);
  if (int64_t line = byRows ? matrix.columns : matrix.rows; leading < line)
    refuse(CUBLAS_STATUS_INVALID_VALUE,
           "the leading dimension of %c is %ld, less than %ld", name, leading,
           line);
  if (matrix.batches > 1 && matrix.batchStride < 0)
    refuse(CUBLAS_STATUS_NOT_SUPPORTED, "%c has a negative batch stride", name);

  if (transform == CUBLAS_OP_T) {
    std::swap(matrix.rows, matrix.columns);
    std::swap(matrix.rowStride, matrix.columnStride);
  } else if (transform != CUBLAS_OP_N) {
    refuse(CUBLAS_STATUS_INVALID_VALUE, "%c has the transform %ld", name,
           transform);
  }
  return matrix;
}

/// Batches may interleave, as attention heads do, but share no element.
bool hasOverlappingBatches(const Matrix &matrix, bool byRows) {
  int64_t leading = byRows ? matrix.rowStride : matrix.columnStride;
  int64_t lines = byRows ? matrix.rows : matrix.columns;
  int64_t length = byRows ? matrix.columns : matrix.rows;
  for (int64_t batch = 1; batch < matrix.batches; ++batch) {
    // Only the first batch's two nearest lines can meet this one's first.
    int64_t start = batch * matrix.batchStride;
    for (int64_t line : {start / leading, start / leading + 1})
      if (line < lines && std::abs(start - line * leading) < length)
        return true;
  }
  return false;
}

void requireAgreement(const Problem &problem) {
  const Matrix &a = problem.a, &b = problem.b, &c = problem.c, &d = problem.d;
  if (a.columns != b.rows || a.rows != d.rows || b.columns != d.columns ||
      c.rows != d.rows || c.columns != d.columns)
    refuse(CUBLAS_STATUS_INVALID_VALUE,
           "the shapes disagree: %ldx%ld * %ldx%ld + %ldx%ld = %ldx%ld", a.rows,
           a.columns, b.rows, b.columns, c.rows, c.columns, d.rows, d.columns);
  if (a.batches != d.batches || b.batches != d.batches ||
      c.batches != d.batches)
    refuse(CUBLAS_STATUS_INVALID_VALUE, "the batch counts disagree");
}

void requireTypes(const Descriptor &operation, cudaDataType type) {
  int64_t compute = operation.get(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE);
  int64_t scale = operation.get(CUBLASLT_MATMUL_DESC_SCALE_TYPE);
  bool isKnown = false;
  if (compute == CUBLAS_COMPUTE_32F)
    isKnown = type == CUDA_R_16F || type == CUDA_R_16BF || type == CUDA_R_32F;
  else if (compute == CUBLAS_COMPUTE_32F_FAST_TF32)
    isKnown = type == CUDA_R_32F;
  else if (compute == CUBLAS_COMPUTE_64F)
    isKnown = type == CUDA_R_64F;
  if (!isKnown || scale != (type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F))
    refuse(CUBLAS_STATUS_NOT_SUPPORTED,
           "type %d does not go with compute type %ld and scale type %ld", type,
           compute, scale);
}

void readEpilogue(const Descriptor &operation, bool byRows, Problem &problem) {
  int64_t epilogue = operation.get(CUBLASLT_MATMUL_DESC_EPILOGUE);
  if (epilogue == CUBLASLT_EPILOGUE_DEFAULT)
    return;
  if (epilogue != CUBLASLT_EPILOGUE_BIAS)
    refuse(CUBLAS_STATUS_NOT_SUPPORTED, "the stand-in lacks epilogue %ld",
           epilogue);
  if (byRows)
    refuse(CUBLAS_STATUS_NOT_SUPPORTED, "a row-major D cannot have a bias");
  int64_t type = operation.get(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE);
  if (type != -1 && type != problem.type)
    refuse(CUBLAS_STATUS_NOT_SUPPORTED, "the bias must have the type of D");
  const Matrix &d = problem.d;
  problem.hasBias = true;
  problem.bias = {
      d.batches, d.rows,
      d.columns, operation.get(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE),
      1,         0};
}

} // namespace

size_t Problem::getElementSize() const {
  return type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2;
}

Problem readProblem(cublasLtMatmulDesc_t operationHandle,
                    cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                    cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d) {
  const Descriptor &operation = getDescriptor(operationHandle);
  const Descriptor &result = getDescriptor(d);
  auto type = cudaDataType(result.get(CUBLASLT_MATRIX_LAYOUT_TYPE));
  for (cublasLtMatrixLayout_t layout : {a, b, c})
    if (getDescriptor(layout).get(CUBLASLT_MATRIX_LAYOUT_TYPE) != type)
      refuse(CUBLAS_STATUS_NOT_SUPPORTED, "the matrices differ in type");
  requireTypes(operation, type);

  Problem problem = {
      .type = type,
      .allowsTf32 = operation.get(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE) ==
                    CUBLAS_COMPUTE_32F_FAST_TF32,
      .a = readMatrix('A', getDescriptor(a),
                      operation.get(CUBLASLT_MATMUL_DESC_TRANSA)),
      .b = readMatrix('B', getDescriptor(b),
                      operation.get(CUBLASLT_MATMUL_DESC_TRANSB)),
      .c = readMatrix('C', getDescriptor(c)),
      .d = readMatrix('D', result)};
  requireAgreement(problem);
  bool byRows = isRowMajor(result);
  if (isRowMajor(getDescriptor(c)) != byRows)
    refuse(CUBLAS_STATUS_NOT_SUPPORTED, "C and D differ in order");
  if (hasOverlappingBatches(problem.d, byRows))
    refuse(CUBLAS_STATUS_INVALID_VALUE, "the batches of D overlap");
  readEpilogue(operation, byRows, problem);
  return problem;
}

} // namespace standin::cublas
