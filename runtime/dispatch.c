#include "runtime/dispatch.h"
#include "runtime/backend.h"
#include "runtime/model.h"

#ifdef LAPIDARY_CUDA
#include "runtime/cuda/entries.h"
#endif

/// The only symbol that the runtime's object leaves global. The build gives it
/// a name that carries the target and the version. It is weak so that two
/// libraries can both be linked whole.
__attribute__((weak)) const Dispatch LAPIDARY_RUNTIME_SYMBOL = {
    .size = sizeof(Dispatch),
    .portCount = portCount,
    .requiredInputCount = requiredInputCount,
    .portInfo = portInfo,
    .dimensionName = dimensionName,
    .findPort = findPort,
    .stepCount = stepCount,
    .createSession = createSession,
    .destroySession = destroySession,
    .sessionLevel = sessionLevel,
    .sessionThreads = sessionThreads,
    .setInput = setInput,
    .inputBuffer = inputBuffer,
    .resetInput = resetInput,
    .setOutput = setOutput,
    .runSession = runSession,
    .getOutput = getOutput,
    .getStepProfile = getStepProfile,
#ifdef LAPIDARY_CUDA
    .sessionDevice = sessionDevice,
    .describeDevice = describeDevice,
    .setDeviceInput = setDeviceInput,
    .setDeviceOutput = setDeviceOutput,
    .getDeviceOutput = getDeviceOutput,
    .setStream = setStream,
    .resetStream = resetStream,
    .synchronize = synchronize,
#endif
};
