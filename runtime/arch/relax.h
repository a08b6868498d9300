#ifndef LAPIDARY_RUNTIME_ARCH_RELAX_H
#define LAPIDARY_RUNTIME_ARCH_RELAX_H

/// Tells the core that this thread is waiting in a loop.
void cpuRelax(void);

#endif // LAPIDARY_RUNTIME_ARCH_RELAX_H
