// A job is cut into shares, and each thread is dealt a run of neighbouring
// ones: its lane. Successive kernels cut their tensors alike, so a thread tends
// to read what it wrote. A thread whose lane is empty steals from the far end
// of the others'.
//
// A job ends when its shares are done, not when every thread has reported, so a
// worker that is asleep or descheduled delays nothing unless it holds a share.
// A worker reads the job only while it holds one, which makes arriving late
// harmless.

#include "runtime/x86/pool.h"
#include "runtime/float_state.h"
#include "runtime/os.h"
#include "runtime/x86/cpu.h"

#include <stdalign.h>
#include <string.h>

enum {
  /// The speed of one core, for estimating the time of a job.
  FlopsPerNanosecond = 80,
  BytesPerNanosecond = 20,
  /// A job this short gains less from other threads than reaching them costs.
  InlineNanoseconds = 12000,
  ShortestShareNanoseconds = 3000,
  /// Enough to even out uneven cores, and few enough to keep tiles whole.
  SharesPerThread = 4,
  /// Outlasts the gaps within a run, since waking a thread takes tens of
  /// microseconds.
  SpinNanoseconds = 1000000,
  SpinsPerYield = 1024,
};

/// A number that threads can wait on.
typedef struct {
  alignas(CacheLineBytes) atomic_uint value;
  atomic_uint sleepers;
} Counter;

/// The shares from `first` up to `end`.
typedef struct {
  alignas(8) uint32_t first;
  uint32_t end;
} Shares;

typedef struct {
  alignas(CacheLineBytes) _Atomic Shares unclaimed;
  Pool *pool;
  Thread thread;
} Lane;

struct Pool {
  int32_t threads;
  /// How many lanes have a thread; 0 until the workers have been started.
  int32_t running;
  atomic_bool stopping;
  /// Counts the jobs, to tell workers of a new one.
  Counter published;
  Counter unfinished;
  Job job;
  uint32_t parts;
  atomic_bool failed;
  /// The first is the caller's.
  Lane lanes[];
};

static void addAndWake(Counter *counter, unsigned amount) {
  atomic_fetch_add(&counter->value, amount);
  if (atomic_load(&counter->sleepers) != 0)
    osWakeAll(&counter->value);
}

/// Returns the counter's value once it is not `old`.
static unsigned awaitChange(Counter *counter, unsigned old) {
  for (int64_t deadline = 0;;) {
    for (int spin = 0; spin < SpinsPerYield; ++spin) {
      unsigned value = atomic_load(&counter->value);
      if (value != old)
        return value;
      cpuRelax();
    }
    int64_t now = osNanoseconds();
    if (deadline == 0)
      deadline = now + SpinNanoseconds;
    if (now < deadline) {
      osYield();
      continue;
    }
    atomic_fetch_add(&counter->sleepers, 1);
    osSleepOn(&counter->value, old);
    atomic_fetch_sub(&counter->sleepers, 1);
  }
}

static bool claimShare(Lane *lane, bool isOwner, uint32_t *share) {
  Shares shares = atomic_load(&lane->unclaimed);
  while (shares.first != shares.end) {
    Shares rest = shares;
    *share = isOwner ? rest.first++ : --rest.end;
    if (atomic_compare_exchange_weak(&lane->unclaimed, &shares, rest))
      return true;
  }
  return false;
}

static void drainLane(Pool *pool, Lane *lane, bool isOwner) {
  unsigned done = 0;
  for (uint32_t share; claimShare(lane, isOwner, &share); ++done)
    if (pool->job.kernel(pool->job.buffers, pool->job.sizes, share,
                         pool->parts))
      atomic_store(&pool->failed, true);
  if (done != 0)
    addAndWake(&pool->unfinished, -done);
}

static void work(Pool *pool, ptrdiff_t ownLane) {
  for (int32_t i = 0; i < pool->threads; ++i)
    drainLane(pool, &pool->lanes[(ownLane + i) % pool->threads], i == 0);
}

static void workerMain(void *argument) {
  Lane *lane = argument;
  Pool *pool = lane->pool;
  FloatState inherited;
  enterDefaultFloatState(&inherited);
  for (unsigned seen = 0;;) {
    seen = awaitChange(&pool->published, seen);
    if (atomic_load(&pool->stopping))
      return;
    work(pool, lane - pool->lanes);
  }
}

/// If the system refuses a thread, the others steal its shares.
static void startWorkers(Pool *pool) {
  for (pool->running = 1; pool->running < pool->threads; ++pool->running) {
    Lane *lane = &pool->lanes[pool->running];
    lane->pool = pool;
    lane->thread = (Thread){.main = workerMain, .argument = lane};
    if (!osStartThread(&lane->thread))
      return;
  }
}

Pool *createPool(int32_t threads) {
  size_t bytes = sizeof(Pool) + threads * sizeof(Lane);
  Pool *pool = osAllocate(bytes);
  if (!pool)
    return NULL;
  memset(pool, 0, bytes);
  pool->threads = threads;
  return pool;
}

void destroyPool(Pool *pool) {
  atomic_store(&pool->stopping, true);
  addAndWake(&pool->published, 1);
  for (int32_t i = 1; i < pool->running; ++i)
    osJoinThread(&pool->lanes[i].thread);
  osFree(pool);
}

static uint32_t countShares(int64_t threads, int64_t flops, int64_t bytes) {
  int64_t computing = flops / FlopsPerNanosecond;
  int64_t moving = bytes / BytesPerNanosecond;
  int64_t nanoseconds = computing > moving ? computing : moving;
  if (threads == 1 || nanoseconds < InlineNanoseconds)
    return 1;
  int64_t shares = nanoseconds / ShortestShareNanoseconds;
  if (shares >= threads * SharesPerThread)
    return threads * SharesPerThread;
  return shares < threads ? shares : shares - shares % threads;
}

static void dealShares(Pool *pool) {
  uint32_t first = 0, threads = pool->threads;
  for (uint32_t i = 0; i < threads; ++i) {
    // Rounded up, so that the caller always has a share.
    Shares shares = {first, (pool->parts * (i + 1) + threads - 1) / threads};
    atomic_store_explicit(&pool->lanes[i].unclaimed, shares,
                          memory_order_release);
    first = shares.end;
  }
}

bool runJob(Pool *pool, const Job *job, int64_t flops, int64_t bytes) {
  uint32_t parts = countShares(pool->threads, flops, bytes);
  if (parts == 1)
    return job->kernel(job->buffers, job->sizes, 0, 1) == 0;
  if (pool->running == 0)
    startWorkers(pool);

  pool->job = *job;
  pool->parts = parts;
  atomic_store_explicit(&pool->failed, false, memory_order_relaxed);
  atomic_store_explicit(&pool->unfinished.value, parts, memory_order_relaxed);
  dealShares(pool);
  addAndWake(&pool->published, 1);

  work(pool, 0);
  for (unsigned left = atomic_load(&pool->unfinished.value); left != 0;)
    left = awaitChange(&pool->unfinished, left);
  return !atomic_load(&pool->failed);
}
