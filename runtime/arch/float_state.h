// The floating-point state of a thread, which a caller may have changed.

#ifndef LAPIDARY_RUNTIME_ARCH_FLOAT_STATE_H
#define LAPIDARY_RUNTIME_ARCH_FLOAT_STATE_H

#include <stdint.h>

typedef struct {
  uint32_t sse;
  uint16_t x87Control;
  /// Saved only if the control word is not the default.
  uint32_t x87Environment[7];
} FloatState;

/// Rounds to nearest, masks exceptions and keeps subnormals on this thread.
///
/// The code that both targets share is built without floating-point
/// instructions, so only the back ends need this.
void enterDefaultFloatState(FloatState *saved);
void restoreFloatState(const FloatState *saved);

#endif // LAPIDARY_RUNTIME_ARCH_FLOAT_STATE_H
