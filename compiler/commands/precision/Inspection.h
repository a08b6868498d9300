#ifndef LAPIDARY_COMPILER_COMMANDS_PRECISION_INSPECTION_H
#define LAPIDARY_COMPILER_COMMANDS_PRECISION_INSPECTION_H

#include "compiler/commands/LoadedModel.h"
#include "compiler/commands/precision/Narrowing.h"

namespace lapidary::precision {

/// What `lapidary verify` finds of a narrow build, beside the full one.
struct Inspection {
  struct LayerResult {
    const Narrowing::Entry *layer;
    /// That of its result, with what the layers before it have added.
    double error;
    /// How many elements its input has, and how many are beyond its grid.
    int64_t inputs, saturated;
  };

  /// An output that is not among the `expected` is compared with the full
  /// build's.
  static llvm::Expected<Inspection> run(const LoadedModel &model,
                                        const PortValues &expected);

  bool agrees() const;
  void print(llvm::raw_ostream &os) const;
  llvm::json::Value toJson() const;

  const LoadedModel *model;
  double tolerance;
  /// Those that ran.
  std::vector<LayerResult> layers;
  std::vector<double> outputErrors;
};

} // namespace lapidary::precision

#endif // LAPIDARY_COMPILER_COMMANDS_PRECISION_INSPECTION_H
