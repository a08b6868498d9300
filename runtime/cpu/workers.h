// The worker threads of a process, which all its sessions hire from.

#ifndef LAPIDARY_RUNTIME_CPU_WORKERS_H
#define LAPIDARY_RUNTIME_CPU_WORKERS_H

#include <stdint.h>

/// One who hires. Only one thread at a time may call the functions on it.
typedef struct Employer {
  /// What a summoned worker calls; `place` counts them from 1. The call may
  /// come late, and then with any place, but not after `retireEmployer`.
  void (*work)(struct Employer *self, int32_t place);
  int32_t wanted;
  /// These start as zero.
  int32_t hiredCount;
  struct Worker *hired;
} Employer;

/// Lets the process have `wanted` workers, or one less than its cores if that
/// is more. They start when they are first hired.
void enrolEmployer(Employer *employer);

/// The workers end with the last employer.
void retireEmployer(Employer *employer);

/// Hires what idle workers it can, up to `wanted`, and has each call `work`.
void summonWorkers(Employer *employer);
void dismissWorkers(Employer *employer);

#endif // LAPIDARY_RUNTIME_CPU_WORKERS_H
