// Setting a session's inputs. Each is checked alone when it is set, and against
// the others when a run starts, since shapes change one input at a time.

#ifndef LAPIDARY_RUNTIME_CORE_INPUTS_H
#define LAPIDARY_RUNTIME_CORE_INPUTS_H

#include "runtime/core/buffer.h"

int32_t setInputIn(Space space, lapidary_session *session, int32_t index,
                   int32_t dtype, const int64_t *shape, int32_t rank,
                   const void *data, int64_t bytes, Error *error);
int32_t setInput(lapidary_session *session, int32_t index, int32_t dtype,
                 const int64_t *shape, int32_t rank, const void *data,
                 int64_t bytes, Error *error);
int32_t inputBuffer(lapidary_session *session, int32_t index, int32_t dtype,
                    const int64_t *shape, int32_t rank, void **data,
                    Error *error);
int32_t setStringInput(lapidary_session *session, int32_t index,
                       const int64_t *shape, int32_t rank,
                       const char *const *texts, const int64_t *lengths,
                       Error *error);
int32_t setInputKeys(lapidary_session *session, int32_t index, int32_t dtype,
                     int64_t count, const void *keys, int64_t bytes,
                     Error *error);
int32_t resetInput(lapidary_session *session, int32_t index, Error *error);

#endif // LAPIDARY_RUNTIME_CORE_INPUTS_H
