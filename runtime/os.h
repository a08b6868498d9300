// All that the runtime asks of the operating system. Each part is a file of
// its own, so that a library imports only what its target needs.

#ifndef LAPIDARY_RUNTIME_OS_H
#define LAPIDARY_RUNTIME_OS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Memory.

enum { CacheLineBytes = 64 };

/// Returns memory that is aligned to a cache line, or NULL. A large block is
/// backed by huge pages where the system has them.
void *osAllocate(size_t bytes);
void osFree(void *memory);

// Threads.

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

// Libraries that are loaded at run time.

/// Loads a library for good. Returns NULL, and a `reason` that lasts until the
/// next call, if it cannot.
void *osLoadLibrary(const char *name, const char **reason);

typedef struct {
  const char *name;
  /// The function pointer that is to be set.
  void *pointer;
} Import;

/// Sets every pointer. Returns NULL, or the name of a function that is missing.
const char *osImport(void *library, const Import *imports, size_t count);

/// The one lock over what the sessions of a process load and share.
void osLockLoading(void);
void osUnlockLoading(void);

#endif // LAPIDARY_RUNTIME_OS_H
