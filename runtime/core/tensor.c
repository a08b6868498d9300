#include "runtime/core/tensor.h"
#include "runtime/error.h"

static const struct {
  char name[15];
  uint8_t bits, alignment;
} dtypes[] = {
#define DTYPE(code, name, kind, bits, c, ...) [code] = {name, bits, sizeof(c)},
#include "runtime/dtypes.def"
};

int64_t dtypeBits(int64_t dtype) { return dtypes[dtype].bits; }

int64_t dtypeBytes(int64_t dtype) { return (dtypeBits(dtype) + 7) / 8; }

int64_t dtypeAlignment(int64_t dtype) { return dtypes[dtype].alignment; }

int64_t countElements(const int64_t *shape, int64_t rank) {
  uint64_t count = 1;
  for (int64_t axis = 0; axis < rank; ++axis)
    count *= shape[axis];
  return (int64_t)count;
}

int64_t tensorBytes(int64_t dtype, const int64_t *shape, int64_t rank) {
  // The strides of an empty tensor must not overflow either.
  int64_t bytes = dtypeBytes(dtype);
  bool empty = false;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 0)
      empty = true;
    else if (shape[axis] < 0 ||
             __builtin_mul_overflow(bytes, shape[axis], &bytes))
      return -1;
  }
  if (empty)
    return 0;
  if (!isPacked(dtype))
    return bytes;
  int64_t bits = dtypeBits(dtype);
  return bytes / 8 * bits + (bytes % 8 * bits + 7) / 8;
}

static void appendDtype(Error *error, int64_t dtype) {
  if ((uint64_t)dtype < sizeof dtypes / sizeof *dtypes && dtypes[dtype].bits)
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

void appendDeclaredType(Error *error, const lapidary_part *part) {
  appendDtype(error, part->dtype);
  if (part->rank < 0) {
    append(error, " tensor of any rank");
    return;
  }
  append(error, "[");
  for (int64_t axis = 0; axis < part->rank; ++axis) {
    const char *comma = axis ? ", " : "", *name = part->dimensionNames[axis];
    if (part->shape[axis] >= 0)
      append(error, "%s%" PRId64, comma, part->shape[axis]);
    else
      append(error, "%s%s", comma, *name ? name : "?");
  }
  append(error, "]");
}

/// Returns what is wrong with a shape of the right rank, or NULL.
static const char *findShapeFault(const lapidary_part *part,
                                  const int64_t *shape, int64_t rank) {
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] < 0)
      return "give each dimension its actual size";
    if (part->rank >= 0 && part->shape[axis] >= 0 &&
        shape[axis] != part->shape[axis])
      return "that size was fixed when the model was compiled";
  }
  return tensorBytes(part->dtype, shape, rank) < 0
             ? "its size overflows 64 bits"
             : NULL;
}

int32_t checkInputType(const lapidary_part *part, int32_t dtype,
                       const int64_t *shape, int32_t rank, Error *error) {
  // `shape` is not read until the rank is known to be right.
  if (part->rank < 0 && (rank < 0 || rank > MaxSequenceRank))
    return fail(error, LAPIDARY_ERROR_TENSOR,
                "input '%s' has rank %d, but one with no declared rank may "
                "have 0 to %d; reshape it",
                part->name, rank, MaxSequenceRank);
  if (part->rank >= 0 && rank != part->rank) {
    fail(error, LAPIDARY_ERROR_TENSOR,
         "input '%s' has rank %d, but the model takes rank %" PRId64 ": ",
         part->name, rank, part->rank);
    appendDeclaredType(error, part);
    return LAPIDARY_ERROR_TENSOR;
  }
  if (rank > 0 && !shape)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "the shape of input '%s' is NULL", part->name);

  const char *fault = dtype != part->dtype ? "convert it to that dtype"
                                           : findShapeFault(part, shape, rank);
  if (!fault)
    return LAPIDARY_OK;
  fail(error, LAPIDARY_ERROR_TENSOR, "input '%s' is ", part->name);
  appendType(error, dtype, shape, rank);
  append(error, ", but the model takes ");
  appendDeclaredType(error, part);
  append(error, "; %s", fault);
  return LAPIDARY_ERROR_TENSOR;
}

int32_t checkInput(const lapidary_part *part, int32_t dtype,
                   const int64_t *shape, int32_t rank, const void *data,
                   int64_t bytes, Error *error) {
  int32_t status = checkInputType(part, dtype, shape, rank, error);
  if (status != LAPIDARY_OK)
    return status;
  int64_t needed = tensorBytes(dtype, shape, rank);
  bool hasLengths =
      dtype == LAPIDARY_STRING && bytes > 0 && bytes - needed == needed;
  if (bytes != needed && !hasLengths) {
    fail(error, LAPIDARY_ERROR_TENSOR, "input '%s' has %" PRId64 " bytes, but ",
         part->name, bytes);
    appendType(error, dtype, shape, rank);
    append(error, " takes %" PRId64, needed);
    if (dtype == LAPIDARY_STRING)
      append(error, " for its pointers, or twice that with their lengths");
    return LAPIDARY_ERROR_TENSOR;
  }
  if (bytes > 0 && !data)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "the data of input '%s' is NULL", part->name);
  if (bytes > 0 && (uintptr_t)data % dtypeAlignment(dtype) != 0)
    return fail(error, LAPIDARY_ERROR_TENSOR,
                "input '%s' is not aligned to %" PRId64
                " bytes; copy it to memory that is, such as "
                "lapidary_input_buffer()'s",
                part->name, dtypeAlignment(dtype));
  return LAPIDARY_OK;
}
