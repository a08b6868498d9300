// Reading the outputs of a run.

#ifndef LAPIDARY_RUNTIME_CORE_RESULTS_H
#define LAPIDARY_RUNTIME_CORE_RESULTS_H

#include "runtime/core/model.h"
#include "runtime/core/session.h"

/// Brings the outputs of a run that has succeeded into the form that the caller
/// reads.
int32_t finishResults(lapidary_session *session, Error *error);

/// Whether a tensor can be only in the session's own memory on the host.
static inline bool staysOnHost(const lapidary_port *port) {
  return port->type->dtype == LAPIDARY_STRING || hasRows(port);
}
int32_t refuseToMove(const lapidary_port *port, Error *error);

int32_t getOutputIn(Space space, lapidary_session *session, int32_t index,
                    const int64_t **shape, int32_t *rank, const void **data,
                    Error *error);
int32_t getOutput(lapidary_session *session, int32_t index,
                  const int64_t **shape, int32_t *rank, const void **data,
                  Error *error);
int32_t getStringOutput(lapidary_session *session, int32_t index,
                        const int64_t **shape, int32_t *rank,
                        const char *const **texts, const int64_t **lengths,
                        Error *error);
int32_t getOutputKeys(lapidary_session *session, int32_t index, int64_t *count,
                      const void **keys, Error *error);
int32_t getSequenceLength(lapidary_session *session, int32_t index,
                          int64_t *length, Error *error);
int32_t getSequenceTensor(lapidary_session *session, int32_t index,
                          int64_t position, const int64_t **shape,
                          int32_t *rank, const void **data, Error *error);
int32_t outputPresent(lapidary_session *session, int32_t index,
                      int32_t *isPresent, Error *error);

#endif // LAPIDARY_RUNTIME_CORE_RESULTS_H
