// Changes to an imported model that bring the nodes of a subgraph into the main
// graph, where they can be observed as any others.

#ifndef LAPIDARY_COMPILER_COMMANDS_VERIFY_OPENINGS_H
#define LAPIDARY_COMPILER_COMMANDS_VERIFY_OPENINGS_H

#include "mlir/IR/BuiltinOps.h"

#include <map>
#include <variant>

namespace lapidary::verify {

/// The number of a value in the main graph of an imported model. Operands have
/// lower ones than results, and each import gives the same.
using ValueId = size_t;

/// By their `ValueId`s.
llvm::SmallVector<mlir::Value> listValues(mlir::Block &body);

/// Replaces Ifs by their branches. Each is known by its first result.
struct TakeBranches {
  std::map<ValueId, bool> conditions;
};

/// Ends the model with the Loop, Scan or SequenceMap that gives `result`, and
/// stops that after as many iterations as a new last input says.
///
/// The outputs are `result`; what else it depends on among the values that the
/// iterations pass on, and their condition; and how many of them ran.
struct CountIterations {
  ValueId result;
};

/// Ends the model with one iteration of such a node, after a Loop of the
/// earlier ones. The outputs are this iteration's part in those of
/// `CountIterations`, but for the count.
struct PeelIteration {
  ValueId result;
  int64_t iteration;
};

using Opening = std::variant<TakeBranches, CountIterations, PeelIteration>;

/// One run of a subgraph.
struct Frame {
  /// Its node's name, and "Loop, opset 21".
  std::string name, detail;
  /// From 0. An If has a branch instead.
  std::optional<int64_t> iteration;
  llvm::StringRef branch;
};

/// Where a node is from.
struct Provenance {
  /// The outermost first.
  std::vector<Frame> frames;
  /// If it is a loop that stands for the iterations before a peeled one, the
  /// last of them.
  std::optional<int64_t> lastIteration;
};

using Provenances = llvm::DenseMap<mlir::Operation *, Provenance>;

/// Each opening names the values that the one before it has left. The nodes
/// that are replaced stay, unused, and a `Probe` must follow, to set the type
/// of the main function.
Provenances applyOpenings(mlir::ModuleOp module,
                          llvm::ArrayRef<Opening> openings);

} // namespace lapidary::verify

#endif // LAPIDARY_COMPILER_COMMANDS_VERIFY_OPENINGS_H
