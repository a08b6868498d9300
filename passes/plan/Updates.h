#ifndef LAPIDARY_PASSES_PLAN_UPDATES_H
#define LAPIDARY_PASSES_PLAN_UPDATES_H

#include "dialects/nn/State.h"

namespace lapidary {

/// How an output can be computed in the memory of an input.
struct Update {
  BlockArgument input;
  /// What then need not be launched; null if the output only appends.
  nn::MapOp carry;

  /// The first byte of the input that a carry's routine may write, and the end
  /// of those. The input must be a state.
  Index findOverwritten() const;
};

/// The update that makes the tensor in `use`, which goes to `output`, an
/// operand of the function's return.
std::optional<Update> findUpdate(OpOperand &use, OpOperand &output);

} // namespace lapidary

#endif // LAPIDARY_PASSES_PLAN_UPDATES_H
