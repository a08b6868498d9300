#include "runtime/arch/float_state.h"

/// The words of a `FloatState`. The x87's environment takes seven, and is saved
/// only if its control word is not the default.
enum { Sse, X87Control, X87Environment };

static const uint32_t defaultSse = 0x1f80;
static const uint16_t defaultX87Control = 0x037f;

void enterDefaultFloatState(FloatState *saved) {
  __asm__ volatile("stmxcsr %0" : "=m"(saved->words[Sse]));
  __asm__ volatile("ldmxcsr %0" : : "m"(defaultSse));
  uint16_t control;
  __asm__ volatile("fnstcw %0" : "=m"(control));
  saved->words[X87Control] = control;
  // The flags are saved too: one raised under our masks would trap under the
  // caller's. That is slow, and few callers need it.
  if (control != defaultX87Control)
    __asm__ volatile("fnstenv %0\n\tfninit"
                     : "=m"(saved->words[X87Environment])
                     :
                     : "memory");
}

void restoreFloatState(const FloatState *saved) {
  if (saved->words[X87Control] != defaultX87Control)
    __asm__ volatile("fldenv %0"
                     :
                     : "m"(saved->words[X87Environment])
                     : "memory");
  __asm__ volatile("ldmxcsr %0" : : "m"(saved->words[Sse]));
}
