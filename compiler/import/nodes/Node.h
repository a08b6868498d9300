#ifndef LAPIDARY_COMPILER_IMPORT_NODES_NODE_H
#define LAPIDARY_COMPILER_IMPORT_NODES_NODE_H

#include "mlir/IR/Location.h"
#include "mlir/IR/Region.h"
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
using ::onnx::TypeProto;

/// A node's inputs or outputs. One that is left out is null.
using Values = llvm::SmallVector<mlir::Value, 4>;

/// A node on its way to becoming an op: its inputs are already values, while
/// its attributes are still in the form that libonnx's schemas work on.
struct Node {
  mlir::Location loc;
  std::string domain;
  std::string opType;
  /// While it is upgraded: the opset in which its form of the operator came.
  int version = 0;
  Values inputs;
  /// For each output that the node lists, whether anything reads it.
  llvm::SmallVector<bool> usedOutputs;
  std::map<std::string, AttributeProto> attributes;
  /// The subgraphs, once they are imported, in the order of the op's regions.
  std::vector<std::unique_ptr<mlir::Region>> regions;
  /// These turn the op's results into the node's outputs, where rewrites have
  /// made them differ. The last runs first.
  std::vector<std::function<void(Values &)>> epilogues;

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

  int64_t getInt(const std::string &name, int64_t otherwise) const {
    const AttributeProto *attribute = getAttribute(name);
    return attribute ? attribute->i() : otherwise;
  }

  llvm::StringRef getString(const std::string &name,
                            llvm::StringRef otherwise = "") const {
    const AttributeProto *attribute = getAttribute(name);
    return attribute ? attribute->s() : otherwise;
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

#endif // LAPIDARY_COMPILER_IMPORT_NODES_NODE_H
