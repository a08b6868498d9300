// All that the runtime asks of the operating system. Each part is a file of
// its own in linux/ and in windows/, so a library imports only what it needs.

#ifndef LAPIDARY_RUNTIME_OS_OS_H
#define LAPIDARY_RUNTIME_OS_OS_H

#include "runtime/dispatch.h"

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

/// The physical cores that this process may use, but for the much slower ones;
/// at least 1.
int32_t osCoreCount(void);

typedef struct {
  void (*main)(void *argument);
  void *argument;
  /// These are the system's to use, and start as zero.
  uintptr_t handle;
  struct Launch *launch;
  atomic_bool hasReturned;
} Thread;

/// Starts a thread that receives none of the process's signals. `thread` must
/// stay where it is until it is joined.
bool osStartThread(Thread *thread);
/// Afterwards `main` has returned, or will never be called.
void osJoinThread(Thread *thread);

/// Whether the process is exiting, and has killed all threads but the caller.
bool osHasKilledThreads(void);

/// Offers this core to another thread that is ready to run.
void osYield(void);

// Sleeping.

/// Differs in the child of a fork, and is never 0.
int32_t osProcessNumber(void);

/// Sleeps if `word` holds `value`, until it is woken. It may return early.
void osSleepOn(atomic_uint *word, unsigned value);
void osWakeAll(atomic_uint *word);

// Libraries that are loaded at run time.

/// Loads a library for good, and never from the current directory. If it
/// cannot, adds the cause to the message, and returns NULL.
void *osLoadLibrary(const char *name, Error *error);
void *osFindFunction(void *library, const char *name);

/// Asks the system to let all threads use AMX's registers, for good.
bool osEnableTileRegisters(void);

// Files. Paths are UTF-8 on Windows.

#ifdef _WIN32
enum { PathSeparator = '\\' };
#else
enum { PathSeparator = '/' };
#endif
enum { MaxPathBytes = 4096 };

/// `data` is NULL for an empty file.
typedef struct {
  const void *data;
  int64_t bytes;
} Mapping;

/// Maps a whole file for reading. If it cannot, adds the cause to the message.
bool osMapFile(const char *path, Mapping *mapping, Error *error);
void osUnmapFile(Mapping mapping);

/// Gives a path in the folder of the library that holds `address`, or for NULL,
/// of the program.
bool osFindModule(const void *address, char path[MaxPathBytes]);

#endif // LAPIDARY_RUNTIME_OS_OS_H
