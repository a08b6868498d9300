#ifndef LAPIDARY_COMPILER_COMMANDS_PRECISION_TRIALBUILD_H
#define LAPIDARY_COMPILER_COMMANDS_PRECISION_TRIALBUILD_H

#include "compiler/commands/ModelLibrary.h"
#include "compiler/commands/precision/Samples.h"

namespace lapidary::precision {

using Outputs = std::vector<PortValue>;

/// A build of the user's model that runs on this machine, for its samples.
/// Every target gets the same codes, so this stands for any.
class TrialBuild {
public:
  /// The user's `given` options have no precision yet. It has code for `cpu`,
  /// or else only the best of the user's that this machine can run.
  static llvm::Expected<TrialBuild> load(const CompileOptions &given,
                                         PrecisionOptions precision,
                                         llvm::StringRef cpu = "");

  /// An error names the sample.
  llvm::Expected<Outputs> run(const Sample &sample,
                              llvm::StringRef variant = "") const;
  /// Gives each of `samples` the states that the one before it leaves, if it
  /// can run with those.
  llvm::Error chainStates(llvm::MutableArrayRef<Sample> samples) const;
  /// Those of the library's variants that this machine runs.
  std::vector<std::string> listVariants() const;
  /// The levels of the others, which a build for one of them emulates.
  std::vector<std::string> listMissingLevels() const;
  llvm::ArrayRef<Port> getOutputs() const { return library->signature.outputs; }

private:
  llvm::Expected<Outputs> runUnnamed(const Sample &sample,
                                     llvm::StringRef variant) const;

  std::unique_ptr<ModelLibrary> library;
};

} // namespace lapidary::precision

#endif // LAPIDARY_COMPILER_COMMANDS_PRECISION_TRIALBUILD_H
