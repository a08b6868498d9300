// The floating-point state of a thread, which a caller may have changed.

#ifndef LAPIDARY_RUNTIME_ARCH_FLOAT_STATE_H
#define LAPIDARY_RUNTIME_ARCH_FLOAT_STATE_H

#include <stdint.h>

typedef struct {
  /// The instruction set's own registers.
  uint32_t words[9];
} FloatState;

/// Rounds to nearest, masks exceptions, and keeps subnormals and the payloads
/// of NaNs on this thread.
///
/// The code that all targets share is built without floating-point
/// instructions, so only the back ends need this.
void enterDefaultFloatState(FloatState *saved);
void restoreFloatState(const FloatState *saved);

#endif // LAPIDARY_RUNTIME_ARCH_FLOAT_STATE_H
