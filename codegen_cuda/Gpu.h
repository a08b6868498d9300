#ifndef LAPIDARY_CODEGEN_CUDA_GPU_H
#define LAPIDARY_CODEGEN_CUDA_GPU_H

#include "dialects/target/Target.h"

namespace lapidary::cuda {

// These are PTX's own, on every GPU.

constexpr int64_t warpSize = 32;
/// The most bytes that a thread loads or stores at once.
constexpr int64_t vectorBytes = 16;
/// The side of the square that a warp multiplies at once. All sides of tiles
/// are multiples of it.
constexpr int64_t fragmentSide = 16;

/// What one image of the kernels is generated for. The size of a launch never
/// depends on the variant, since all images share the host program.
struct Gpu {
  target::MachineAttr machine;
  target::VariantAttr variant;
};

} // namespace lapidary::cuda

#endif // LAPIDARY_CODEGEN_CUDA_GPU_H
