// Where a session's outputs go. Kernels assume that an output overlaps no
// input, yet a caller may feed a result back, or ask for one in place.

#ifndef LAPIDARY_RUNTIME_CORE_OUTPUTS_H
#define LAPIDARY_RUNTIME_CORE_OUTPUTS_H

#include "runtime/core/buffer.h"

int32_t setOutputIn(Space space, lapidary_session *session, int32_t index,
                    void *data, int64_t bytes, Error *error);
int32_t setOutput(lapidary_session *session, int32_t index, void *data,
                  int64_t bytes, Error *error);

enum { NoInput = -1 };

/// Finds memory for an output of this run that overlaps no input, unless it is
/// just where the input `replaced` is.
int32_t placeOutput(lapidary_session *session, int64_t index,
                    const int64_t *shape, int64_t replaced, Error *error);

/// Copies the outputs that could not be computed where the caller wants them.
int32_t deliverOutputs(lapidary_session *session, Error *error);

#endif // LAPIDARY_RUNTIME_CORE_OUTPUTS_H
