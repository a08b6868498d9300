#define _GNU_SOURCE

#include "runtime/os/os.h"

#include <time.h>

int64_t osNanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}
