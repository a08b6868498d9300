// Stresses the thread pool alone: every share of every job must run once, with
// more threads than cores, and with workers that have gone to sleep.

#define _GNU_SOURCE

#include "runtime/cpu/pool.h"

#include <assert.h>
#include <signal.h>
#include <unistd.h>

enum { Cells = 61, Jobs = 20000 };

/// Adds 1 to the cells of its share. Fails in the share with cell `sizes[0]`.
static int32_t count(void *const *buffers, const int64_t *sizes, int64_t part,
                     int64_t parts, int64_t oneStream) {
  (void)oneStream;
  int *cells = buffers[0];
  int64_t first = Cells * part / parts, end = Cells * (part + 1) / parts;
  for (int64_t i = first; i < end; ++i)
    ++cells[i];
  return first <= sizes[0] && sizes[0] < end;
}

static void stress(Crew *crew) {
  int cells[Cells] = {0};
  void *buffers[] = {cells};
  for (int done = 0; done < Jobs; ++done) {
    if (done % 2000 == 0)
      usleep(3000);
    int64_t failing = done % 7 == 0 ? done % Cells : -1;
    Job job = {count, buffers, &failing, false};
    bool succeeded = pool.runJob(crew, &job, /*flops=*/done % 40 * 250000, 0);
    if (done % 5 == 4)
      pool.endRun(crew);
    assert(succeeded == (failing < 0));
    for (int i = 0; i < Cells; ++i)
      assert(cells[i] == done + 1);
  }
}

/// A worker that took this signal would end the process.
static void sendBlockedSignal(void) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  kill(getpid(), SIGUSR1);
  usleep(10000);
  int received;
  sigwait(&signals, &received);
  pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

int main(void) {
  for (int32_t threads = 1; threads <= 7; threads += threads / 2 + 1) {
    Crew *crew = pool.createCrew(threads);
    stress(crew);
    sendBlockedSignal();
    pool.destroyCrew(crew);
  }
  return 0;
}
