// A run on the GPU. These are the functions of the same names in `Target`.

#ifndef LAPIDARY_RUNTIME_CUDA_EXECUTE_H
#define LAPIDARY_RUNTIME_CUDA_EXECUTE_H

#include "runtime/core/backend.h"

int32_t execute(Run *run);
int32_t finishLaunches(lapidary_session *session, Error *error);
int32_t copyOutput(lapidary_session *session, Space space, void *to,
                   const void *from, int64_t bytes, Error *error);
int32_t copyInput(lapidary_session *session, void *to, const void *from,
                  int64_t bytes, Error *error);
int32_t betweenRuns(lapidary_session *session, Task *task, void *context,
                    Error *error);

#endif // LAPIDARY_RUNTIME_CUDA_EXECUTE_H
