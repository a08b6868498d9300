#include "compiler/import/Scope.h"

#include "compiler/import/Rejection.h"

using namespace mlir;

namespace lapidary::importer {

Scope::Scope(NodeList &nodes, ArrayRef<StringRef> outputs) {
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
      llvm::append_range(worklist, producer->input());
  }
  return live;
}

/// A depth-first walk with a stack of its own, since a chain of nodes may be
/// longer than the call stack allows.
void Scope::scheduleAfterProducers(NodeProto &root,
                                   DenseSet<NodeProto *> &pending) {
  SmallVector<std::pair<NodeProto *, int>> stack = {{&root, 0}};
  while (!stack.empty()) {
    auto &[node, nextInput] = stack.back();
    if (nextInput == node->input_size()) {
      schedule.push_back(node);
      stack.pop_back();
      continue;
    }
    NodeProto *producer = producers.lookup(node->input(nextInput++));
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
  return reject("'" + name +
                "' is not an input, an initializer or the output of a node");
}

} // namespace lapidary::importer
