#ifndef LAPIDARY_CODEGEN_CPU_REPEATEDTERM_H
#define LAPIDARY_CODEGEN_CPU_REPEATEDTERM_H

#include "dialects/exec/ExecOps.h"

namespace lapidary {
struct Point;
} // namespace lapidary

namespace lapidary::cpu {

class Emitter;

/// An expensive value that a kernel reduces over a row, and computes again for
/// each column, as Softmax does its exponential. It can wait in the result's
/// row.
struct RepeatedTerm {
  static std::optional<RepeatedTerm> find(exec::KernelOp kernel);

  /// Gives `row` the value of `reduce`, and writes each term to its column.
  void reduceAndKeep(Emitter &e, Point &row);

  nn::ReduceOp reduce;
  /// The term as the rest of the formula has it.
  Value again;
};

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_REPEATEDTERM_H
