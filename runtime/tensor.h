// Sizing tensors, and checking the caller's against the model's.

#ifndef LAPIDARY_RUNTIME_TENSOR_H
#define LAPIDARY_RUNTIME_TENSOR_H

#include "runtime/descriptor.h"
#include "runtime/dispatch.h"

int64_t dtypeBytes(int64_t dtype);
int64_t elementBytes(const lapidary_port *port);

/// The size of `port` when it has `shape`; -1 if a dimension is negative or the
/// size overflows.
int64_t tensorBytes(const lapidary_port *port, const int64_t *shape);

/// Checks all that does not depend on the other inputs, or on the data.
int32_t checkInputType(const lapidary_port *port, int32_t dtype,
                       const int64_t *shape, int32_t rank, Error *error);

/// Adds a type such as "float32[1, 3]" to the message.
void appendType(Error *error, int64_t dtype, const int64_t *shape,
                int64_t rank);

/// Adds the model's type for `port`, such as "float32[batch, 3]".
void appendDeclaredType(Error *error, const lapidary_port *port);

#endif // LAPIDARY_RUNTIME_TENSOR_H
