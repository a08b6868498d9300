// What unwinds the conversion of a block.

#ifndef LAPIDARY_PASSES_LEGALIZE_CORE_FAILURE_H
#define LAPIDARY_PASSES_LEGALIZE_CORE_FAILURE_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// A `Rejection`, and the node that it is about.
struct Fault {
  Location loc;
  std::string message, advice;
};

/// Thrown when a block cannot be compiled. It has no faults if the importer has
/// reported them.
struct Failure : std::exception {
  Failure() = default;
  Failure(Location loc, const Rejection &rejection)
      : faults{{loc, rejection.what(), rejection.advice}} {}

  /// A node that no run could get past, or null.
  const Fault *findInvalid() const;
  /// Adds the faults of `other` that concern further nodes.
  void add(const Failure &other);

  SmallVector<Fault, 0> faults;
};

/// Thrown by `Node::decide`, to have the node converted for both answers.
struct Undecided : std::exception {
  explicit Undecided(Expr condition) : condition(std::move(condition)) {}
  Expr condition;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_CORE_FAILURE_H
