#ifndef LAPIDARY_COMPILER_IMPORT_NODES_NODEBUILDER_H
#define LAPIDARY_COMPILER_IMPORT_NODES_NODEBUILDER_H

#include "compiler/import/model/Constants.h"
#include "compiler/import/nodes/Node.h"

#include "mlir/IR/Builders.h"

namespace lapidary::importer {

/// Appends ops of the `onnx` dialect to a block. It goes by operators' names
/// and schemas, so the importer has no code for any one op's class.
class NodeBuilder {
public:
  NodeBuilder(mlir::Block &block, mlir::MLIRContext *context,
              const ConstantReader &constants)
      : builder(context), constants(constants) {
    builder.setInsertionPointToEnd(&block);
  }

  mlir::MLIRContext *getContext() const { return builder.getContext(); }
  const ConstantReader &getConstants() const { return constants; }

  /// Has ops go before `point` in `block`, for as long as the result lives.
  [[nodiscard]] mlir::OpBuilder::InsertionGuard
  enter(mlir::Block &block, mlir::Block::iterator point);

  /// Makes the op for a node that is valid in the newest opset, and returns a
  /// value for each output that the node lists.
  llvm::Expected<Values> create(Node &node);

  /// Makes an op with one result, from parts that are known to be valid.
  mlir::Value create(mlir::Location loc, llvm::StringRef opType, Values inputs,
                     llvm::ArrayRef<AttributeProto> attributes = {});

  mlir::Value createConstant(mlir::Location loc, mlir::ElementsAttr value);

  /// Copies `op`, with the operands that `mapping` gives.
  mlir::Operation *clone(mlir::Operation &op, mlir::IRMapping &mapping) {
    return builder.clone(op, mapping);
  }

  /// Ends a subgraph. `declared` has a type or null for each output, if any.
  void createYield(mlir::Location loc, const Values &outputs,
                   llvm::ArrayRef<mlir::Type> declared = {});

  /// Makes the call of a C function for `node`. `declared` has the type of each
  /// output, or null for one that is left out.
  llvm::Expected<Values>
  createExtern(Node &node, llvm::StringRef symbol,
               llvm::ArrayRef<const TypeProto *> declared);

  /// Stands in for a node that has been diagnosed, or that reads from one.
  Values createRejected(mlir::Location loc, const Values &inputs,
                        size_t outputCount);

  /// Reports `error` at `loc`, and stands in for the value that it concerns.
  mlir::Value createRejected(mlir::Location loc, llvm::Error error);

  /// Whether `value` comes from `createRejected`, and so has no real type.
  static bool isRejected(mlir::Value value);

  /// Returns a mark that stands for the ops made from now on.
  mlir::Operation *mark() const;
  llvm::iterator_range<mlir::Block::iterator>
  getOpsSince(mlir::Operation *mark) const;
  void eraseOpsSince(mlir::Operation *mark);

private:
  llvm::Expected<mlir::Attribute> convert(AttributeProto &attribute);
  llvm::Expected<mlir::NamedAttrList> convertAttributes(Node &node);
  Values getOperands(const Node &node, size_t minCount);

  mlir::OpBuilder builder;
  const ConstantReader &constants;
};

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_NODES_NODEBUILDER_H
