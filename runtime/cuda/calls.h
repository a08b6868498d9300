#ifndef LAPIDARY_RUNTIME_CUDA_CALLS_H
#define LAPIDARY_RUNTIME_CUDA_CALLS_H

#include "runtime/core/backend.h"

/// Returns where the host has what the device has at `address`, or NULL.
const char *findHostCopy(const lapidary_session *session, const char *address);

/// Makes a call on the host, with copies of the operands that are on the
/// device.
int32_t callThroughCopies(lapidary_host *host, const lapidary_host_call *call);

#endif // LAPIDARY_RUNTIME_CUDA_CALLS_H
