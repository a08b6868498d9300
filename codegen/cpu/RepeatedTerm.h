#ifndef LAPIDARY_CODEGEN_CPU_REPEATEDTERM_H
#define LAPIDARY_CODEGEN_CPU_REPEATEDTERM_H

#include "codegen/cpu/Emitter.h"

namespace lapidary::x86 {

/// A dear value that a kernel reduces over a row, and computes again for each
/// column, as Softmax does its exponential. It can wait in the result's row.
struct RepeatedTerm {
  static std::optional<RepeatedTerm> find(exec::KernelOp kernel,
                                          const Cpu &cpu);

  /// Gives `row` the value of `reduce`, and writes each term to its column.
  void reduceAndKeep(Emitter &e, Point &row);

  nn::ReduceOp reduce;
  /// The term as the rest of the formula has it.
  Value again;
};

} // namespace lapidary::x86

#endif // LAPIDARY_CODEGEN_CPU_REPEATEDTERM_H
