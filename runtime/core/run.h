// Running a model's host program, and the services that it calls back for that
// are the same on every target.

#ifndef LAPIDARY_RUNTIME_CORE_RUN_H
#define LAPIDARY_RUNTIME_CORE_RUN_H

#include "runtime/dispatch.h"
#include "runtime/program.h"

int32_t runSession(lapidary_session *session, Error *error);
int32_t setCancelled(lapidary_session *session, int32_t isCancelled,
                     Error *error);

/// Fails the run if its session has been cancelled.
int32_t pollRun(lapidary_host *host);

#endif // LAPIDARY_RUNTIME_CORE_RUN_H
