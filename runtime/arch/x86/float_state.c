#include "runtime/arch/float_state.h"

static const uint32_t defaultSse = 0x1f80;
static const uint16_t defaultX87Control = 0x037f;

void enterDefaultFloatState(FloatState *saved) {
  __asm__ volatile("stmxcsr %0" : "=m"(saved->sse));
  __asm__ volatile("ldmxcsr %0" : : "m"(defaultSse));
  __asm__ volatile("fnstcw %0" : "=m"(saved->x87Control));
  // The flags are saved too: one raised under our masks would trap under the
  // caller's. That is slow, and few callers need it.
  if (saved->x87Control != defaultX87Control)
    __asm__ volatile("fnstenv %0\n\tfninit" : "=m"(saved->x87Environment));
}

void restoreFloatState(const FloatState *saved) {
  if (saved->x87Control != defaultX87Control)
    __asm__ volatile("fldenv %0" : : "m"(saved->x87Environment));
  __asm__ volatile("ldmxcsr %0" : : "m"(saved->sse));
}
