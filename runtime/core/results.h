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

/// Finds an output that has `aspect`, and a value from the latest run.
int32_t findResult(Aspect aspect, const lapidary_session *session,
                   int32_t index, const lapidary_port **port, Error *error);

/// The elements of the part `index` as the caller reads them, from the element
/// `offset` on, where a tensor starts.
const void *resultData(const lapidary_session *session, int64_t index,
                       int64_t offset);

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
int32_t outputPresent(lapidary_session *session, int32_t index,
                      int32_t *isPresent, Error *error);

#endif // LAPIDARY_RUNTIME_CORE_RESULTS_H
