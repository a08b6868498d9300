// The processor's instruction set.

#ifndef LAPIDARY_RUNTIME_ARCH_LEVELS_H
#define LAPIDARY_RUNTIME_ARCH_LEVELS_H

#include <stdbool.h>
#include <stdint.h>

/// The highest x86-64 level that both the CPU and the system support, from 1.
int32_t cpuLevel(void);

/// Whether the CPU, which has level 3 or 4, has VNNI for that level's vectors.
bool cpuHasVnni(int32_t level);

/// Tells the core that this thread is waiting in a loop.
static inline void cpuRelax(void) { __builtin_ia32_pause(); }

#endif // LAPIDARY_RUNTIME_ARCH_LEVELS_H
