// Sequences of tensors as inputs. descriptor.h has their two parts.

#ifndef LAPIDARY_RUNTIME_CORE_SEQUENCES_H
#define LAPIDARY_RUNTIME_CORE_SEQUENCES_H

#include "runtime/dispatch.h"

int32_t startSequence(lapidary_session *session, int32_t index, Error *error);
int32_t appendToSequence(lapidary_session *session, int32_t index,
                         int32_t dtype, const int64_t *shape, int32_t rank,
                         const void *data, int64_t bytes, Error *error);

#endif // LAPIDARY_RUNTIME_CORE_SEQUENCES_H
