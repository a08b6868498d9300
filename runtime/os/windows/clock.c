#include "runtime/os/os.h"
#include "runtime/os/windows/system.h"

int64_t osNanoseconds(void) {
  enum { Billion = 1000000000 };
  int64_t ticks, rate;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  return ticks / rate * Billion + ticks % rate * Billion / rate;
}
