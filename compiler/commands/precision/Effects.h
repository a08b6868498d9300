#ifndef LAPIDARY_COMPILER_COMMANDS_PRECISION_EFFECTS_H
#define LAPIDARY_COMPILER_COMMANDS_PRECISION_EFFECTS_H

#include "compiler/commands/precision/Survey.h"

namespace lapidary::precision {

/// One precision for one layer.
struct Option {
  /// The layer's place in the survey.
  size_t layer;
  Precision precision;
  /// In nanoseconds.
  double time;
  /// What it adds to the squared error of each output. Layers round
  /// independently, so those of several add up.
  std::vector<double> harm;
  /// Whether its input is on a grid from the samples.
  bool maySaturate = false;
};

/// Each way to make a layer faster, with what it does to the outputs when all
/// the other layers are at full precision.
llvm::Expected<std::vector<Option>>
measureOptions(const CompileOptions &options, const Survey &survey,
               ArrayRef<Sample> samples);

/// The time of a layer that choices go by. A library should be fastest on the
/// best machines, but not slow on the others.
double getTime(const Survey::Entry &layer, Precision precision);

} // namespace lapidary::precision

#endif // LAPIDARY_COMPILER_COMMANDS_PRECISION_EFFECTS_H
