#include "runtime/ops/call.h"
#include "runtime/ops/payloads.h"

int32_t observe(const Call *call) {
  lapidary_observe_payload payload;
  readPayload(call->payload, &payload, sizeof payload);
  payload.function(payload.observer, call->inputs, call->outputs);
  return LAPIDARY_OK;
}
