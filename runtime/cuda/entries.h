// The entry points that only a CUDA model has.

#ifndef LAPIDARY_RUNTIME_CUDA_ENTRIES_H
#define LAPIDARY_RUNTIME_CUDA_ENTRIES_H

#include "runtime/dispatch.h"

int32_t sessionDevice(const lapidary_session *session);
int32_t describeDevice(const lapidary_session *session,
                       const char **description, Error *error);
int32_t setDeviceInput(lapidary_session *session, int32_t index, int32_t dtype,
                       const int64_t *shape, int32_t rank, const void *data,
                       int64_t bytes, Error *error);
int32_t setDeviceOutput(lapidary_session *session, int32_t index, void *data,
                        int64_t bytes, Error *error);
int32_t getDeviceOutput(lapidary_session *session, int32_t index,
                        const int64_t **shape, int32_t *rank, const void **data,
                        Error *error);
int32_t setStream(lapidary_session *session, void *stream, Error *error);
int32_t resetStream(lapidary_session *session, Error *error);
int32_t synchronize(lapidary_session *session, Error *error);

#endif // LAPIDARY_RUNTIME_CUDA_ENTRIES_H
