// What a back end gives to the library that is made round it.

#ifndef LAPIDARY_CODEGEN_MACHINECODE_H
#define LAPIDARY_CODEGEN_MACHINECODE_H

#include "runtime/cuda/program.h"

#include "llvm/Support/MemoryBuffer.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace lapidary {

/// Position-independent machine code, as a linker takes it.
using Object = std::unique_ptr<llvm::MemoryBuffer>;

/// What a kernel multiplies, which decides how fast a machine can be at it.
enum class Arithmetic : uint8_t {
  Float32,
  Float64,
  BFloat16,
  Int8,
  Int16,
  Int32
};

/// The kernels for one variant of a CPU.
struct Variant {
  int level = 0;
  /// What users call the level: "x86-64-v3".
  std::string levelName;
  /// How many of the level's optional sets of instructions it needs.
  int64_t extensions = 0;
  /// The value of a session's option `cpu` that allows nothing better.
  std::string name;
  /// The symbol of an array of `lapidary_kernel`.
  std::string tableSymbol;
};

/// The kernels of a CUDA model. See runtime/cuda/program.h.
struct DeviceCode {
  struct Image {
    int64_t architecture = 0;
    bool isPtx = false;
    /// PTX comes without its closing zero byte.
    std::string bytes;
    int64_t variant = 0;
  };
  struct Kernel {
    std::string name;
    int64_t threads = 0, sharedBytes = 0, cluster = 1;
  };
  /// A `lapidary_cuda_variant`.
  struct Variant {
    int64_t architecture = 0;
    bool isExact = false;
    int64_t oldestDriver = 0;
    bool overlaps = false;
    std::vector<Kernel> kernels;
  };

  /// PTX and then cubins, each in rising order of architecture. It is empty if
  /// there are no kernels.
  std::vector<Image> images;
  std::vector<Variant> variants;
  /// One for each of the model's steps.
  std::vector<lapidary_cuda_step> steps;
  /// Whether a session fails without cuBLASLt, if a step has a product.
  bool requiresCublas = false;
  /// Whether cuBLASLt may compute float32 products in TF32.
  bool allowsTf32 = false;
};

struct MachineCode {
  /// From the worst to the best.
  std::vector<Variant> variants;
  /// A CUDA model has this, and no variants.
  std::optional<DeviceCode> device;
  std::vector<Object> objects;
};

/// What the code needs of the machine that runs it, besides a system.
struct Requirements {
  /// A shared library, of whose names any will do.
  struct Library {
    std::vector<std::string> names;
    bool isRequired = true;
  };
  struct Device {
    /// The oldest that will do.
    std::string driver, gpu;
    std::vector<Library> libraries;
    /// How many steps the vendor's library may compute.
    int64_t librarySteps = 0;
  };

  /// The lowest level that has code.
  std::string cpu;
  /// Without this, the kernels run on the host.
  std::optional<Device> device;
};

} // namespace lapidary

#endif // LAPIDARY_CODEGEN_MACHINECODE_H
