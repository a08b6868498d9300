// What a caller may ask of the states, and do to them, between runs.

#ifndef LAPIDARY_RUNTIME_CORE_STATES_H
#define LAPIDARY_RUNTIME_CORE_STATES_H

#include "runtime/core/session.h"

int32_t stateCount(const lapidary_model *model);
int32_t stateInfo(const lapidary_model *model, int32_t index, const char **name,
                  int32_t *dtype, const int64_t **shape, int32_t *rank,
                  int32_t *growingAxis, Error *error);
int32_t findState(const lapidary_model *model, const char *name, int32_t *index,
                  Error *error);

int32_t resetState(lapidary_session *session, Error *error);
int32_t truncateState(lapidary_session *session, int64_t length, Error *error);
int32_t getStateLength(const lapidary_session *session, int64_t *length,
                       Error *error);
int32_t getState(lapidary_session *session, int32_t index,
                 const int64_t **shape, int32_t *rank, const void **data,
                 Error *error);
int32_t setState(lapidary_session *session, int32_t index, int32_t dtype,
                 const int64_t *shape, int32_t rank, const void *data,
                 int64_t bytes, Error *error);

/// As `extend`, for one of the buffers of `state`. One that grows gets room for
/// more at once, or the first token after a prompt would move the whole cache.
int32_t reserveState(lapidary_session *session, State *state, Buffer *buffer,
                     int64_t bytes, int64_t keep, Error *error);

/// Fills the spare buffer of `state` with a tensor of `shape`: `data`, in the
/// model's layout, or zeros if that is NULL.
int32_t fillSpare(lapidary_session *session, State *state, const int64_t *shape,
                  const void *data, Error *error);

/// Makes the spare buffer the one that holds the state.
void swapBuffers(State *state);

/// Notes the shape of what the state's buffer now holds.
void setStateShape(State *state, const int64_t *shape);

#endif // LAPIDARY_RUNTIME_CORE_STATES_H
