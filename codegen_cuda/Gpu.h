#ifndef LAPIDARY_CODEGEN_CUDA_GPU_H
#define LAPIDARY_CODEGEN_CUDA_GPU_H

#include <cstdint>

namespace lapidary::cuda {

/// The oldest architecture that a library runs on.
constexpr int baselineArchitecture = 75;
/// The first with asynchronous copies, and with tensor cores for bfloat16 and
/// TF32.
constexpr int ampere = 80;

constexpr int64_t warpSize = 32;
/// The most bytes that a thread loads or stores at once.
constexpr int64_t vectorBytes = 16;
/// The shared memory that a block may use without asking the driver for more.
constexpr int64_t sharedBytesLimit = 48 << 10;
/// About how many multiprocessors a large GPU has.
constexpr int64_t multiprocessors = 128;

/// What one image of the kernels is generated for. The size of a launch never
/// depends on it, since all images share the host program.
struct Gpu {
  int architecture = baselineArchitecture;
  /// Whether float32 products may round their factors to TF32.
  bool tf32 = false;

  bool hasAmpereFeatures() const { return architecture >= ampere; }
};

} // namespace lapidary::cuda

#endif // LAPIDARY_CODEGEN_CUDA_GPU_H
