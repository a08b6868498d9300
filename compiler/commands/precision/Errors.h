#ifndef LAPIDARY_COMPILER_COMMANDS_PRECISION_ERRORS_H
#define LAPIDARY_COMPILER_COMMANDS_PRECISION_ERRORS_H

#include "compiler/commands/Values.h"

namespace lapidary::precision {

/// The L2 norm of a difference, over that of what was expected. NaN or an
/// infinity must be on both sides, and then does not count.
class RelativeError {
public:
  void add(double actual, double expected);
  /// Infinite if the values differ in their shapes. A label that differs counts
  /// as one element that is wholly lost.
  void add(const PortValue &actual, const PortValue &expected);
  void addMismatch();
  double get() const;

private:
  long double differences = 0, magnitudes = 0;
};

/// That of each of a model's outputs.
std::vector<double> compareOutputs(llvm::ArrayRef<PortValue> actual,
                                   llvm::ArrayRef<PortValue> expected);

/// As a report has it: "0.42%".
std::string formatError(double error);

} // namespace lapidary::precision

#endif // LAPIDARY_COMPILER_COMMANDS_PRECISION_ERRORS_H
