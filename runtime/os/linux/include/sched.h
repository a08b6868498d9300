#pragma once

#include <sys/types.h>

#define CPU_SETSIZE 1024

typedef struct {
  unsigned long bits[CPU_SETSIZE / 64];
} cpu_set_t;

#define CPU_ISSET_S(cpu, bytes, set)                                           \
  ((((const unsigned long *)(set))[(cpu) / 64] >> (cpu) % 64 & 1) != 0)
#define CPU_SET_S(cpu, bytes, set)                                             \
  (((unsigned long *)(set))[(cpu) / 64] |= 1UL << (cpu) % 64)
#define CPU_OR_S(bytes, to, lhs, rhs)                                          \
  for (size_t word = 0; word < (bytes) / 8; ++word)                            \
  ((unsigned long *)(to))[word] =                                              \
      ((unsigned long *)(lhs))[word] | ((unsigned long *)(rhs))[word]

int sched_getaffinity(pid_t, size_t, cpu_set_t *);
int sched_yield(void);
