#ifndef LAPIDARY_COMPILER_COMMANDS_PRECISION_SEARCH_H
#define LAPIDARY_COMPILER_COMMANDS_PRECISION_SEARCH_H

#include "compiler/commands/precision/Survey.h"

namespace lapidary::precision {

/// What `--precision auto` has found.
struct Choice {
  /// The largest error of an output in any sample, on the variants that ran it.
  struct Output {
    std::string name;
    double fitted = 0, heldBack = 0;
  };

  Plan plan;
  std::vector<Output> outputs;
  /// Over full precision, in the layers, by the machine's description.
  double gain = 1;
  /// Whether the samples ran any layer, and any precision would be faster for
  /// one.
  bool hasLayers = false, hasOptions = false;
  size_t fitted = 0, heldBack = 0;
  /// Those that ran the samples that were held back.
  std::vector<std::string> variants;
};

/// The fewest samples that it takes.
constexpr size_t fewestSamples = 4;

/// The fastest plan under which no output is further than `tolerance` from that
/// at full precision, in any of the `samples`.
llvm::Expected<Choice> choose(const CompileOptions &options,
                              ArrayRef<Sample> samples, double tolerance);

} // namespace lapidary::precision

#endif // LAPIDARY_COMPILER_COMMANDS_PRECISION_SEARCH_H
