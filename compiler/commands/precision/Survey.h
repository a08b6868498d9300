#ifndef LAPIDARY_COMPILER_COMMANDS_PRECISION_SURVEY_H
#define LAPIDARY_COMPILER_COMMANDS_PRECISION_SURVEY_H

#include "compiler/commands/precision/Plan.h"
#include "compiler/commands/precision/TrialBuild.h"
#include "passes/precision/Costs.h"

namespace lapidary::precision {

/// What the model does at full precision, on its samples.
struct Survey {
  /// A layer that some sample runs.
  struct Entry {
    std::string key;
    /// In the mean over the samples.
    Workload work;
    std::map<Precision, Cost> costs;
  };

  /// Looks within the runs of `fitted`. Of `heldBack` it takes only the
  /// outputs, and it keeps none unless there are such.
  static llvm::Expected<Survey> take(const CompileOptions &options,
                                     ArrayRef<Sample> fitted,
                                     ArrayRef<Sample> heldBack);

  std::vector<Entry> layers;
  /// It has the calibrations, and no precisions.
  Plan plan;
  std::vector<std::string> outputNames;
  /// For each sample, those that were fitted first.
  std::vector<Outputs> outputs;
};

} // namespace lapidary::precision

#endif // LAPIDARY_COMPILER_COMMANDS_PRECISION_SURVEY_H
