#ifndef LAPIDARY_COMPILER_COMMANDS_VERIFY_REPETITION_H
#define LAPIDARY_COMPILER_COMMANDS_VERIFY_REPETITION_H

#include "mlir/IR/Builders.h"

namespace lapidary::verify {

/// Copies the nodes of a subgraph to the insertion point, and returns its
/// outputs.
llvm::SmallVector<mlir::Value> copySubgraph(mlir::OpBuilder &builder,
                                            mlir::Block &body,
                                            mlir::ValueRange arguments);

/// A Loop, a Scan or a SequenceMap, from which parts are built anew before it.
///
/// An iteration has an output for each result of the node, and after those,
/// whether another iteration may follow.
class Repetition {
public:
  using Values = llvm::SmallVector<mlir::Value>;

  explicit Repetition(mlir::Operation *op);

  /// `result`, and then the outputs of earlier iterations that it depends on.
  llvm::SmallVector<size_t> findRelevant(size_t result) const;

  /// Runs the node for at most `limit` iterations. Gives the outputs of the
  /// last, and their number. Of the outputs that are not carried there is only
  /// `collected`, which has those of all iterations.
  Values buildLoop(mlir::Value limit, std::optional<size_t> collected);

  /// Gives the values that iteration `number` is passed.
  Values buildEarlier(int64_t number);
  Values buildIteration(int64_t number, mlir::ValueRange carried);

private:
  Values buildIteration(mlir::Value number, mlir::ValueRange carried);
  Values getArguments(mlir::Value number, mlir::ValueRange carried);
  /// Null if only the condition ends the iterations.
  mlir::Value getCount();

  template <typename OpT>
  mlir::Value make(mlir::Type type, mlir::ValueRange operands,
                   llvm::ArrayRef<mlir::NamedAttribute> attributes = {});
  mlir::Value makeInteger(int64_t number);
  mlir::Value makeTrue();
  /// One element, as a tensor of rank 0 or 1.
  mlir::Value reshape(mlir::Value element, int64_t rank);

  mlir::Operation *op;
  mlir::Block &body;
  mlir::ImplicitLocOpBuilder b;
  mlir::Type integers, flags;
  bool isLoop, hasCondition = false;
  Values initial;
};

} // namespace lapidary::verify

#endif // LAPIDARY_COMPILER_COMMANDS_VERIFY_REPETITION_H
