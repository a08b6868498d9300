#include "runtime/arch/relax.h"

void cpuRelax(void) { __builtin_ia32_pause(); }
