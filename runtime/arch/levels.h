// The levels of the instruction set. Each has all the instructions of those
// below it, and may have extensions: optional sets of instructions, which count
// only in their order. x86/ and arm/ define these.

#ifndef LAPIDARY_RUNTIME_ARCH_LEVELS_H
#define LAPIDARY_RUNTIME_ARCH_LEVELS_H

#include <stdbool.h>
#include <stdint.h>

enum { HighestCpuLevel = 4 };

/// The lowest that a model can have code for.
extern const int32_t lowestCpuLevel;

/// The names of the levels and their extensions, as a message lists them.
extern const char cpuLevelChoices[];

/// `level` counts from 1.
const char *nameCpuLevel(int32_t level);

/// The highest level that both the CPU and the system support, from 1.
int32_t cpuLevel(void);

/// What follows the name of `level` for code with just so many `extensions`.
/// NULL if there can be no such code, or it has no name of its own.
const char *nameCpuExtensions(int32_t level, int32_t extensions);

/// Whether the CPU, which has `level`, also has the first `count` of that
/// level's extensions.
bool cpuHasExtensions(int32_t level, int32_t count);

/// Whether code with so many extensions uses registers that the system must
/// first be asked for.
bool needsTileRegisters(int32_t extensions);

/// Whether a core reads memory faster in one stream than in several.
bool cpuPrefersOneStream(void);

#endif // LAPIDARY_RUNTIME_ARCH_LEVELS_H
