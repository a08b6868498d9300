// A stateless model checker for C11 atomics. The code under test is compiled
// with ThreadSanitizer's instrumentation, but linked with this folder in place
// of its library and of the operating system. A scenario is then run for each
// choice of which thread goes on, and of which store a load reads.

#ifndef LAPIDARY_TEST_E2E_STRESS_PROGRAMS_CHECKER_CHECKER_H
#define LAPIDARY_TEST_E2E_STRESS_PROGRAMS_CHECKER_CHECKER_H

/// Tries every execution in which a thread that could go on is stopped at most
/// `preemptions` times, and prints their number. A data race, a use after free
/// or a deadlock ends the process with a message.
void check(void (*scenario)(void), int preemptions);

#endif // LAPIDARY_TEST_E2E_STRESS_PROGRAMS_CHECKER_CHECKER_H
