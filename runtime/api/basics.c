// The public functions of the first release.

#include "runtime/api/forwarding.h"

/// Exported so that the functions share it even when they come from different
/// shared libraries.
PUBLIC _Thread_local Error lapidary_thread_error;

PUBLIC const char *lapidary_last_error(void) {
  return lapidary_thread_error.text;
}

PUBLIC int32_t lapidary_input_count(const lapidary_model *model) {
  return QUERY(portCount, model, Inputs);
}

PUBLIC int32_t lapidary_required_input_count(const lapidary_model *model) {
  return QUERY(requiredInputCount, model);
}

PUBLIC int32_t lapidary_output_count(const lapidary_model *model) {
  return QUERY(portCount, model, Outputs);
}

PUBLIC int32_t lapidary_input_info(const lapidary_model *model, int32_t index,
                                   const char **name, int32_t *dtype,
                                   const int64_t **shape, int32_t *rank) {
  return CALL(portInfo, model, Inputs, index, name, dtype, shape, rank);
}

PUBLIC int32_t lapidary_output_info(const lapidary_model *model, int32_t index,
                                    const char **name, int32_t *dtype,
                                    const int64_t **shape, int32_t *rank) {
  return CALL(portInfo, model, Outputs, index, name, dtype, shape, rank);
}

PUBLIC int32_t lapidary_input_kind(const lapidary_model *model, int32_t index,
                                   int32_t *kind, int32_t *isOptional,
                                   int32_t *keyDtype) {
  return CALL(portKind, model, Inputs, index, kind, isOptional, keyDtype);
}

PUBLIC int32_t lapidary_output_kind(const lapidary_model *model, int32_t index,
                                    int32_t *kind, int32_t *isOptional,
                                    int32_t *keyDtype) {
  return CALL(portKind, model, Outputs, index, kind, isOptional, keyDtype);
}

PUBLIC int32_t lapidary_input_dim_name(const lapidary_model *model,
                                       int32_t index, int32_t axis,
                                       const char **name) {
  return CALL(dimensionName, model, Inputs, index, axis, name);
}

PUBLIC int32_t lapidary_output_dim_name(const lapidary_model *model,
                                        int32_t index, int32_t axis,
                                        const char **name) {
  return CALL(dimensionName, model, Outputs, index, axis, name);
}

PUBLIC int32_t lapidary_find_input(const lapidary_model *model,
                                   const char *name, int32_t *index) {
  return CALL(findPort, model, Inputs, name, index);
}

PUBLIC int32_t lapidary_find_output(const lapidary_model *model,
                                    const char *name, int32_t *index) {
  return CALL(findPort, model, Outputs, name, index);
}

PUBLIC int32_t lapidary_session_create(const lapidary_model *model,
                                       const char *options,
                                       lapidary_session **session) {
  if (session)
    *session = NULL;
  return CALL(createSession, model, options, session);
}

PUBLIC void lapidary_session_destroy(lapidary_session *session) {
  if (session)
    dispatchOf(session)->destroySession(session);
}

PUBLIC int32_t lapidary_session_cpu_level(const lapidary_session *session) {
  return QUERY(sessionLevel, session);
}

PUBLIC int32_t lapidary_session_threads(const lapidary_session *session) {
  return QUERY(sessionThreads, session);
}

PUBLIC int32_t lapidary_set_input(lapidary_session *session, int32_t index,
                                  int32_t dtype, const int64_t *shape,
                                  int32_t rank, const void *data,
                                  int64_t bytes) {
  return CALL(setInput, session, index, dtype, shape, rank, data, bytes);
}

PUBLIC int32_t lapidary_input_buffer(lapidary_session *session, int32_t index,
                                     int32_t dtype, const int64_t *shape,
                                     int32_t rank, void **data) {
  return CALL(inputBuffer, session, index, dtype, shape, rank, data);
}

PUBLIC int32_t lapidary_reset_input(lapidary_session *session, int32_t index) {
  return CALL(resetInput, session, index);
}

PUBLIC int32_t lapidary_set_output(lapidary_session *session, int32_t index,
                                   void *data, int64_t bytes) {
  return CALL(setOutput, session, index, data, bytes);
}

PUBLIC int32_t lapidary_run(lapidary_session *session) {
  return CALL(runSession, session);
}

PUBLIC int32_t lapidary_cancel(lapidary_session *session) {
  return CALL(setCancelled, session, true);
}

PUBLIC int32_t lapidary_resume(lapidary_session *session) {
  return CALL(setCancelled, session, false);
}

PUBLIC int32_t lapidary_get_output(lapidary_session *session, int32_t index,
                                   const int64_t **shape, int32_t *rank,
                                   const void **data) {
  return CALL(getOutput, session, index, shape, rank, data);
}

PUBLIC int32_t lapidary_set_string_input(lapidary_session *session,
                                         int32_t index, const int64_t *shape,
                                         int32_t rank, const char *const *texts,
                                         const int64_t *lengths) {
  return CALL(setStringInput, session, index, shape, rank, texts, lengths);
}

