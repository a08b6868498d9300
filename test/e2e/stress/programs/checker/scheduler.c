#include "test/e2e/stress/programs/checker/scheduler.h"

#include <assert.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum { MaxChoices = 4096, StackBytes = 1 << 16 };

/// The choices of this execution. It repeats the first `planned` of the one
/// before, and then takes the first option of each.
static struct {
  int taken, count;
} choices[MaxChoices];
static int made, planned;

typedef struct {
  ucontext_t context;
  void (*main)(void *);
  void *argument;
  /// NULL if it can run.
  const void *awaited;
  bool hasEnded;
  char stack[StackBytes];
} Coroutine;

static Coroutine threads[MaxThreads];
static ucontext_t explorer;
static int threadCount, current, preemptionsLeft;
static long executions;

void reportFault(const char *fault) {
  fprintf(stderr, "%s, in thread %d of execution %ld\n", fault, current,
          executions);
  _Exit(1);
}

int choose(int count) {
  if (count == 1)
    return 0;
  if (made == MaxChoices)
    reportFault("livelock");
  if (made >= planned) {
    choices[made].taken = 0;
    choices[made].count = count;
  }
  assert(choices[made].count == count && "the scenario is not deterministic");
  return choices[made++].taken;
}

/// Goes depth first.
static bool planNextExecution(void) {
  for (planned = made; planned > 0; --planned)
    if (++choices[planned - 1].taken < choices[planned - 1].count)
      return true;
  return false;
}

static bool canRun(int thread) {
  return !threads[thread].hasEnded && !threads[thread].awaited;
}

static void switchToAny(void) {
  int ready[MaxThreads], count = 0, self = current;
  for (int i = 0; i < threadCount; ++i)
    if (canRun((self + i) % threadCount))
      ready[count++] = (self + i) % threadCount;
  if (count == 0)
    reportFault("deadlock");
  current = ready[choose(count)];
  if (current == self)
    return;
  preemptionsLeft -= canRun(self);
  swapcontext(&threads[self].context, &threads[current].context);
}

void offerSwitch(void) {
  if (preemptionsLeft > 0)
    switchToAny();
}

void blockOn(const void *event) {
  threads[current].awaited = event;
  switchToAny();
}

void unblockAll(const void *event) {
  for (int i = 0; i < threadCount; ++i)
    if (threads[i].awaited == event)
      threads[i].awaited = NULL;
}

static void enterThread(void) {
  Coroutine *self = &threads[current];
  self->main(self->argument);
  self->hasEnded = true;
  unblockAll(self);
  if (current != 0)
    switchToAny();
  for (int i = 0; i < threadCount; ++i)
    if (!threads[i].hasEnded)
      reportFault("a thread outlives the scenario");
}

int currentThread(void) { return current; }

int startThread(void (*main)(void *), void *argument) {
  assert(threadCount < MaxThreads);
  Coroutine *thread = &threads[threadCount];
  thread->main = main;
  thread->argument = argument;
  thread->hasEnded = false;
  getcontext(&thread->context);
  thread->context.uc_link = &explorer;
  thread->context.uc_stack.ss_sp = thread->stack;
  thread->context.uc_stack.ss_size = StackBytes;
  makecontext(&thread->context, enterThread, 0);
  return threadCount++;
}

void awaitThread(int thread) {
  if (!threads[thread].hasEnded)
    blockOn(&threads[thread]);
}

void explore(void (*scenario)(void *), int preemptions) {
  do {
    ++executions;
    made = threadCount = current = 0;
    preemptionsLeft = preemptions;
    startThread(scenario, NULL);
    swapcontext(&explorer, &threads[0].context);
  } while (planNextExecution());
  printf("%ld\n", executions);
}
