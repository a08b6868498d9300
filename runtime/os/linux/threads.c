#define _GNU_SOURCE

#include "runtime/os/linux/cpus.h"
#include "runtime/os/os.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

/// A worker serves every thread, though the one that starts it may be pinned.
/// The worker cannot do this itself: it would first wait for that busy CPU.
static void addMainThreadsCpus(pthread_t worker) {
  cpu_set_t own[MaxCpus / CPU_SETSIZE], mains[MaxCpus / CPU_SETSIZE];
  if (sched_getaffinity(0, sizeof own, own) != 0 ||
      sched_getaffinity(getpid(), sizeof mains, mains) != 0)
    return;
  CPU_OR_S(sizeof own, own, own, mains);
  pthread_setaffinity_np(worker, sizeof own, own);
}

static void *enterThread(void *argument) {
  Thread *thread = argument;
  thread->main(thread->argument);
  return NULL;
}

bool osStartThread(Thread *thread) {
  // A thread inherits its mask, so no signal can reach it as it starts.
  sigset_t all, callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  int status = pthread_create(&thread->handle, NULL, enterThread, thread);
  pthread_sigmask(SIG_SETMASK, &callers, NULL);
  if (status == 0)
    addMainThreadsCpus(thread->handle);
  return status == 0;
}

void osJoinThread(Thread *thread) { pthread_join(thread->handle, NULL); }

bool osHasKilledThreads(void) { return false; }

void osYield(void) { sched_yield(); }
