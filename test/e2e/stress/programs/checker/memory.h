// The memory model. Each atomic variable keeps all its stores, and a load may
// read any that C11's orders have not yet hidden from its thread. A plain
// access is checked for races with vector clocks.
//
// Left out: a load that reads a later store (load buffering), stores to one
// variable that take effect in another order than they ran, fences, and a
// compare-and-exchange that fails spuriously or on a stale value.

#ifndef LAPIDARY_TEST_E2E_STRESS_PROGRAMS_CHECKER_MEMORY_H
#define LAPIDARY_TEST_E2E_STRESS_PROGRAMS_CHECKER_MEMORY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// Starts an execution. Atomic variables go back to what their memory holds,
/// which no atomic store changes.
void forgetMemory(void);

/// All that `from` has done so far happens before what `to` does next.
void synchronize(int from, int to);

typedef enum { Read, Write, Free } Access;
void accessPlain(const void *address, size_t bytes, Access access);

typedef struct Variable Variable;

/// Begins an atomic operation, before which another thread may run.
Variable *reach(const void *address, size_t bytes);

uint64_t load(Variable *variable, memory_order order);
void store(Variable *variable, uint64_t value, memory_order order);
uint64_t peekLatest(const Variable *variable);
/// A read-modify-write. Returns the value that it replaces.
uint64_t replace(Variable *variable, uint64_t value, memory_order order);
uint64_t compareAndReplace(Variable *variable, uint64_t expected,
                           uint64_t value, memory_order order,
                           memory_order failure);

/// A futex with the weakest promise: a sleeper that comes after a waker sees
/// the word as that did. It orders nothing else.
void sleepIfEqual(Variable *word, uint64_t value);
void wakeSleepers(Variable *word);

/// For a thread that spins: waits until its last load would read a newer store.
void awaitNewerStore(void);

#endif // LAPIDARY_TEST_E2E_STRESS_PROGRAMS_CHECKER_MEMORY_H
