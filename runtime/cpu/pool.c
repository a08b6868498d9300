// A job is cut into shares, and each thread is dealt a run of neighbouring
// ones: its lane. Successive kernels cut their tensors alike, so a thread tends
// to read what it wrote. A thread whose lane is empty steals from the far end
// of the others'.
//
// A job ends when its shares are done, not when every thread has reported, so a
// worker that is asleep or descheduled delays nothing unless it holds a share.
// A worker reads the job only while it holds one, which makes arriving late
// harmless.

#include "runtime/cpu/pool.h"
#include "runtime/cpu/counter.h"
#include "runtime/cpu/workers.h"

#include <string.h>

enum {
  /// The speed of one core, for estimating the time of a job.
  FlopsPerNanosecond = 80,
  BytesPerNanosecond = 20,
  /// A job this short gains less from other threads than reaching them costs.
  InlineNanoseconds = 12000,
  ShortestShareNanoseconds = 3000,
  /// Enough to even out uneven cores.
  SharesPerThread = 16,
};

/// The shares from `first` up to `end`.
typedef struct {
  alignas(8) uint32_t first;
  uint32_t end;
} Shares;

typedef struct {
  alignas(CacheLineBytes) _Atomic Shares unclaimed;
} Lane;

struct Crew {
  /// First, so that a worker finds the crew from it.
  Employer employer;
  int32_t threads;
  Counter unfinished;
  Job job;
  uint32_t parts;
  atomic_bool failed;
  /// The first is the caller's.
  Lane lanes[];
};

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

static void drainLane(Crew *crew, Lane *lane, bool isOwner) {
  unsigned done = 0;
  for (uint32_t share; claimShare(lane, isOwner, &share); ++done)
    if (crew->job.kernel(crew->job.buffers, crew->job.sizes, share, crew->parts,
                         crew->job.oneStream))
      atomic_store(&crew->failed, true);
  if (done != 0)
    addAndWake(&crew->unfinished, -done);
}

/// The shares of a lane that has no thread are all stolen.
static void work(Employer *employer, int32_t ownLane) {
  Crew *crew = (Crew *)employer;
  for (int32_t i = 0; i < crew->threads; ++i)
    drainLane(crew, &crew->lanes[(ownLane + i) % crew->threads], i == 0);
}

static Crew *createCrew(int32_t threads) {
  size_t bytes = sizeof(Crew) + threads * sizeof(Lane);
  Crew *crew = osAllocate(bytes);
  if (!crew)
    return NULL;
  memset(crew, 0, bytes);
  crew->employer = (Employer){.work = work, .wanted = threads - 1};
  crew->threads = threads;
  if (threads > 1)
    enrolEmployer(&crew->employer);
  return crew;
}

static void destroyCrew(Crew *crew) {
  if (crew->threads > 1)
    retireEmployer(&crew->employer);
  osFree(crew);
}

static uint32_t countShares(int64_t threads, int64_t flops, int64_t bytes) {
  int64_t computing = flops / FlopsPerNanosecond;
  int64_t moving = bytes / BytesPerNanosecond;
  int64_t nanoseconds = computing + moving;
  if (threads == 1 || nanoseconds < InlineNanoseconds)
    return 1;
  int64_t shares = nanoseconds / ShortestShareNanoseconds;
  if (shares >= threads * SharesPerThread)
    return threads * SharesPerThread;
  return shares < threads ? shares : shares - shares % threads;
}

static void dealShares(Crew *crew) {
  uint32_t first = 0, threads = crew->threads;
  for (uint32_t i = 0; i < threads; ++i) {
    // Rounded up, so that the caller always has a share.
    Shares shares = {first, (crew->parts * (i + 1) + threads - 1) / threads};
    atomic_store_explicit(&crew->lanes[i].unclaimed, shares,
                          memory_order_release);
    first = shares.end;
  }
}

static bool runJob(Crew *crew, const Job *job, int64_t flops, int64_t bytes) {
  uint32_t parts = countShares(crew->threads, flops, bytes);
  if (parts == 1)
    return job->kernel(job->buffers, job->sizes, 0, 1, job->oneStream) == 0;

  crew->job = *job;
  crew->parts = parts;
  atomic_store_explicit(&crew->failed, false, memory_order_relaxed);
  atomic_store_explicit(&crew->unfinished.value, parts, memory_order_relaxed);
  dealShares(crew);
  summonWorkers(&crew->employer);

  work(&crew->employer, 0);
  for (unsigned left = atomic_load(&crew->unfinished.value); left != 0;)
    left = awaitChange(&crew->unfinished, left);
  return !atomic_load(&crew->failed);
}

static void endRun(Crew *crew) { dismissWorkers(&crew->employer); }

const Pool pool = {createCrew, destroyCrew, runJob, endRun};
