#ifndef LAPIDARY_COMPILER_COMMANDS_VERIFY_MODELGRAPH_H
#define LAPIDARY_COMPILER_COMMANDS_VERIFY_MODELGRAPH_H

#include "compiler/commands/verify/Difference.h"
#include "compiler/commands/verify/Openings.h"
#include "compiler/import/Importer.h"

namespace lapidary::verify {

using Observations = std::map<ValueId, PortValue>;

/// What is left of an imported model without its context and its weights.
struct ModelGraph {
  struct Value {
    /// "input 'x'", "node 'relu'", "a constant".
    std::string origin;
    Format format;
    /// The node that computes it; none for an input or a constant.
    std::optional<size_t> node;
    /// False for weights, and for what a node leaves out.
    bool isObservable = true;
  };
  struct Node {
    std::string name;
    /// As the model has it: "Div, opset 14".
    std::string detail;
    /// The operator that is compiled: "Div".
    std::string op;
    /// What its subgraphs read comes last.
    std::vector<ValueId> operands;
    bool hasSubgraphs = false;
    ValueId firstResult = 0;
    Provenance provenance;
  };

  static llvm::Expected<ModelGraph> read(const ImportOptions &options,
                                         llvm::ArrayRef<Opening> openings = {});

  const Node &producer(ValueId id) const { return nodes[*values[id].node]; }

  /// `target` and the observable values that it depends on, in rising order.
  std::vector<ValueId> ancestry(ValueId target) const;

  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<ValueId> outputs;
};

/// A change to a model, to see within it.
struct Probe {
  void apply(mlir::ModuleOp module) const;

  /// These come first, and decide what the numbers of values mean.
  std::vector<Opening> openings;
  /// These become the only outputs. Those of 16 bits come as float32, so that
  /// to look at one does not round it.
  std::vector<ValueId> observed;
  /// Values to use as constants, in place of computing them.
  std::map<ValueId, const PortValue *> given;
};

} // namespace lapidary::verify

#endif // LAPIDARY_COMPILER_COMMANDS_VERIFY_MODELGRAPH_H
