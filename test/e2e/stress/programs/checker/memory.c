#include "test/e2e/stress/programs/checker/memory.h"
#include "test/e2e/stress/programs/checker/scheduler.h"

#include <assert.h>
#include <string.h>

enum { MaxVariables = 48, MaxStores = 64, ShadowCount = 4096, WordBytes = 4 };

/// What a thread has learned of.
typedef struct {
  /// How many releases each thread had made, plus 1; or 0.
  uint8_t clocks[MaxThreads];
  /// For each variable, the oldest store that a load may read.
  uint8_t oldest[MaxVariables];
} View;

typedef struct {
  uint64_t value;
  /// What a load that acquires it learns.
  View released;
} Store;

struct Variable {
  const void *address;
  uint8_t latest, latestSequential, seenByWakers;
  Store stores[MaxStores];
};

/// The last accesses to a word, by the clocks of the threads that made them.
typedef struct {
  long execution;
  uintptr_t word;
  uint8_t reads[MaxThreads], writes[MaxThreads];
  bool isFreed;
} Shadow;

static View views[MaxThreads];
static Variable variables[MaxVariables], *lastLoaded[MaxThreads];
static int variableCount;
static Shadow shadows[ShadowCount];
static long execution;

void forgetMemory(void) {
  ++execution;
  variableCount = 0;
  memset(views, 0, sizeof views);
  for (int thread = 0; thread < MaxThreads; ++thread)
    views[thread].clocks[thread] = 1;
}

static void raiseTo(uint8_t *number, uint8_t least) {
  *number = *number < least ? least : *number;
}

static void learn(View *view, const View *news) {
  for (int i = 0; i < MaxThreads; ++i)
    raiseTo(&view->clocks[i], news->clocks[i]);
  for (int i = 0; i < MaxVariables; ++i)
    raiseTo(&view->oldest[i], news->oldest[i]);
}

static void release(int thread, View *to) {
  learn(to, &views[thread]);
  assert(views[thread].clocks[thread] < UINT8_MAX);
  ++views[thread].clocks[thread];
}

void synchronize(int from, int to) { release(from, &views[to]); }

static Shadow *findShadow(uintptr_t word) {
  for (uintptr_t i = word * 40503;; ++i) {
    Shadow *shadow = &shadows[i % ShadowCount];
    if (shadow->execution != execution)
      *shadow = (Shadow){.execution = execution, .word = word};
    if (shadow->word == word)
      return shadow;
  }
}

void accessPlain(const void *address, size_t bytes, Access access) {
  // What main() does before it explores is of no interest.
  if (execution == 0)
    return;
  int self = currentThread();
  const uint8_t *known = views[self].clocks;
  uintptr_t first = (uintptr_t)address, last = first + bytes - 1;
  for (uintptr_t word = first / WordBytes; word <= last / WordBytes; ++word) {
    Shadow *shadow = findShadow(word);
    if (shadow->isFreed)
      reportFault("use after free");
    for (int other = 0; other < MaxThreads; ++other)
      if (shadow->writes[other] > known[other] ||
          (access != Read && shadow->reads[other] > known[other]))
        reportFault("data race");
    (access == Read ? shadow->reads : shadow->writes)[self] = known[self];
    shadow->isFreed = access == Free;
  }
}

Variable *reach(const void *address, size_t bytes) {
  offerSwitch();
  // It races with what initializes or frees the memory, and with nothing else.
  accessPlain(address, bytes, Read);
  for (int i = 0; i < variableCount; ++i)
    if (variables[i].address == address)
      return &variables[i];
  assert(variableCount < MaxVariables);
  Variable *variable = &variables[variableCount++];
  memset(variable, 0, offsetof(Variable, stores[1]));
  variable->address = address;
  memcpy(&variable->stores[0].value, address, bytes);
  return variable;
}

static uint8_t *oldestOf(const Variable *variable) {
  return &views[currentThread()].oldest[variable - variables];
}

static uint64_t readStore(Variable *variable, int index, memory_order order) {
  *oldestOf(variable) = index;
  if (order != memory_order_relaxed && order != memory_order_release)
    learn(&views[currentThread()], &variable->stores[index].released);
  return variable->stores[index].value;
}

/// The sequentially consistent operations are ordered as they run.
uint64_t load(Variable *variable, memory_order order) {
  lastLoaded[currentThread()] = variable;
  if (order == memory_order_seq_cst)
    raiseTo(oldestOf(variable), variable->latestSequential);
  int staleness = choose(variable->latest - *oldestOf(variable) + 1);
  return readStore(variable, variable->latest - staleness, order);
}

void store(Variable *variable, uint64_t value, memory_order order) {
  *oldestOf(variable) = ++variable->latest;
  assert(variable->latest < MaxStores);
  Store *added = &variable->stores[variable->latest];
  *added = (Store){.value = value};
  if (order >= memory_order_release)
    release(currentThread(), &added->released);
  if (order == memory_order_seq_cst)
    variable->latestSequential = variable->latest;
  unblockAll(&variable->latest);
}

uint64_t peekLatest(const Variable *variable) {
  return variable->stores[variable->latest].value;
}

uint64_t replace(Variable *variable, uint64_t value, memory_order order) {
  uint64_t old = readStore(variable, variable->latest, order);
  store(variable, value, order);
  // It continues the release sequence.
  Store *added = &variable->stores[variable->latest];
  learn(&added->released, &added[-1].released);
  return old;
}

uint64_t compareAndReplace(Variable *variable, uint64_t expected,
                           uint64_t value, memory_order order,
                           memory_order failure) {
  return peekLatest(variable) == expected
             ? replace(variable, value, order)
             : readStore(variable, variable->latest, failure);
}

void sleepIfEqual(Variable *word, uint64_t value) {
  raiseTo(oldestOf(word), word->seenByWakers);
  if (load(word, memory_order_relaxed) != value)
    return;
  blockOn(&word->seenByWakers);
  raiseTo(oldestOf(word), word->seenByWakers);
}

void wakeSleepers(Variable *word) {
  raiseTo(&word->seenByWakers, *oldestOf(word));
  unblockAll(&word->seenByWakers);
}

void awaitNewerStore(void) {
  Variable *variable = lastLoaded[currentThread()];
  if (*oldestOf(variable) == variable->latest)
    blockOn(&variable->latest);
  ++*oldestOf(variable);
}
