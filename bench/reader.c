// Reads memory as fast as a core can, in STREAMS streams at once.

#include <stdint.h>

typedef uint64_t Line __attribute__((vector_size(64)));

void readLines(const volatile Line *lines, int64_t count, int64_t passes) {
  // Odd, so that the streams do not compete for the same sets of a cache.
  int64_t length = (count / STREAMS - 1) | 1;
  for (int64_t pass = 0; pass < passes; ++pass) {
    for (int64_t i = 0; i < length; ++i)
      for (int64_t stream = 0; stream < STREAMS; ++stream)
        (void)lines[stream * length + i];
    for (int64_t i = STREAMS * length; i < count; ++i)
      (void)lines[i];
  }
}
