// Reads memory as fast as a core can, in STREAMS streams at once.

#include <stdatomic.h>
#include <stdint.h>

#ifndef STREAMS
#define STREAMS 1
#endif

// No wider than a register, or the sum would be kept in memory.
#ifdef __AVX512F__
typedef uint32_t Vector __attribute__((vector_size(64)));
#else
typedef uint32_t Vector __attribute__((vector_size(32)));
#endif

enum { LineVectors = 64 / sizeof(Vector), Ahead = 4096 / STREAMS };

/// Goes round the `chunks` at `data` for as long as any are `wanted`, so that a
/// quick thread reads more than a slow one. Returns the sum of all their words.
uint32_t readChunks(const Vector *data, int64_t chunks, int64_t chunkBytes,
                    _Atomic int64_t *wanted) {
  int64_t step = chunkBytes / STREAMS / (int64_t)sizeof(Vector);
  Vector sums[LineVectors] = {0};
  for (int64_t chunk = 0; (*wanted)-- > 0; chunk = (chunk + 1) % chunks)
    for (int64_t i = 0; i < step; i += LineVectors)
      for (int64_t stream = 0; stream < STREAMS; ++stream) {
        const Vector *line = data + (stream * chunks + chunk) * step + i;
        __builtin_prefetch((const char *)line + Ahead, 0, 2);
        for (int j = 0; j < LineVectors; ++j)
          sums[j] += line[j];
      }
  uint32_t total = 0;
  for (int j = 0; j < LineVectors; ++j)
    for (unsigned lane = 0; lane < sizeof(Vector) / sizeof total; ++lane)
      total += sums[j][lane];
  return total;
}
