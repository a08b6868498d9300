#ifndef LAPIDARY_CODEGEN_TARGETOPTIONS_H
#define LAPIDARY_CODEGEN_TARGETOPTIONS_H

#include <cstdint>
#include <string>
#include <vector>

namespace lapidary {

enum class System : uint8_t { Linux, Windows };

/// What a user may say of the machine. A back end makes a description of it.
struct TargetOptions {
  /// The back end.
  std::string name = "x86-64";
  System system = System::Linux;

  // For a CPU.

  /// "portable", "native", a level or an LLVM CPU name.
  std::string cpu = "portable";
  /// Lays the kernels out for `cpu`, but encodes them in this machine's
  /// instructions, so that a level that it lacks can be tested on it.
  bool emulateCpu = false;

  // For a GPU.

  /// The architectures to add machine code for, in rising order: 90 for sm_90.
  std::vector<int> gpus;
  /// The assembler of that code; empty to look for one.
  std::string assembler;
  /// Which products the vendor's library may compute: off, auto or required.
  std::string library = "auto";
  /// Lets float32 products round their factors to TF32, for the tensor cores.
  bool tf32 = false;
};

} // namespace lapidary

#endif // LAPIDARY_CODEGEN_TARGETOPTIONS_H
