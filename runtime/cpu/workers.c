#include "runtime/cpu/workers.h"
#include "runtime/arch/float_state.h"
#include "runtime/cpu/counter.h"
#include "runtime/os/lock.h"

#include <string.h>

// The padding keeps apart what different threads write.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding)
typedef struct Worker {
  Counter summons;
  /// NULL while it may be hired.
  alignas(CacheLineBytes) Employer *_Atomic employer;
  atomic_int place;
  atomic_bool stopping;
  /// The next that its employer has hired, and the next of the process.
  struct Worker *colleague, *_Atomic next;
  Thread thread;
  /// The employer whose memory it may be reading.
  alignas(CacheLineBytes) Employer *_Atomic visiting;
} Worker;

/// The list only grows while there are employers, so they read it unlocked.
static struct {
  Lock lock;
  int32_t employers;
  atomic_int count, limit, process;
  Worker *_Atomic first;
} staff;

static void workerMain(void *argument) {
  Worker *self = argument;
  FloatState inherited;
  enterDefaultFloatState(&inherited);
  for (unsigned seen = 0;;) {
    seen = awaitChange(&self->summons, seen);
    if (self->stopping)
      return;
    // Whoever retires has dismissed its workers first, and then awaits visits.
    Employer *employer = self->visiting = self->employer;
    if (employer && employer == self->employer)
      employer->work(employer, self->place);
    self->visiting = NULL;
  }
}

/// The child of a fork has the list, but not the threads.
static void forgetParentsWorkers(void) {
  int32_t process = osProcessNumber();
  if (staff.process == process)
    return;
  acquireLock(&staff.lock);
  if (staff.process != process) {
    staff.first = NULL;
    staff.count = 0;
    staff.process = process;
  }
  releaseLock(&staff.lock);
}

void enrolEmployer(Employer *employer) {
  acquireLock(&staff.lock);
  if (staff.employers++ == 0)
    staff.limit = osCoreCount() - 1;
  if (staff.limit < employer->wanted)
    staff.limit = employer->wanted;
  releaseLock(&staff.lock);
}

static void stopWorkers(void) {
  for (Worker *worker = staff.first; worker; worker = worker->next) {
    worker->stopping = true;
    addAndWake(&worker->summons, 1);
  }
  for (Worker *worker = staff.first, *next; worker; worker = next) {
    next = worker->next;
    osJoinThread(&worker->thread);
    osFree(worker);
  }
  staff.first = NULL;
  staff.count = 0;
}

void retireEmployer(Employer *employer) {
  // A worker may have died on a visit, or with a lock.
  if (osHasKilledThreads())
    return;
  forgetParentsWorkers();
  for (Worker *worker = staff.first; worker; worker = worker->next)
    while (worker->visiting == employer)
      osYield();
  acquireLock(&staff.lock);
  if (--staff.employers == 0)
    stopWorkers();
  releaseLock(&staff.lock);
}

static Worker *startWorker(void) {
  Worker *worker = osAllocate(sizeof *worker);
  if (!worker)
    return NULL;
  memset(worker, 0, sizeof *worker);
  worker->thread = (Thread){.main = workerMain, .argument = worker};
  if (osStartThread(&worker->thread))
    return worker;
  osFree(worker);
  return NULL;
}

/// Returns the worker at `link`, having started one there if the limit allows.
static Worker *reachWorker(Worker *_Atomic *link) {
  if (*link || staff.count >= staff.limit)
    return *link;
  acquireLock(&staff.lock);
  if (!*link && staff.count < staff.limit) {
    *link = startWorker();
    if (*link)
      ++staff.count;
    else // The system is not asked again in each kernel.
      staff.limit = staff.count;
  }
  releaseLock(&staff.lock);
  return *link;
}

/// Goes in the list's order, so that a worker tends to keep its place.
static void hire(Employer *employer) {
  if (employer->hiredCount == 0)
    forgetParentsWorkers();
  Worker *_Atomic *link = &staff.first;
  while (employer->hiredCount < employer->wanted) {
    Worker *worker = reachWorker(link);
    if (!worker)
      return;
    link = &worker->next;
    Employer *nobody = NULL;
    if (worker->employer ||
        !atomic_compare_exchange_strong(&worker->employer, &nobody, employer))
      continue;
    worker->place = ++employer->hiredCount;
    worker->colleague = employer->hired;
    employer->hired = worker;
  }
}

void summonWorkers(Employer *employer) {
  hire(employer);
  for (Worker *worker = employer->hired; worker; worker = worker->colleague)
    addAndWake(&worker->summons, 1);
}

void dismissWorkers(Employer *employer) {
  while (employer->hired) {
    Worker *worker = employer->hired;
    employer->hired = worker->colleague;
    worker->employer = NULL;
  }
  employer->hiredCount = 0;
}
