// The public functions for what a session keeps from run to run.

#include "runtime/api/forwarding.h"

PUBLIC int32_t lapidary_state_count(const lapidary_model *model) {
  // The model of an older release has none.
  return FORWARD(stateCount, model ? 0 : -1, model);
}

PUBLIC int32_t lapidary_state_info(const lapidary_model *model, int32_t index,
                                   const char **name, int32_t *dtype,
                                   const int64_t **shape, int32_t *rank,
                                   int32_t *growingAxis) {
  return CALL(stateInfo, model, index, name, dtype, shape, rank, growingAxis);
}

PUBLIC int32_t lapidary_find_state(const lapidary_model *model,
                                   const char *name, int32_t *index) {
  return CALL(findState, model, name, index);
}

PUBLIC int32_t lapidary_reset_state(lapidary_session *session) {
  return CALL(resetState, session);
}

PUBLIC int32_t lapidary_truncate_state(lapidary_session *session,
                                       int64_t length) {
  return CALL(truncateState, session, length);
}

PUBLIC int32_t lapidary_get_state_length(const lapidary_session *session,
                                         int64_t *length) {
  return CALL(getStateLength, session, length);
}

PUBLIC int32_t lapidary_get_state(lapidary_session *session, int32_t index,
                                  const int64_t **shape, int32_t *rank,
                                  const void **data) {
  return CALL(getState, session, index, shape, rank, data);
}

PUBLIC int32_t lapidary_set_state(lapidary_session *session, int32_t index,
                                  int32_t dtype, const int64_t *shape,
                                  int32_t rank, const void *data,
                                  int64_t bytes) {
  return CALL(setState, session, index, dtype, shape, rank, data, bytes);
}
