// All that the runtime asks of the operating system.

#ifndef LAPIDARY_RUNTIME_OS_H
#define LAPIDARY_RUNTIME_OS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CacheLineBytes = 64 };

/// Returns memory that is aligned to a cache line, or NULL. A large block is
/// backed by huge pages where the system has them.
void *osAllocate(size_t bytes);
void osFree(void *memory);

/// Reads a clock that never goes back.
int64_t osNanoseconds(void);

/// The physical cores that this process may use; at least 1.
int32_t osCoreCount(void);

typedef struct {
  void (*main)(void *argument);
  void *argument;
  uintptr_t handle;
} Thread;

/// Starts a thread that receives none of the process's signals. `thread` must
/// stay where it is until it is joined.
bool osStartThread(Thread *thread);
void osJoinThread(Thread *thread);

/// Offers this core to another thread that is ready to run.
void osYield(void);

/// Sleeps if `word` holds `value`, until it is woken. It may return early.
void osSleepOn(atomic_uint *word, unsigned value);
void osWakeAll(atomic_uint *word);

#endif // LAPIDARY_RUNTIME_OS_H
