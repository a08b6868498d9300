// Calling a function on the host: one of ops/, which a model names.

#ifndef LAPIDARY_RUNTIME_CORE_HOST_CALL_H
#define LAPIDARY_RUNTIME_CORE_HOST_CALL_H

#include "runtime/core/session.h"

/// What a function is given. The operands are in the host's memory.
typedef struct {
  lapidary_session *session;
  const lapidary_operand *inputs, *outputs;
  int64_t inputCount, outputCount;
  /// Not aligned. ops/payloads.h has the forms.
  Text payload;
  /// For the cause of a failure, which the runtime puts the node's name before.
  Error *error;
} Call;

typedef int32_t HostFunction(const Call *call);

/// For the back end: makes `call`, whose `operands` are in the host's memory.
int32_t callOnHost(lapidary_session *session, const lapidary_host_call *call,
                   const lapidary_operand *operands, Error *error);

#endif // LAPIDARY_RUNTIME_CORE_HOST_CALL_H
