// What a run does to the states. It writes the next value of each either to the
// spare buffer, or where the state is, and then keeps what it overwrites in the
// spare buffer. So nothing is lost until the whole run has succeeded.

#ifndef LAPIDARY_RUNTIME_CORE_STATE_UPDATES_H
#define LAPIDARY_RUNTIME_CORE_STATE_UPDATES_H

#include "runtime/core/session.h"

/// Gives each state to its input, once the other inputs' sizes are known.
int32_t bindStates(lapidary_session *session, Error *error);

// These two give the memory for a state's next value, whose `shape` has the
// outer axis first.

int32_t replaceState(lapidary_session *session, State *state,
                     const int64_t *shape, void **data, Error *error);

/// The memory starts with the state's value, which may have moved. Of that, the
/// run changes only the bytes from `first` up to `end`.
int32_t updateState(lapidary_session *session, State *state,
                    const int64_t *shape, int64_t first, int64_t end,
                    void **data, Error *error);

/// Ends a run that has succeeded.
void commitStates(lapidary_session *session);

/// Ends a run that has failed.
void restoreStates(lapidary_session *session);

#endif // LAPIDARY_RUNTIME_CORE_STATE_UPDATES_H
