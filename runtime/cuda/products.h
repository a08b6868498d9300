// A session's matrix products through cuBLASLt. Every function needs the GPU's
// context to be current.

#ifndef LAPIDARY_RUNTIME_CUDA_PRODUCTS_H
#define LAPIDARY_RUNTIME_CUDA_PRODUCTS_H

#include "runtime/core/buffer.h"
#include "runtime/cuda/cublas.h"
#include "runtime/cuda/problem.h"

typedef struct Products Products;

/// The descriptors and the algorithm for one problem.
typedef struct Plan Plan;

/// For a model that has `stepCount` products. `handle` and `workspace` are
/// borrowed. Returns NULL if memory has run out.
Products *createProducts(LtHandle handle, int64_t stepCount,
                         Precisions precisions, Buffer workspace);
void destroyProducts(Products *products);

/// Returns NULL if cuBLASLt cannot compute `product`. The plans of a whole run
/// stay cached together.
Plan *findPlan(Products *products, const lapidary_product *product,
               void *const *buffers);

/// Returns LAPIDARY_ERROR_UNSUPPORTED, with no message and nothing launched, if
/// cuBLASLt turns out to refuse its own plan.
int32_t multiply(const Products *products, Plan *plan,
                 const lapidary_product *product, void *const *buffers,
                 Stream stream, Error *error);

#endif // LAPIDARY_RUNTIME_CUDA_PRODUCTS_H
