// Products of bytes, four to a lane: see `nn::ByteProduct`.

#ifndef LAPIDARY_CODEGEN_CPU_QUADS_H
#define LAPIDARY_CODEGEN_CPU_QUADS_H

#include "codegen/cpu/Emitter.h"
#include "dialects/nn/ByteProduct.h"

namespace lapidary::x86 {

/// The product of `kernel`, if its innermost loop is a quad, and the quads of
/// neighbouring columns of the weights lie side by side.
std::optional<nn::ByteProduct> findQuads(exec::KernelOp kernel, const Cpu &cpu);

/// Adds to `sum` the four products of the quad that starts at `point`.
Value accumulateQuad(Emitter &e, nn::ByteProduct product, Point &point,
                     Value sum);

} // namespace lapidary::x86

#endif // LAPIDARY_CODEGEN_CPU_QUADS_H
