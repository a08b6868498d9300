// Loops that do one thing as fast as a core can. They are in assembly, so that
// their speed does not depend on how the compiler was built.

#ifndef LAPIDARY_CODEGEN_X86_PROBE_H
#define LAPIDARY_CODEGEN_X86_PROBE_H

#include "codegen_x86/Cpu.h"
#include "compiler/CompiledModel.h"

namespace lapidary::bench {

/// Multiplies and adds for a few milliseconds, with the instructions that the
/// kernels for `cpu` have. Returns the flops.
double multiplyAndAdd(const x86::Cpu &cpu, Arithmetic arithmetic);

/// One core's prefetchers keep more lines in flight over several streams.
constexpr int64_t streamCount = 4;
/// What a step reads of each.
constexpr int64_t streamStep = 128;

/// Reads the streams of `length` bytes that lie end to end from `data` on.
void readStreams(const x86::Cpu &cpu, const char *data, int64_t length);

} // namespace lapidary::bench

#endif // LAPIDARY_CODEGEN_X86_PROBE_H
