#include "runtime/os/lock.h"
#include "runtime/os/os.h"

void acquireLock(Lock *lock) {
  unsigned process = osProcessNumber();
  while (atomic_exchange(&lock->holdingProcess, process) == process)
    osSleepOn(&lock->holdingProcess, process);
}

/// Locks are rarely taken, so it does not pay to count the sleepers.
void releaseLock(Lock *lock) {
  atomic_store(&lock->holdingProcess, 0);
  osWakeAll(&lock->holdingProcess);
}
