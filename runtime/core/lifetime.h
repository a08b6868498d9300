// Creating and destroying a session.

#ifndef LAPIDARY_RUNTIME_CORE_LIFETIME_H
#define LAPIDARY_RUNTIME_CORE_LIFETIME_H

#include "runtime/dispatch.h"

int32_t createSession(const lapidary_model *model, const char *optionText,
                      lapidary_session **result, Error *error);
void destroySession(lapidary_session *session);

/// Frees the arenas, and the outputs' memory that holds no input.
void releaseBuffers(lapidary_session *session);

/// Frees the states, of a session that is closing.
void releaseStates(lapidary_session *session);

#endif // LAPIDARY_RUNTIME_CORE_LIFETIME_H
