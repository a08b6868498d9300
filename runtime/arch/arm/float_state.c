// With FPCR at zero, arithmetic is IEEE's: no flushing to zero at any width, no
// default NaN, no alternative half precision, and no traps. A write to it is
// slow on some cores, so there is none if the caller has left it alone.

#include "runtime/arch/float_state.h"

/// The words of a `FloatState`. The upper half of each register is reserved.
enum { Control, Status };

static void setControl(uint64_t control) {
  __asm__ volatile("msr fpcr, %0" : : "r"(control));
}

void enterDefaultFloatState(FloatState *saved) {
  uint64_t control, status;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  __asm__ volatile("mrs %0, fpsr" : "=r"(status));
  saved->words[Control] = (uint32_t)control;
  saved->words[Status] = (uint32_t)status;
  if (control != 0)
    setControl(0);
}

void restoreFloatState(const FloatState *saved) {
  __asm__ volatile("msr fpsr, %0" : : "r"((uint64_t)saved->words[Status]));
  if (saved->words[Control] != 0)
    setControl(saved->words[Control]);
}
