#include "runtime/tensor.h"
#include "runtime/error.h"

#include <stdbool.h>

static const struct {
  char name[15];
  uint8_t bytes;
} dtypes[] = {
#define DTYPE(code, name, bytes, ctype) [code] = {name, bytes},
#include "runtime/dtypes.def"
};

int64_t dtypeBytes(int64_t dtype) { return dtypes[dtype].bytes; }

int64_t elementBytes(const lapidary_port *port) {
  return dtypeBytes(port->dtype);
}

int64_t tensorBytes(const lapidary_port *port, const int64_t *shape) {
  // The strides of an empty tensor must not overflow either.
  int64_t bytes = elementBytes(port);
  bool empty = false;
  for (int64_t axis = 0; axis < port->rank; ++axis) {
    if (shape[axis] == 0)
      empty = true;
    else if (shape[axis] < 0 ||
             __builtin_mul_overflow(bytes, shape[axis], &bytes))
      return -1;
  }
  return empty ? 0 : bytes;
}

static void appendDtype(Error *error, int64_t dtype) {
  if ((uint64_t)dtype < sizeof dtypes / sizeof *dtypes && dtypes[dtype].bytes)
    append(error, "%s", dtypes[dtype].name);
  else
    append(error, "(dtype %" PRId64 ")", dtype);
}

void appendType(Error *error, int64_t dtype, const int64_t *shape,
                int64_t rank) {
  appendDtype(error, dtype);
  append(error, "[");
  for (int64_t axis = 0; axis < rank; ++axis)
    append(error, "%s%" PRId64, axis ? ", " : "", shape[axis]);
  append(error, "]");
}

void appendDeclaredType(Error *error, const lapidary_port *port) {
  appendDtype(error, port->dtype);
  append(error, "[");
  for (int64_t axis = 0; axis < port->rank; ++axis) {
    const char *comma = axis ? ", " : "", *name = port->dimensionNames[axis];
    if (port->shape[axis] >= 0)
      append(error, "%s%" PRId64, comma, port->shape[axis]);
    else
      append(error, "%s%s", comma, *name ? name : "?");
  }
  append(error, "]");
}

/// Returns what is wrong with a shape of the right rank, or NULL.
static const char *findShapeFault(const lapidary_port *port,
                                  const int64_t *shape) {
  for (int64_t axis = 0; axis < port->rank; ++axis) {
    if (shape[axis] < 0)
      return "give each dimension its actual size";
    if (port->shape[axis] >= 0 && shape[axis] != port->shape[axis])
      return "that size was fixed when the model was compiled";
  }
  return tensorBytes(port, shape) < 0 ? "its size overflows 64 bits" : NULL;
}

int32_t checkInputType(const lapidary_port *port, int32_t dtype,
                       const int64_t *shape, int32_t rank, Error *error) {
  // `shape` is not read until the rank is known to be right.
  if (rank != port->rank) {
    fail(error, LAPIDARY_ERROR_TENSOR,
         "input '%s' has rank %d, but the model takes rank %" PRId64 ": ",
         port->name, rank, port->rank);
    appendDeclaredType(error, port);
    return LAPIDARY_ERROR_TENSOR;
  }
  if (rank > 0 && !shape)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "the shape of input '%s' is NULL", port->name);

  const char *fault = dtype != port->dtype ? "convert it to that dtype"
                                           : findShapeFault(port, shape);
  if (!fault)
    return LAPIDARY_OK;
  fail(error, LAPIDARY_ERROR_TENSOR, "input '%s' is ", port->name);
  appendType(error, dtype, shape, rank);
  append(error, ", but the model takes ");
  appendDeclaredType(error, port);
  append(error, "; %s", fault);
  return LAPIDARY_ERROR_TENSOR;
}
