#ifndef LAPIDARY_COMPILER_COMMANDS_VERIFY_BUILDS_H
#define LAPIDARY_COMPILER_COMMANDS_VERIFY_BUILDS_H

#include "compiler/commands/LoadedModel.h"
#include "compiler/commands/verify/ModelGraph.h"

namespace lapidary::verify {

/// One way to compile the model.
struct Build {
  /// As a sentence calls it: "the plain lowering".
  std::string name;
  CompileOptions options;
  bool inFloat64 = false;
};

/// The builds of a command line's model, all run on its inputs.
class Builds {
public:
  explicit Builds(const LoadedModel &model) : model(model) {}

  /// The one that the command line asks for.
  Build subject() const { return {"this build", model.options}; }
  /// These keep its meaning, such as its rounding, but not its target.
  Build plain() const;
  Build float64() const;
  Build x86() const;
  Build cuda() const;

  llvm::Expected<std::vector<PortValue>> runSubject() const;
  llvm::Expected<std::vector<PortValue>> run(const Build &build) const;
  llvm::Expected<Observations> observe(const Build &build,
                                       const Probe &probe) const;

  /// `observe` in two steps. `iterations` is for a `CountIterations`.
  llvm::Expected<std::unique_ptr<ModelLibrary>> load(const Build &build,
                                                     const Probe *probe) const;
  llvm::Expected<Observations> observe(const Build &build, const Probe &probe,
                                       const ModelLibrary &library,
                                       std::optional<int64_t> iterations) const;

private:
  std::string getSessionOptions(const Build &build) const;

  const LoadedModel &model;
};

} // namespace lapidary::verify

#endif // LAPIDARY_COMPILER_COMMANDS_VERIFY_BUILDS_H
