// From the inputs that the caller has set to what the host program reads.

#ifndef LAPIDARY_RUNTIME_CORE_PREPARATION_H
#define LAPIDARY_RUNTIME_CORE_PREPARATION_H

#include "runtime/dispatch.h"

/// Checks that the inputs are all set and agree with each other, fills in the
/// sizes that their shapes decide, and gives every part its elements.
int32_t prepareInputs(lapidary_session *session, Error *error);

#endif // LAPIDARY_RUNTIME_CORE_PREPARATION_H
