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
  const Vector *Data;
  size_t StreamLength;
  // Volatile, so that the compiler can neither fold nor drop the work.
  volatile float Seed;
  volatile float Result;
} Task;

static void keep(Task *T, Vector Value) {
  for (int Lane = 0; Lane < LANES; ++Lane)
    T->Result += Value[Lane];
}

static void *multiplyAndAdd(void *Argument) {
  Task *T = Argument;
  Vector Factor = (Vector){0} + T->Seed, Sums[Chains], Total = {0};
#pragma GCC unroll 16
  for (int C = 0; C < Chains; ++C)
    Sums[C] = Factor + (float)C;
  for (int Step = 0; Step < Steps; ++Step) {
#pragma GCC unroll 16
    for (int C = 0; C < Chains; ++C)
      Sums[C] = Sums[C] * Factor + Factor;
  }
#pragma GCC unroll 16
  for (int C = 0; C < Chains; ++C)
    Total += Sums[C];
  keep(T, Total);
  return NULL;
}

static void *readMemory(void *Argument) {
  Task *T = Argument;
  Vector Sums[Streams] = {{0}};
  for (size_t I = 0; I < T->StreamLength; ++I) {
#pragma GCC unroll 16
    for (int S = 0; S < Streams; ++S)
      Sums[S] += T->Data[S * T->StreamLength + I];
  }
#pragma GCC unroll 16
  for (int S = 0; S < Streams; ++S)
    keep(T, Sums[S]);
  return NULL;
}

static double now(void) {
  struct timespec Time;
  clock_gettime(CLOCK_MONOTONIC, &Time);
  return (double)Time.tv_sec + 1e-9 * (double)Time.tv_nsec;
}

static _Noreturn void fail(const char *Message) {
  fprintf(stderr, "%s\n", Message);
  exit(1);
}

/// The shortest time in which the threads all finish their tasks.
static double bestSeconds(void *(*Work)(void *), Task *Tasks, int Count) {
  double Best = 0;
  for (int Trial = 0; Trial < Trials; ++Trial) {
    pthread_t Threads[MaxThreads];
    double Start = now();
    for (int I = 0; I < Count; ++I)
      if (pthread_create(&Threads[I], NULL, Work, &Tasks[I]) != 0)
        fail("cannot start a thread");
    for (int I = 0; I < Count; ++I)
      pthread_join(Threads[I], NULL);
    double Seconds = now() - Start;
    if (Trial == 0 || Seconds < Best)
      Best = Seconds;
  }
  return Best;
}

int main(int argc, char **argv) {
  long Count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
  if (Count < 1 || Count > MaxThreads)
    fail("usage: machine THREADS");

  Vector *Buffer = aligned_alloc(sizeof(Vector), BufferBytes);
  if (!Buffer)
    fail("out of memory");
  // Untouched pages would all map to one cached page of zeros.
  memset(Buffer, 0x3c, BufferBytes);

  static Task Tasks[MaxThreads];
  // Odd, so that the streams do not compete for the same cache sets.
  size_t Length = (BufferBytes / sizeof(Vector) / Count / Streams - 1024) | 1;
  for (int I = 0; I < Count; ++I)
    Tasks[I] = (Task){Buffer + Length * Streams * I, Length, 0.5f, 0};

  double Flops = 2.0 * LANES * Chains * Steps * (double)Count;
  double Bytes = (double)(sizeof(Vector) * Length * Streams * Count);
  printf("%.6g %.6g\n", Flops / bestSeconds(multiplyAndAdd, Tasks, (int)Count),
         Bytes / bestSeconds(readMemory, Tasks, (int)Count));
  free(Buffer);
  return 0;
}
