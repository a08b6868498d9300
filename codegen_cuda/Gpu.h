#ifndef LAPIDARY_CODEGEN_CUDA_GPU_H
#define LAPIDARY_CODEGEN_CUDA_GPU_H

#include "dialects/target/Target.h"

namespace lapidary::cuda {

// These are PTX's own, on every GPU.

constexpr int64_t warpSize = 32;
/// The most bytes that a thread loads or stores at once.
constexpr int64_t vectorBytes = 16;
/// The fewest that it copies to shared memory while it goes on.
constexpr int64_t fewestAsyncBytes = 4;
/// The side of the square that a warp multiplies at once. All sides of tiles
/// are multiples of it.
constexpr int64_t fragmentSide = 16;
/// How deep a warp loads at once: so many bytes for the tensor cores, and else
/// so many elements.
constexpr int64_t fragmentBytes = 32, scalarSteps = 4;

inline bool takes(target::DotAttr row, mlir::Type lhs, mlir::Type rhs) {
  return row.isPlain() || (row.getLhs() == lhs && row.getRhs() == rhs);
}

/// Whether four warps run `row` together, on factors in shared memory.
inline bool isForGroups(target::DotAttr row) {
  return row.getRows() > fragmentSide;
}

/// How many roundings a sum is charged with for `depth` terms of one step. The
/// tensor cores' factors have so few digits that a whole step counts as one.
inline int64_t countRoundings(target::DotAttr row, int64_t depth) {
  return row.isPlain() ? depth : 1;
}

/// How many steps' tiles are on their way to so many `slots`. One slot is being
/// multiplied. With four or more, groups of warps leave their product of the
/// step before running too.
inline int64_t countAhead(target::DotAttr row, int64_t slots, bool fitsWhole) {
  return fitsWhole ? slots : slots - (isForGroups(row) && slots > 3 ? 2 : 1);
}

/// What one image of the kernels is generated for.
struct Gpu {
  target::MachineAttr machine;
  target::VariantAttr variant;
};

} // namespace lapidary::cuda

#endif // LAPIDARY_CODEGEN_CUDA_GPU_H
