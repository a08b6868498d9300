#ifndef LAPIDARY_COMPILER_COMMANDS_PRECISION_SAMPLES_H
#define LAPIDARY_COMPILER_COMMANDS_PRECISION_SAMPLES_H

#include "compiler/commands/ValueFiles.h"

namespace lapidary::precision {

/// The inputs of one run. They are read anew for each use, so that any number
/// of samples takes the memory of one.
struct Sample {
  llvm::Expected<ValueFiles> open() const;

  /// A folder of input_N.pb, or an .npz file.
  std::string path;
  /// What the sample before it left, for the states that it does not give.
  std::shared_ptr<const PortValues> states;
};

/// Those that --calibrate `path` names, in the order of the numbers in their
/// names. It fails if there are fewer than `fewest`.
llvm::Expected<std::vector<Sample>> findSamples(llvm::StringRef path,
                                                size_t fewest);

} // namespace lapidary::precision

#endif // LAPIDARY_COMPILER_COMMANDS_PRECISION_SAMPLES_H
