#ifndef LAPIDARY_COMPILER_IMPORT_NODE_H
#define LAPIDARY_COMPILER_IMPORT_NODE_H

#include "mlir/IR/Location.h"
#include "mlir/IR/Value.h"
#include "onnx/defs/attr_proto_util.h"
#include "onnx/defs/schema.h"

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace lapidary::importer {

using ::onnx::AttributeProto;
using ::onnx::FunctionProto;
using ::onnx::NodeProto;
using ::onnx::OpSchema;

/// A node's inputs or outputs. One that is left out is null.
using Values = llvm::SmallVector<mlir::Value, 4>;

/// A node on its way to becoming an op: its inputs are already values, while
/// its attributes are still in the form that libonnx's schemas work on.
struct Node {
  mlir::Location loc;
  std::string opType;
  Values inputs;
  /// For each output that the node lists, whether anything reads it.
  llvm::SmallVector<bool> usedOutputs;
  std::map<std::string, AttributeProto> attributes;
  /// Turns the op's results into the node's outputs, if an upgrade has made
  /// them differ.
  std::function<void(Values &)> epilogue;

  mlir::Value getInput(size_t index) const {
    return index < inputs.size() ? inputs[index] : mlir::Value();
  }

  void setInput(size_t index, mlir::Value value) {
    inputs.resize(std::max(inputs.size(), index + 1));
    inputs[index] = value;
  }

  bool usesOutput(size_t index) const {
    return index < usedOutputs.size() && usedOutputs[index];
  }

  const AttributeProto *getAttribute(const std::string &name) const {
    auto found = attributes.find(name);
    return found == attributes.end() ? nullptr : &found->second;
  }

  template <typename T> void setAttribute(const std::string &name, T value) {
    attributes[name] = ::onnx::MakeAttribute(name, std::move(value));
  }

  std::optional<AttributeProto> takeAttribute(const std::string &name) {
    if (auto entry = attributes.extract(name))
      return std::move(entry.mapped());
    return std::nullopt;
  }
};

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_NODE_H
