#ifndef LAPIDARY_COMPILER_IMPORT_GRADIENTS_RULES_H
#define LAPIDARY_COMPILER_IMPORT_GRADIENTS_RULES_H

#include "compiler/import/nodes/Rewriter.h"

namespace lapidary::importer {

/// One step of the chain rule, from the only result of `op` to operand `k`.
struct Link {
  Rewriter r;
  mlir::Operation *op;
  size_t k;
  /// The gradient of the result.
  mlir::Value g;

  mlir::Value operand(size_t index) const { return op->getOperand(index); }
  mlir::Value x() const { return operand(k); }
  mlir::Value y() const { return op->getResult(0); }
};

/// Gives what a link adds to the gradient of its operand, or null for nothing.
using Rule = mlir::Value (*)(const Link &);

/// Returns null for an op that has no rule.
Rule findRule(mlir::Operation *op);
/// The operators that have one, for a message.
std::string listRules();

/// A tensor of `value`s, with the shape and the type of `like`.
mlir::Value fillLike(Rewriter r, double value, mlir::Value like);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_GRADIENTS_RULES_H
