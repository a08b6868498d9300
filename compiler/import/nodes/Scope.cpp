#include "compiler/import/nodes/Scope.h"

#include "compiler/import/model/Rejection.h"
#include "compiler/import/nodes/Schemas.h"

using namespace mlir;

namespace lapidary::importer {

std::vector<std::string> getCaptures(::onnx::GraphProto &graph) {
  llvm::StringSet<> defined;
  for (const auto &input : graph.input())
    defined.insert(input.name());
  for (const auto &tensor : graph.initializer())
    defined.insert(tensor.name());
  for (const auto &tensor : graph.sparse_initializer())
    defined.insert(tensor.values().name());
  std::vector<std::string> names = Scope(graph).getFreeNames();
  std::erase_if(names, [&](StringRef name) { return defined.contains(name); });
  return names;
}

static std::vector<std::string> getReads(NodeProto &node) {
  std::vector<std::string> names(node.input().begin(), node.input().end());
  for (AttributeProto &attribute : *node.mutable_attribute()) {
    if (attribute.has_g())
      llvm::append_range(names, getCaptures(*attribute.mutable_g()));
    // All its attributes are names of values.
    if (isGradient(node.domain(), node.op_type())) {
      llvm::append_range(names, attribute.strings());
      names.push_back(attribute.s());
    }
  }
  return names;
}

Scope::Scope(::onnx::GraphProto &graph, const Scope *parent) : parent(parent) {
  for (const auto &value : graph.value_info())
    declaredTypes[value.name()] = &value.type();
  SmallVector<StringRef> outputs;
  for (const auto &output : graph.output()) {
    outputs.push_back(output.name());
    declaredTypes.try_emplace(output.name(), &output.type());
  }
  scheduleNodes(*graph.mutable_node(), outputs);
}

Scope::Scope(FunctionProto &function, ArrayRef<StringRef> outputs) {
  for (const auto &value : function.value_info())
    declaredTypes[value.name()] = &value.type();
  scheduleNodes(*function.mutable_node(), outputs);
}

void Scope::scheduleNodes(NodeList &nodes, ArrayRef<StringRef> outputs) {
  for (NodeProto &node : nodes)
    for (const std::string &name : node.output())
      if (!name.empty() && !producers.try_emplace(name, &node).second)
        definedTwice.insert(name);

  DenseSet<NodeProto *> pending = findLiveNodes(outputs);
  for (NodeProto &node : nodes)
    if (pending.erase(&node))
      scheduleAfterProducers(node, pending);
}

DenseSet<NodeProto *> Scope::findLiveNodes(ArrayRef<StringRef> outputs) {
  DenseSet<NodeProto *> live;
  SmallVector<StringRef> worklist(outputs);
  while (!worklist.empty()) {
    StringRef name = worklist.pop_back_val();
    if (name.empty() || !used.insert(name).second)
      continue;
    NodeProto *producer = producers.lookup(name);
    if (producer && live.insert(producer).second)
      llvm::append_range(worklist, reads[producer] = getReads(*producer));
  }
  return live;
}

/// A depth-first walk with a stack of its own, since a chain of nodes may be
/// longer than the call stack allows.
void Scope::scheduleAfterProducers(NodeProto &root,
                                   DenseSet<NodeProto *> &pending) {
  SmallVector<std::pair<NodeProto *, size_t>> stack = {{&root, 0}};
  while (!stack.empty()) {
    auto &[node, next] = stack.back();
    ArrayRef<std::string> names = reads[node];
    if (next == names.size()) {
      schedule.push_back(node);
      stack.pop_back();
      continue;
    }
    NodeProto *producer = producers.lookup(names[next++]);
    if (producer && pending.erase(producer))
      stack.emplace_back(producer, 0);
  }
}

void Scope::defineInput(StringRef name, Value value) {
  if (!values.try_emplace(name, value).second || producers.contains(name))
    definedTwice.insert(name);
}

void Scope::defineOutputs(const NodeProto &node, const Values &outputs) {
  for (auto [name, value] : llvm::zip(node.output(), outputs))
    values[name] = value;
}

llvm::Expected<Value> Scope::lookUp(StringRef name) const {
  if (name.empty())
    return Value();
  if (definedTwice.contains(name))
    return reject("'" + name + "' is defined more than once",
                  "each input, initializer and node output needs a name of "
                  "its own");
  if (auto found = values.find(name); found != values.end())
    return found->second;
  if (producers.contains(name))
    return reject("input '" + name +
                  "' depends on this node's own output: the graph has a cycle");
  if (parent)
    return parent->lookUp(name);
  return reject("'" + name +
                "' is not an input, an initializer or the output of a node");
}

std::vector<std::string> Scope::getFreeNames() const {
  std::vector<std::string> names;
  for (StringRef name : used.keys())
    if (!producers.contains(name))
      names.push_back(name.str());
  llvm::sort(names);
  return names;
}

} // namespace lapidary::importer
