// A number that threads can wait on.

#ifndef LAPIDARY_RUNTIME_CPU_COUNTER_H
#define LAPIDARY_RUNTIME_CPU_COUNTER_H

#include "runtime/os/os.h"

#include <stdalign.h>

typedef struct {
  alignas(CacheLineBytes) atomic_uint value;
  atomic_uint sleepers;
} Counter;

void addAndWake(Counter *counter, unsigned amount);

/// Returns the counter's value once it is not `old`. It spins before it sleeps.
unsigned awaitChange(Counter *counter, unsigned old);

#endif // LAPIDARY_RUNTIME_CPU_COUNTER_H
