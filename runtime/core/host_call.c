#include "runtime/core/host_call.h"
#include "runtime/error.h"

int32_t callOnHost(lapidary_session *session, const lapidary_host_call *call,
                   const lapidary_operand *operands, Error *error) {
  Call arguments = {.session = session,
                    .inputs = operands,
                    .outputs = operands + call->inputCount,
                    .inputCount = call->inputCount,
                    .outputCount = call->outputCount,
                    .payload = {call->payload, call->payloadBytes},
                    .error = error};
  int32_t status = ((HostFunction *)call->function)(&arguments);
  if (status == LAPIDARY_OK)
    return status;
  return failWithin(error, status, "%.200s", call->node);
}
