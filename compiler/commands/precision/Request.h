#ifndef LAPIDARY_COMPILER_COMMANDS_PRECISION_REQUEST_H
#define LAPIDARY_COMPILER_COMMANDS_PRECISION_REQUEST_H

#include "compiler/commands/Arguments.h"
#include "passes/precision/Precision.h"

namespace lapidary::precision {

/// What --precision, --calibrate and --tolerance ask for.
struct Request {
  static llvm::Expected<Request> read(const Arguments &arguments);

  bool isFull() const { return usual == Precision::Full && !isAuto; }
  llvm::StringRef getName() const {
    return isAuto ? "auto" : lapidary::getName(usual);
  }

  Precision usual = Precision::Full;
  bool isAuto = false;
  /// Empty for none.
  std::string samples;
  std::optional<double> tolerance;
};

constexpr double defaultTolerance = 0.01;

} // namespace lapidary::precision

#endif // LAPIDARY_COMPILER_COMMANDS_PRECISION_REQUEST_H
