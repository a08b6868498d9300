#include "runtime/os/os.h"
#include "runtime/os/windows/system.h"

#include <string.h>

enum { Billion = 1000000000 };
enum { IsCore = 0, MaxRecords = 512 };
enum { StackBytes = 1 << 20, SizeIsReservation = 0x10000 };

/// Counts within the caller's processor group, where new threads start.
int32_t osCoreCount(void) {
  ProcessorRecord records[MaxRecords];
  uint32_t bytes = sizeof records;
  uint64_t allowed, all;
  if (!GetLogicalProcessorInformation(records, &bytes) ||
      !GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all))
    return 1;
  // The mask is 0 for a process that has threads in several groups.
  int32_t count = 0;
  for (size_t i = 0; i < bytes / sizeof *records; ++i)
    count += records[i].relationship == IsCore &&
             (!allowed || records[i].processors & allowed);
  return count > 0 ? count : 1;
}

/// A thread can neither begin nor end while a DLL's finalizer runs, and that
/// may be who joins it. So the two race for `thread`, and the loser frees this.
typedef struct Launch {
  Thread *_Atomic thread;
  /// Keeps this code loaded until the thread has left it.
  Handle module;
} Launch;

static Thread *claim(Launch *launch) {
  Thread *thread = atomic_exchange(&launch->thread, NULL);
  if (!thread)
    osFree(launch);
  return thread;
}

static uint32_t enterThread(void *launch) {
  Handle module = ((Launch *)launch)->module;
  Thread *thread = claim(launch);
  if (thread) {
    thread->main(thread->argument);
    thread->hasReturned = true;
  }
  FreeLibraryAndExitThread(module, 0);
  return 0;
}

bool osStartThread(Thread *thread) {
  Launch *launch = thread->launch = osAllocate(sizeof *launch);
  if (!launch)
    return false;
  launch->thread = thread;
  GetModuleHandleExW(ModuleFromAddress, "", &launch->module);
  thread->handle = (uintptr_t)CreateThread(NULL, StackBytes, enterThread,
                                           launch, SizeIsReservation, NULL);
  if (thread->handle == 0) {
    FreeLibrary(launch->module);
    osFree(launch);
  }
  return thread->handle != 0;
}

/// Wine can crash if the process exits while a thread is ending. In a finalizer
/// none can end, so after one wait in vain the threads that follow get none.
static void awaitEnd(Handle thread) {
  enum { PatienceMilliseconds = 200, HasEnded = 0 };
  static _Atomic int64_t nextWait;
  if (osNanoseconds() >= nextWait &&
      WaitForSingleObject(thread, PatienceMilliseconds) != HasEnded)
    nextWait = osNanoseconds() + Billion;
}

void osJoinThread(Thread *thread) {
  Handle handle = (Handle)thread->handle; // NOLINT(performance-no-int-to-ptr)
  bool hasBegun = !claim(thread->launch);
  while (hasBegun && !thread->hasReturned)
    WaitForSingleObject(handle, 1);
  awaitEnd(handle);
  CloseHandle(handle);
}

/// Windows kills them before it runs the finalizers of DLLs.
bool osHasKilledThreads(void) {
  Handle system = NULL;
  GetModuleHandleExW(KeepReferenceCount, L"ntdll.dll", &system);
  void *address = GetProcAddress(system, "RtlDllShutdownInProgress");
  bool (*isShuttingDown)(void);
  memcpy(&isShuttingDown, &address, sizeof address);
  return isShuttingDown();
}

void osYield(void) { SwitchToThread(); }
