// Runs threads as coroutines, once for each combination of the choices that
// they meet.

#ifndef LAPIDARY_TEST_E2E_STRESS_PROGRAMS_CHECKER_SCHEDULER_H
#define LAPIDARY_TEST_E2E_STRESS_PROGRAMS_CHECKER_SCHEDULER_H

enum { MaxThreads = 5 };

/// As `check`, but it leaves the memory to the scenario.
void explore(void (*scenario)(void *), int preemptions);
_Noreturn void reportFault(const char *fault);

/// Returns a number below `count`: each in one execution or another.
int choose(int count);

/// The scenario's own thread is 0.
int currentThread(void);
int startThread(void (*main)(void *), void *argument);
void awaitThread(int thread);

/// Lets any other thread run first.
void offerSwitch(void);
void blockOn(const void *event);
void unblockAll(const void *event);

#endif // LAPIDARY_TEST_E2E_STRESS_PROGRAMS_CHECKER_SCHEDULER_H
