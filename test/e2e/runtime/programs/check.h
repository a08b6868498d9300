// What the test programs share. Each exits with 0 if all its checks hold.

#ifndef LAPIDARY_TEST_E2E_RUNTIME_PROGRAMS_CHECK_H
#define LAPIDARY_TEST_E2E_RUNTIME_PROGRAMS_CHECK_H

#include "lapidary.h"

#include <stdio.h>
#include <stdlib.h>

static inline void check(int holds, const char *text, int line) {
  if (holds)
    return;
  fprintf(stderr, "line %d: %s (last error: %s)\n", line, text,
          lapidary_last_error());
  abort();
}

#define CHECK(condition) check(condition, #condition, __LINE__)
#define CHECK_OK(call) CHECK((call) == LAPIDARY_OK)

/// Sets an input to a vector of `count` floats.
static inline int32_t setVector(lapidary_session *session, int32_t index,
                                const float *data, int64_t count) {
  return lapidary_set_input(session, index, LAPIDARY_FLOAT32, &count, 1, data,
                            count * (int64_t)sizeof *data);
}

// NOLINTBEGIN(modernize-use-nullptr): this is C too.
static inline const float *firstOutput(lapidary_session *session) {
  const void *data = NULL;
  CHECK_OK(lapidary_get_output(session, 0, NULL, NULL, &data));
  return (const float *)data;
}
// NOLINTEND(modernize-use-nullptr)

#endif // LAPIDARY_TEST_E2E_RUNTIME_PROGRAMS_CHECK_H
