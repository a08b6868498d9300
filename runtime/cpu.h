// The processor: its instruction set and its floating-point state.

#ifndef LAPIDARY_RUNTIME_CPU_H
#define LAPIDARY_RUNTIME_CPU_H

#include <stdint.h>

enum { HighestCpuLevel = 4 };

/// The highest x86-64 level that both the CPU and the system support, from 1.
int32_t cpuLevel(void);

/// Tells the core that this thread is waiting in a loop.
static inline void cpuRelax(void) { __builtin_ia32_pause(); }

typedef struct {
  uint32_t sse;
  uint16_t x87Control;
  /// Saved only if the control word is not the default.
  uint32_t x87Environment[7];
} FloatState;

/// Rounds to nearest, masks exceptions and keeps subnormals on this thread.
///
/// The runtime is built without floating-point instructions, so only the calls
/// into generated code need this.
void enterDefaultFloatState(FloatState *saved);
void restoreFloatState(const FloatState *saved);

#endif // LAPIDARY_RUNTIME_CPU_H
