// What the pool asks of os/ and arch/, on a machine of two cores whose clock
// stands still.

#include "runtime/arch/float_state.h"
#include "runtime/arch/relax.h"
#include "runtime/os/os.h"
#include "test/e2e/stress/programs/checker/checker.h"
#include "test/e2e/stress/programs/checker/memory.h"
#include "test/e2e/stress/programs/checker/scheduler.h"

#include <assert.h>
#include <stdalign.h>

enum { MaxBlocks = 8, BlockBytes = 8 * CacheLineBytes };

/// No block is used twice in an execution, so every late access is seen.
static alignas(CacheLineBytes) char blocks[MaxBlocks][BlockBytes];
static int blockCount;

static void (*checked)(void);

static void runAfresh(void *unused) {
  (void)unused;
  forgetMemory();
  blockCount = 0;
  checked();
}

void check(void (*scenario)(void), int preemptions) {
  checked = scenario;
  explore(runAfresh, preemptions);
}

void *osAllocate(size_t bytes) {
  assert(bytes <= BlockBytes && blockCount < MaxBlocks);
  return blocks[blockCount++];
}

void osFree(void *memory) { accessPlain(memory, BlockBytes, Free); }

bool osStartThread(Thread *thread) {
  int started = startThread(thread->main, thread->argument);
  thread->handle = started;
  synchronize(currentThread(), started);
  return true;
}

void osJoinThread(Thread *thread) {
  awaitThread((int)thread->handle);
  synchronize((int)thread->handle, currentThread());
}

void osSleepOn(atomic_uint *word, unsigned value) {
  sleepIfEqual(reach(word, sizeof *word), value);
}

void osWakeAll(atomic_uint *word) { wakeSleepers(reach(word, sizeof *word)); }
void osYield(void) { awaitNewerStore(); }

int64_t osNanoseconds(void) { return 1; }
int32_t osCoreCount(void) { return 2; }
int32_t osProcessNumber(void) { return 1; }
bool osHasKilledThreads(void) { return false; }
void enterDefaultFloatState(FloatState *saved) { (void)saved; }
void cpuRelax(void) {}
