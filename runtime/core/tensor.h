// Sizing tensors, and checking the caller's against the model's.

#ifndef LAPIDARY_RUNTIME_CORE_TENSOR_H
#define LAPIDARY_RUNTIME_CORE_TENSOR_H

#include "runtime/descriptor.h"
#include "runtime/dispatch.h"

#include <stdbool.h>

int64_t dtypeBits(int64_t dtype);
/// What one element takes if it is not packed.
int64_t dtypeBytes(int64_t dtype);
int64_t dtypeAlignment(int64_t dtype);

static inline bool isPacked(int64_t dtype) { return dtypeBits(dtype) < 8; }

/// For a shape that `tensorBytes` accepts.
int64_t countElements(const int64_t *shape, int64_t rank);

/// Returns -1 if a dimension is negative or the size overflows.
int64_t tensorBytes(int64_t dtype, const int64_t *shape, int64_t rank);

/// Checks all that does not depend on the other inputs, or on the data. `part`
/// may leave the rank open.
int32_t checkInputType(const lapidary_part *part, int32_t dtype,
                       const int64_t *shape, int32_t rank, Error *error);

/// As `checkInputType`, and that `data` can hold such a tensor.
int32_t checkInput(const lapidary_part *part, int32_t dtype,
                   const int64_t *shape, int32_t rank, const void *data,
                   int64_t bytes, Error *error);

/// Adds a type such as "float32[1, 3]" to the message.
void appendType(Error *error, int64_t dtype, const int64_t *shape,
                int64_t rank);

/// Adds the model's type for `part`, such as "float32[batch, 3]".
void appendDeclaredType(Error *error, const lapidary_part *part);

#endif // LAPIDARY_RUNTIME_CORE_TENSOR_H
