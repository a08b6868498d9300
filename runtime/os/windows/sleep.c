// WaitOnAddress would do, but a program would have to link one more library.

#include "runtime/os/os.h"
#include "runtime/os/windows/system.h"

typedef struct {
  void *lock, *condition;
} Bed;

static Bed *bedOf(const atomic_uint *word) {
  static Bed beds[61];
  return &beds[(uintptr_t)word % 61];
}

int32_t osProcessNumber(void) { return (int32_t)GetCurrentProcessId(); }

void osSleepOn(atomic_uint *word, unsigned value) {
  Bed *bed = bedOf(word);
  AcquireSRWLockExclusive(&bed->lock);
  if (atomic_load(word) == value)
    SleepConditionVariableSRW(&bed->condition, &bed->lock, FOREVER, 0);
  ReleaseSRWLockExclusive(&bed->lock);
}

void osWakeAll(atomic_uint *word) {
  Bed *bed = bedOf(word);
  // Whoever has read the old value is asleep once the lock is free.
  AcquireSRWLockExclusive(&bed->lock);
  ReleaseSRWLockExclusive(&bed->lock);
  WakeAllConditionVariable(&bed->condition);
}
