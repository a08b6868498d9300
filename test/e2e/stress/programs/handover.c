// handover SCENARIO COUNT: passes data between the pool's threads through plain
// memory, so that a missing release or acquire is a data race. It runs on real
// threads under ThreadSanitizer, or with CHECKED, under checker/.

#include "runtime/cpu/pool.h"
#include "runtime/os/os.h"

#ifdef CHECKED
#include "test/e2e/stress/programs/checker/checker.h"
#endif

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/// The pool cuts a job of this much work into four shares for two threads, and
/// into three for three.
enum { Cells = 4, Flops = 1000000 };

/// Gives each cell 1 more than its mirror image has, which another thread is
/// likely to have written. The share with the last cell fails if `sizes[0]`.
static int32_t mirror(void *const *buffers, const int64_t *sizes, int64_t part,
                      int64_t parts, int64_t oneStream) {
  (void)oneStream;
  const int *from = buffers[0];
  int *to = buffers[1];
  for (int64_t i = Cells * part / parts; i < Cells * (part + 1) / parts; ++i)
    to[i] = from[Cells - 1 - i] + 1;
#ifndef CHECKED
  // On a busy machine the caller would else take every share.
  osYield();
#endif
  return sizes[0] && part == parts - 1;
}

/// Each job reads what the one before it wrote.
static void run(Crew *crew, int jobs) {
  int cells[2][Cells] = {0};
  for (int done = 0; done < jobs; ++done) {
    void *buffers[] = {cells[done % 2], cells[1 - done % 2]};
    int64_t fails = done == 0;
    Job job = {mirror, buffers, &fails, false};
    assert(pool.runJob(crew, &job, Flops, 0) == !fails);
  }
  pool.endRun(crew);
  for (int i = 0; i < Cells; ++i)
    assert(cells[jobs % 2][i] == jobs);
}

static void useCrew(int32_t threads, int jobs) {
  Crew *crew = pool.createCrew(threads);
  run(crew, jobs);
  pool.destroyCrew(crew);
}

/// The idle crew keeps the worker alive while the other crew is freed.
static void chain(void) {
  Crew *idle = pool.createCrew(2);
  useCrew(2, 2);
  pool.destroyCrew(idle);
}

static void trio(void) { useCrew(3, 1); }

static void rival(void *unused) {
  (void)unused;
  useCrew(2, 1);
}

/// Two callers race to start, hire and stop the workers.
static void rivals(void) {
  Thread other = {.main = rival};
  assert(osStartThread(&other));
  rival(NULL);
  osJoinThread(&other);
}

int main(int argc, char **argv) {
  assert(argc == 3);
  void (*scenario)(void) = strcmp(argv[1], "chain") == 0  ? chain
                           : strcmp(argv[1], "trio") == 0 ? trio
                                                          : rivals;
  int count = (int)strtol(argv[2], NULL, 10);
#ifdef CHECKED
  check(scenario, /*preemptions=*/count);
#else
  while (count-- > 0)
    scenario();
#endif
  return 0;
}
