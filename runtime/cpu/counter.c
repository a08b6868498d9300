// A waker changes the value and then looks for sleepers; a sleeper signs up and
// then looks at the value. One of them sees the other only because all four
// accesses are sequentially consistent: a release may be passed by a later
// load.

#include "runtime/cpu/counter.h"
#include "runtime/arch/relax.h"

enum {
  /// Outlasts the gaps within a run, since waking a thread takes tens of
  /// microseconds.
  SpinNanoseconds = 1000000,
  SpinsPerYield = 1024,
};

void addAndWake(Counter *counter, unsigned amount) {
  atomic_fetch_add(&counter->value, amount);
  if (atomic_load(&counter->sleepers) != 0)
    osWakeAll(&counter->value);
}

unsigned awaitChange(Counter *counter, unsigned old) {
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
    if (atomic_load(&counter->value) == old)
      osSleepOn(&counter->value, old);
    atomic_fetch_sub(&counter->sleepers, 1);
  }
}
