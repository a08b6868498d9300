#include "compiler/import/gradients/Gradient.h"

#include "compiler/import/gradients/Rules.h"
#include "compiler/import/model/Rejection.h"
#include "compiler/import/model/Types.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/OnnxDialect.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::Expected;
using llvm::formatv;

namespace lapidary::importer {

/// Its operands, and those of the ops in its regions that come from outside.
static Values getReads(Operation *op) {
  Values reads;
  op->walk([&](Operation *inner) {
    for (Value operand : inner->getOperands()) {
      Operation *owner = operand.getParentBlock()->getParentOp();
      if (!owner || !op->isAncestor(owner))
        reads.push_back(operand);
    }
  });
  return reads;
}

/// The ops that compute `y` from `sources` and from whatever else, each after
/// those that it reads from.
static SmallVector<Operation *> trace(Value y, const Values &sources) {
  SmallVector<Operation *> order;
  DenseSet<Operation *> seen;
  SmallVector<std::pair<Operation *, Values>> stack = {{nullptr, {y}}};
  while (true) {
    auto &[op, reads] = stack.back();
    if (reads.empty()) {
      if (!op)
        return order;
      order.push_back(op);
      stack.pop_back();
      continue;
    }
    Value read = reads.pop_back_val();
    Operation *producer = read.getDefiningOp();
    if (producer && !llvm::is_contained(sources, read) &&
        seen.insert(producer).second)
      stack.emplace_back(producer, getReads(producer));
  }
}

static bool canVary(Value value) {
  return isa<FloatType, ComplexType, onnx::MapType>(
      getElementTypeOrSelf(onnx::getInnermostType(value.getType())));
}

namespace {

/// The computation of `y` at the node's own inputs, and the way back.
class Tape {
public:
  Tape(NodeBuilder &builder, Location loc) : r(builder, loc) {}

  /// Has `input` stand for `named`, and returns the value that does so.
  Value substitute(Value named, Value input, bool isDifferentiated);
  /// Copies the ops that compute `y` from `sources`, and returns its copy.
  Value record(Value y, const Values &sources);
  llvm::Error propagate(Value y);
  Value getGradient(Value x) const;

private:
  Rewriter r;
  IRMapping copies;
  /// The floats that depend on a differentiated input, and their ops.
  DenseSet<Value> varying;
  SmallVector<Operation *> steps;
  DenseMap<Value, Value> gradients;
};

} // namespace

Value Tape::substitute(Value named, Value input, bool isDifferentiated) {
  // One value may be given for two names, which must stay apart.
  Value own = r.op("Identity", {input});
  copies.map(named, own);
  if (isDifferentiated)
    varying.insert(own);
  return own;
}

Value Tape::record(Value y, const Values &sources) {
  for (Operation *op : trace(y, sources)) {
    Values reads = getReads(op);
    if (llvm::none_of(reads, [&](Value read) { return copies.contains(read); }))
      continue;
    IRMapping local;
    for (Value read : reads)
      local.map(read, copies.lookupOrDefault(read));
    Operation *copy = r.getBuilder().clone(*op, local);
    // Another result of the op may be a source.
    for (auto [from, to] : llvm::zip(op->getResults(), copy->getResults()))
      if (!copies.contains(from))
        copies.map(from, to);
    if (llvm::none_of(getReads(copy),
                      [&](Value read) { return varying.contains(read); }))
      continue;
    steps.push_back(copy);
    varying.insert_range(llvm::make_filter_range(copy->getResults(), canVary));
  }
  return copies.lookupOrDefault(y);
}

llvm::Error Tape::propagate(Value y) {
  gradients[y] = fillLike(r, 1, y);
  for (Operation *op : llvm::reverse(steps)) {
    if (llvm::none_of(op->getResults(),
                      [&](Value result) { return gradients.contains(result); }))
      continue;
    Rule rule = findRule(op);
    if (!rule)
      return reject("'y' is computed by way of " +
                        op->getName().stripDialect() +
                        ", which the compiler does not differentiate",
                    "export the backward pass as ordinary operators; those "
                    "that are differentiated are " +
                        listRules());
    for (auto [k, x] : llvm::enumerate(op->getOperands())) {
      if (!varying.contains(x))
        continue;
      if (Value term = rule({r, op, k, gradients.lookup(op->getResult(0))})) {
        Value sum = gradients.lookup(x);
        gradients[x] = sum ? r.op("Add", {sum, term}) : term;
      }
    }
  }
  return llvm::Error::success();
}

Value Tape::getGradient(Value x) const {
  Value gradient = gradients.lookup(x);
  return gradient ? gradient : fillLike(r, 0, x);
}

static bool isFloatTensor(Value value) {
  Type element = getElementTypeOrSelf(value);
  return isa<TensorType>(value.getType()) &&
         isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(element);
}

/// The values of `names`, none of which may be left out.
static Expected<Values> lookUpAll(const Scope &scope,
                                  ArrayRef<std::string> names) {
  Values values;
  for (const std::string &name : names) {
    if (name.empty())
      return reject("'xs', 'zs' or 'y' has an empty name");
    if (llvm::Error error = scope.lookUp(name).moveInto(values.emplace_back()))
      return error;
  }
  return values;
}

Expected<Values> expandGradient(const Node &node, const Scope &scope,
                                NodeBuilder &builder) {
  auto names = llvm::to_vector(node.getAttribute("xs")->strings());
  size_t count = names.size();
  if (const AttributeProto *zs = node.getAttribute("zs"))
    llvm::append_range(names, zs->strings());
  if (names.size() != node.inputs.size() || node.usedOutputs.size() > count)
    return reject(formatv("it has {0} and {1}, but 'xs' and 'zs' call for {2} "
                          "and at most {3}",
                          countOf(std::ssize(node.inputs), "input"),
                          countOf(std::ssize(node.usedOutputs), "output"),
                          names.size(), count));
  names.push_back(node.getString("y").str());
  Expected<Values> sources = lookUpAll(scope, names);
  if (!sources)
    return sources.takeError();
  if (llvm::any_of(*sources, NodeBuilder::isRejected))
    return builder.createRejected(node.loc, *sources, node.usedOutputs.size());
  for (auto [k, named] : llvm::enumerate(*sources))
    if (!named ||
        ((k < count || k + 1 == names.size()) && !isFloatTensor(named)))
      return reject("'" + names[k] + "' is not a tensor of floats");
  Value y = sources->pop_back_val();

  Tape tape(builder, node.loc);
  Values xs;
  for (auto [k, named, input] : llvm::enumerate(*sources, node.inputs)) {
    if (eraseShape(named.getType()) != eraseShape(input.getType()))
      return reject(formatv("input {0} is {1}, but stands for '{2}', which is "
                            "{3}",
                            k, onnx::describeType(input.getType()), names[k],
                            onnx::describeType(named.getType())));
    xs.push_back(tape.substitute(named, input, k < count));
  }
  y = tape.record(y, *sources);
  Operation *mark = builder.mark();
  if (llvm::Error error = tape.propagate(y))
    return error;
  // The way back counts as one op, so only its outputs are rounded.
  for (Operation &op : builder.getOpsSince(mark))
    if (op.getNumOperands() != 0)
      op.setAttr(onnx::OnnxDialect::unroundedAttrName,
                 UnitAttr::get(builder.getContext()));
  Values outputs;
  for (Value x : ArrayRef(xs).take_front(node.usedOutputs.size()))
    outputs.push_back(
        builder.create(node.loc, "Identity", {tape.getGradient(x)}));
  return outputs;
}

} // namespace lapidary::importer
