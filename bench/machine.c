// Measures the float32 FMA peak and the memory read bandwidth of this machine.
// Usage: machine THREADS. Prints FLOP/s and bytes/s. Build with -O2
// -march=native -ffp-contract=fast.

#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX__)
#define LANES 8
#else
#define LANES 4
#endif

typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));

enum {
  MaxThreads = 1024,
  Trials = 7,
  // Enough independent sums to hide the latency of two FMA units, and few
  // enough to stay in 16 registers.
  Chains = 12,
  Steps = 10 * 1000 * 1000,
  // One core's prefetchers keep more lines in flight over several streams.
  Streams = 4,
  // Well beyond the last-level cache.
  BufferBytes = 1 << 30,
};

typedef struct {
  const Vector *data;
  size_t streamLength;
  // Volatile, so that the compiler can neither fold nor drop the work.
  volatile float seed;
  volatile float result;
} Task;

static void keep(Task *t, Vector value) {
  for (int lane = 0; lane < LANES; ++lane)
    t->result += value[lane];
}

static void *multiplyAndAdd(void *argument) {
  Task *t = argument;
  Vector factor = (Vector){0} + t->seed, sums[Chains], total = {0};
#pragma GCC unroll 16
  for (int c = 0; c < Chains; ++c)
    sums[c] = factor + (float)c;
  for (int step = 0; step < Steps; ++step) {
#pragma GCC unroll 16
    for (int c = 0; c < Chains; ++c)
      sums[c] = sums[c] * factor + factor;
  }
#pragma GCC unroll 16
  for (int c = 0; c < Chains; ++c)
    total += sums[c];
  keep(t, total);
  return NULL;
}

static void *readMemory(void *argument) {
  Task *t = argument;
  Vector sums[Streams] = {{0}};
  for (size_t i = 0; i < t->streamLength; ++i) {
#pragma GCC unroll 16
    for (int s = 0; s < Streams; ++s)
      sums[s] += t->data[s * t->streamLength + i];
  }
#pragma GCC unroll 16
  for (int s = 0; s < Streams; ++s)
    keep(t, sums[s]);
  return NULL;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static _Noreturn void fail(const char *message) {
  fprintf(stderr, "%s\n", message);
  _Exit(1);
}

/// The shortest time in which the threads all finish their tasks.
static double bestSeconds(void *(*work)(void *), Task *tasks, int count) {
  double best = 0;
  for (int trial = 0; trial < Trials; ++trial) {
    pthread_t threads[MaxThreads];
    double start = now();
    for (int i = 0; i < count; ++i)
      if (pthread_create(&threads[i], NULL, work, &tasks[i]) != 0)
        fail("cannot start a thread");
    for (int i = 0; i < count; ++i)
      pthread_join(threads[i], NULL);
    double seconds = now() - start;
    if (trial == 0 || seconds < best)
      best = seconds;
  }
  return best;
}

int main(int argc, char **argv) {
  long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
  if (count < 1 || count > MaxThreads)
    fail("usage: machine THREADS");

  Vector *buffer = aligned_alloc(sizeof(Vector), BufferBytes);
  if (!buffer)
    fail("out of memory");
  // Untouched pages would all map to one cached page of zeros.
  memset(buffer, 0x3c, BufferBytes);

  static Task tasks[MaxThreads];
  // Odd, so that the streams do not compete for the same cache sets.
  size_t length = (BufferBytes / sizeof(Vector) / count / Streams - 1024) | 1;
  for (int i = 0; i < count; ++i)
    tasks[i] = (Task){buffer + length * Streams * i, length, 0.5f, 0};

  double flops = 2.0 * LANES * Chains * Steps * (double)count;
  double bytes = (double)(sizeof(Vector) * length * Streams * count);
  printf("%.6g %.6g\n", flops / bestSeconds(multiplyAndAdd, tasks, (int)count),
         bytes / bestSeconds(readMemory, tasks, (int)count));
  free(buffer);
  return 0;
}
