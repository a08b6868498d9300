#ifndef LAPIDARY_COMPILER_COMMANDS_NPZFILE_H
#define LAPIDARY_COMPILER_COMMANDS_NPZFILE_H

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <vector>

namespace lapidary {

/// An array of an .npz file, as the bytes of an .npy file.
struct NpzMember {
  std::string name;
  std::unique_ptr<llvm::MemoryBuffer> bytes;
};

/// Reads what `numpy.savez` or `numpy.savez_compressed` wrote. The buffer's
/// identifier is its path.
llvm::Expected<std::vector<NpzMember>> parseNpz(llvm::MemoryBufferRef file);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMMANDS_NPZFILE_H
