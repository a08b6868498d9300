// Functions for --extern-op. test_externs.py has the models.

#include "lapidary.h"

#include <stdio.h>
#include <string.h>

int32_t scaleOp(lapidary_call *call);
int32_t aboveOp(lapidary_call *call);
int32_t faultyOp(lapidary_call *call);

/// (x, left out, bias) -> (left out, x * factor + bias[0] + offsets[1])
int32_t scaleOp(lapidary_call *call) {
  const int64_t *shape;
  int32_t rank, skipped, lacking;
  const void *x, *bias, *factor, *offsets;
  void *y, *unwanted;
  if (lapidary_call_input(call, 0, NULL, &shape, &rank, &x) ||
      lapidary_call_input(call, 1, &skipped, NULL, NULL, NULL) ||
      lapidary_call_input(call, 2, NULL, NULL, NULL, &bias) ||
      lapidary_call_attribute(call, "factor", NULL, NULL, NULL, &factor) ||
      lapidary_call_attribute(call, "offsets", NULL, NULL, NULL, &offsets) ||
      lapidary_call_attribute(call, "other", &lacking, NULL, NULL, NULL) ||
      lapidary_call_output(call, 0, LAPIDARY_INT8, NULL, 0, &unwanted) ||
      lapidary_call_output(call, 1, LAPIDARY_FLOAT32, shape, rank, &y))
    return 1;
  if (skipped || lacking || unwanted || lapidary_call_input_count(call) != 3 ||
      lapidary_call_output_count(call) != 2)
    return lapidary_call_fail(call, "the node is not as expected");
  for (int64_t i = 0; i < shape[0]; ++i)
    ((float *)y)[i] = ((const float *)x)[i] * *(const float *)factor +
                      *(const float *)bias +
                      (float)((const int64_t *)offsets)[1];
  return 0;
}

/// (x) -> (the positive elements, a label for each, how often this has run)
int32_t aboveOp(lapidary_call *call) {
  static int64_t calls;
  const int64_t *shape;
  const void *data, *prefix;
  if (lapidary_call_input(call, 0, NULL, &shape, NULL, &data) ||
      lapidary_call_attribute(call, "prefix", NULL, NULL, NULL, &prefix))
    return 1;
  const float *x = data;
  int64_t count = 0;
  for (int64_t i = 0; i < shape[0]; ++i)
    count += x[i] > 0;
  void *kept, *counter;
  if (lapidary_call_output(call, 0, LAPIDARY_FLOAT32, &count, 1, &kept) ||
      lapidary_call_output(call, 1, LAPIDARY_STRING, &count, 1, NULL) ||
      lapidary_call_output(call, 2, LAPIDARY_INT64, NULL, 0, &counter))
    return 1;
  *(int64_t *)counter = ++calls;
  for (int64_t i = 0, next = 0; i < shape[0]; ++i) {
    if (x[i] <= 0)
      continue;
    char label[64];
    snprintf(label, sizeof label, "%s%d", *(const char *const *)prefix, (int)i);
    ((float *)kept)[next] = x[i];
    if (lapidary_call_output_string(call, 1, next++, label,
                                    (int64_t)strlen(label)))
      return 1;
  }
  return 0;
}

/// (fault) -> float[2], or a mistake.
int32_t faultyOp(lapidary_call *call) {
  const void *fault;
  const int64_t two = 2, three = 3;
  lapidary_call_input(call, 0, NULL, NULL, NULL, &fault);
  switch (*(const int64_t *)fault) {
  case 0:
    return lapidary_call_fail(call, "100% broken");
  case 1:
    return 42;
  case 2:
    return 0;
  case 3:
    return lapidary_call_output(call, 0, LAPIDARY_FLOAT32, &three, 1, NULL);
  case 4:
    return lapidary_call_output(call, 0, LAPIDARY_INT32, &two, 1, NULL);
  case 5:
    return lapidary_call_input(call, 1, NULL, NULL, NULL, NULL);
  case 6:
    return lapidary_call_output_string(call, 0, 0, "", 0);
  default:
    return lapidary_call_output(call, 0, LAPIDARY_FLOAT32, &two, 1, NULL);
  }
}
