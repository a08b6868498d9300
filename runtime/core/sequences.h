// Sequences of tensors as inputs and outputs. descriptor.h has their two parts.

#ifndef LAPIDARY_RUNTIME_CORE_SEQUENCES_H
#define LAPIDARY_RUNTIME_CORE_SEQUENCES_H

#include "runtime/core/session.h"

int32_t startSequence(lapidary_session *session, int32_t index, Error *error);
int32_t appendToSequence(lapidary_session *session, int32_t index,
                         int32_t dtype, const int64_t *shape, int32_t rank,
                         const void *data, int64_t bytes, Error *error);

typedef struct {
  const lapidary_sequence_row *first, *end;
} Rows;

/// The rows of an output in the latest run.
Rows resultRows(const lapidary_session *session, const lapidary_port *port);

/// Gives the tensor of a row that exists, and returns LAPIDARY_OK.
int32_t describeRow(const lapidary_session *session, const lapidary_port *port,
                    int64_t position, const int64_t **shape, int32_t *rank,
                    const void **data);

/// Packs each tensor of an output of 6, 4 or 2 bits, where it starts.
void packSequence(lapidary_session *session, const lapidary_port *port);

int32_t getSequenceLength(lapidary_session *session, int32_t index,
                          int64_t *length, Error *error);
int32_t getSequenceTensor(lapidary_session *session, int32_t index,
                          int64_t position, const int64_t **shape,
                          int32_t *rank, const void **data, Error *error);

#endif // LAPIDARY_RUNTIME_CORE_SEQUENCES_H
