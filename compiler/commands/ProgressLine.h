#ifndef LAPIDARY_COMPILER_COMMANDS_PROGRESSLINE_H
#define LAPIDARY_COMPILER_COMMANDS_PROGRESSLINE_H

#include "llvm/ADT/StringRef.h"

#include <chrono>

namespace lapidary {

/// A line on standard error that is redrawn as a compile goes on, and erased at
/// its end. It appears only on a terminal, and only once the wait is felt.
class ProgressLine {
public:
  ProgressLine();
  ProgressLine(const ProgressLine &) = delete;
  ProgressLine &operator=(const ProgressLine &) = delete;
  ~ProgressLine();

  /// A `total` of 0 or 1 is for a stage that has no parts to count.
  void update(llvm::StringRef stage, int64_t done = 0, int64_t total = 0);

private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start = Clock::now();
  bool onTerminal;
  bool visible = false;
};

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMMANDS_PROGRESSLINE_H