PUBLIC int32_t lapidary_get_string_output(lapidary_session *session,
                                          int32_t index, const int64_t **shape,
                                          int32_t *rank,
                                          const char *const **texts,
                                          const int64_t **lengths) {
  return CALL(getStringOutput, session, index, shape, rank, texts, lengths);
}

PUBLIC int32_t lapidary_start_sequence(lapidary_session *session,
                                       int32_t index) {
  return CALL(startSequence, session, index);
}

PUBLIC int32_t lapidary_append_to_sequence(lapidary_session *session,
                                           int32_t index, int32_t dtype,
                                           const int64_t *shape, int32_t rank,
                                           const void *data, int64_t bytes) {
  return CALL(appendToSequence, session, index, dtype, shape, rank, data,
              bytes);
}

PUBLIC int32_t lapidary_get_sequence_length(lapidary_session *session,
                                            int32_t index, int64_t *length) {
  return CALL(getSequenceLength, session, index, length);
}

PUBLIC int32_t lapidary_get_sequence_tensor(lapidary_session *session,
                                            int32_t index, int64_t position,
                                            const int64_t **shape,
                                            int32_t *rank, const void **data) {
  return CALL(getSequenceTensor, session, index, position, shape, rank, data);
}

PUBLIC int32_t lapidary_set_input_keys(lapidary_session *session, int32_t index,
                                       int32_t dtype, int64_t count,
                                       const void *keys, int64_t bytes) {
  return CALL(setInputKeys, session, index, dtype, count, keys, bytes);
}

PUBLIC int32_t lapidary_get_output_keys(lapidary_session *session,
                                        int32_t index, int64_t *count,
                                        const void **keys) {
  return CALL(getOutputKeys, session, index, count, keys);
}

PUBLIC int32_t lapidary_output_present(lapidary_session *session, int32_t index,
                                       int32_t *isPresent) {
  return CALL(outputPresent, session, index, isPresent);
}

PUBLIC int32_t lapidary_session_device(const lapidary_session *session) {
  return QUERY(sessionDevice, session);
}

PUBLIC int32_t lapidary_describe_device(const lapidary_session *session,
                                        const char **description) {
  return CALL(describeDevice, session, description);
}

PUBLIC int32_t lapidary_set_device_input(lapidary_session *session,
                                         int32_t index, int32_t dtype,
                                         const int64_t *shape, int32_t rank,
                                         const void *data, int64_t bytes) {
  return CALL(setDeviceInput, session, index, dtype, shape, rank, data, bytes);
}

PUBLIC int32_t lapidary_set_device_output(lapidary_session *session,
                                          int32_t index, void *data,
                                          int64_t bytes) {
  return CALL(setDeviceOutput, session, index, data, bytes);
}

PUBLIC int32_t lapidary_get_device_output(lapidary_session *session,
                                          int32_t index, const int64_t **shape,
                                          int32_t *rank, const void **data) {
  return CALL(getDeviceOutput, session, index, shape, rank, data);
}

PUBLIC int32_t lapidary_set_stream(lapidary_session *session, void *stream) {
  return CALL(setStream, session, stream);
}

PUBLIC int32_t lapidary_reset_stream(lapidary_session *session) {
  return CALL(resetStream, session);
}

PUBLIC int32_t lapidary_synchronize(lapidary_session *session) {
  return CALL(synchronize, session);
}

PUBLIC int32_t lapidary_call_input_count(const lapidary_call *call) {
  return QUERY(callPortCount, call, Inputs);
}

PUBLIC int32_t lapidary_call_output_count(const lapidary_call *call) {
  return QUERY(callPortCount, call, Outputs);
}

PUBLIC int32_t lapidary_call_input(lapidary_call *call, int32_t index,
                                   int32_t *dtype, const int64_t **shape,
                                   int32_t *rank, const void **data) {
  return CALL(callInput, call, index, dtype, shape, rank, data);
}

PUBLIC int32_t lapidary_call_attribute(lapidary_call *call, const char *name,
                                       int32_t *dtype, const int64_t **shape,
                                       int32_t *rank, const void **data) {
  return CALL(callAttribute, call, name, dtype, shape, rank, data);
}

PUBLIC int32_t lapidary_call_output(lapidary_call *call, int32_t index,
                                    int32_t dtype, const int64_t *shape,
                                    int32_t rank, void **data) {
  return CALL(callOutput, call, index, dtype, shape, rank, data);
}

PUBLIC int32_t lapidary_call_output_string(lapidary_call *call, int32_t index,
                                           int64_t position, const char *text,
                                           int64_t length) {
  return CALL(callOutputString, call, index, position, text, length);
}

PUBLIC int32_t lapidary_call_fail(lapidary_call *call, const char *message) {
  return CALL(callFail, call, message);
}

PUBLIC int32_t lapidary_step_count(const lapidary_model *model) {
  return QUERY(stepCount, model);
}

PUBLIC int32_t lapidary_get_step_profile(const lapidary_session *session,
                                         int32_t index, const char **nodes,
                                         int64_t *nanoseconds, int64_t *flops,
                                         int64_t *bytes) {
  return CALL(getStepProfile, session, index, nodes, nanoseconds, flops, bytes);
}
