// A lock over what the sessions of a process share.

#ifndef LAPIDARY_RUNTIME_OS_LOCK_H
#define LAPIDARY_RUNTIME_OS_LOCK_H

#include <stdatomic.h>

/// It is free when it is zeroed, and in the child of a fork, which lacks the
/// thread that held it.
typedef struct {
  atomic_uint holdingProcess;
} Lock;

void acquireLock(Lock *lock);
void releaseLock(Lock *lock);

#endif // LAPIDARY_RUNTIME_OS_LOCK_H
