#include "runtime/arch/relax.h"

/// `yield` does nothing on a core with one thread. `isb` drains the pipeline,
/// and so spaces out the loads of a line that another core needs to write.
void cpuRelax(void) { __asm__ volatile("isb"); }
