// What each operator with subgraphs passes to them, and makes of their outputs.

#include "compiler/import/nodes/Subgraphs.h"

#include "compiler/import/model/Rejection.h"
#include "compiler/import/model/Types.h"
#include "compiler/import/nodes/Schemas.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/OnnxDialect.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;
using llvm::formatv;
using ::onnx::TensorProto;

namespace lapidary::importer {

using onnx::describeType;
using Types = SmallVector<Type>;

/// A Loop's trip count and condition come before the values that it carries.
static constexpr size_t firstCarried = 2;

static Types getTypes(ValueRange values) {
  return llvm::map_to_vector(values.getTypes(), eraseShape);
}

static Types getInputTypes(const Node &node, size_t first) {
  return getTypes(ArrayRef(node.inputs).drop_front(first));
}

static Types getYieldedTypes(Region &region) {
  return getTypes(region.front().back().getOperands());
}

static Expected<Type> getSoftmaxType(const Node &node) {
  bool isDouble = getTypeCode(node.inputs[0]) == TensorProto::DOUBLE;
  int64_t code = node.getInt(
      "softmax_precision", isDouble ? TensorProto::DOUBLE : TensorProto::FLOAT);
  Type element = onnx::getElementType(node.loc.getContext(), code);
  if (!isa_and_present<FloatType>(element))
    return reject(formatv(
        "'softmax_precision' is {0}, which is no floating-point type", code));
  return UnrankedTensorType::get(element);
}

Expected<Types> getSubgraphInputTypes(const Node &node,
                                      const OpSchema &schema) {
  Builder builder(node.loc.getContext());
  Types types;
  if (node.opType == "Loop") {
    types = {UnrankedTensorType::get(builder.getI64Type()),
             UnrankedTensorType::get(builder.getI1Type())};
    types.append(getInputTypes(node, firstCarried));
  } else if (node.opType == "Scan") {
    // The first Scan took the sequences' lengths before all else.
    types = getInputTypes(node, schema.SinceVersion() == 8 ? 1 : 0);
    int64_t scanned = node.getInt("num_scan_inputs", 0);
    if (scanned < 1 || scanned > std::ssize(types))
      return reject(
          formatv("'num_scan_inputs' is {0}, but must be from 1 to {1}",
                  scanned, types.size()));
  } else if (node.opType == "SequenceMap") {
    types = llvm::map_to_vector(getInputTypes(node, 0), onnx::getInnermostType);
  } else if (node.opType == "FlexAttention") {
    Expected<Type> scores = getSoftmaxType(node);
    if (!scores)
      return scores.takeError();
    types = {*scores};
  }
  return types;
}

Expected<Type> getArgumentType(const Node &node, Type passed,
                               const ::onnx::ValueInfoProto &declared) {
  Type type = convertHint(node.loc.getContext(), declared.type());
  if (!type)
    return passed;
  if (eraseShape(type) == passed ||
      (node.opType == "Loop" &&
       stripOptional(eraseShape(type)) == stripOptional(passed)))
    return type;
  return reject(formatv("its subgraph declares the input '{0}' as {1}, but is "
                        "passed {2}",
                        declared.name(), describeType(type),
                        describeType(passed)));
}

/// Wraps or unwraps `value`, if that is all that it takes to give it `type`.
static Value matchOptional(NodeBuilder &builder, Location loc, Value value,
                           Type type) {
  Type given = eraseShape(value.getType());
  if (given == type || stripOptional(given) != stripOptional(type))
    return value;
  return builder.create(
      loc, isa<onnx::OptionalType>(type) ? "Optional" : "OptionalGetElement",
      {value});
}

void reconcileOptionals(Node &node, NodeBuilder &builder) {
  Block &body = node.regions.front()->front();
  Operation &yield = body.back();
  Types resultTypes;
  for (auto [input, argument, next] :
       llvm::zip(llvm::drop_begin(node.inputs, firstCarried),
                 body.getArguments().drop_front(firstCarried),
                 yield.getOpOperands().drop_front(
                     std::min(yield.getNumOperands(), 1U)))) {
    Type carried = eraseShape(argument.getType());
    resultTypes.push_back(eraseShape(next.get().getType()));
    input = matchOptional(builder, node.loc, input, carried);
    OpBuilder::InsertionGuard guard = builder.enter(body, yield.getIterator());
    next.set(matchOptional(builder, node.loc, next.get(), carried));
  }
  node.epilogues.emplace_back([&builder, loc = node.loc, resultTypes,
                               used = node.usedOutputs](Values &results) {
    for (auto [result, type, isUsed] : llvm::zip(results, resultTypes, used))
      if (isUsed)
        result = matchOptional(builder, loc, result, type);
  });
}

/// Checks that `yielded` starts with a value for each of `carried`, and that
/// the rest, which are to be stacked, are tensors.
static Error checkBodyOutputs(ArrayRef<Type> carried, ArrayRef<Type> yielded) {
  if (yielded.size() < carried.size())
    return reject(formatv("its body has {0}, but needs at least {1}",
                          countOf(std::ssize(yielded), "output"),
                          carried.size()));
  for (auto [index, type] : llvm::enumerate(yielded)) {
    bool isCarried = index < carried.size();
    if (isCarried ? type != carried[index] : !isa<TensorType>(type))
      return reject(
          formatv("output {0} of its body is {1}, but must be {2}", index,
                  describeType(type),
                  isCarried ? describeType(carried[index]) : "a tensor"));
  }
  return Error::success();
}

static Expected<Types> inferIf(const Node &node) {
  Types thenTypes = getYieldedTypes(*node.regions[0]);
  Types elseTypes = getYieldedTypes(*node.regions[1]);
  if (thenTypes.size() != elseTypes.size())
    return reject(formatv("then_branch has {0}, but else_branch has {1}",
                          countOf(std::ssize(thenTypes), "output"),
                          elseTypes.size()));
  for (auto [index, first, second] : llvm::enumerate(thenTypes, elseTypes))
    if (first != second)
      return reject(formatv("output {0} is {1} in then_branch, but {2} in "
                            "else_branch",
                            index, describeType(first), describeType(second)));
  return thenTypes;
}

static Expected<Types> inferFromBody(const Node &node) {
  Region &body = *node.regions.front();
  Types carried = getTypes(body.getArguments());
  if (node.opType == "Loop")
    carried.erase(carried.begin());
  else if (node.opType == "Scan")
    carried.pop_back_n(node.getInt("num_scan_inputs", 0));
  else
    carried.clear();

  Types types = getYieldedTypes(body);
  if (Error error = checkBodyOutputs(carried, types))
    return error;
  if (node.opType == "Loop")
    types.erase(types.begin());
  if (node.opType == "SequenceMap")
    for (Type &type : types)
      type = onnx::SequenceType::get(type);
  return types;
}

static Expected<Types> inferFlexAttention(const Node &node) {
  for (const std::unique_ptr<Region> &modifier : node.regions)
    if (!modifier->empty() &&
        getYieldedTypes(*modifier) != getTypes(modifier->getArguments()))
      return reject(
          "score_mod and prob_mod must give one output, of the type " +
          describeType(modifier->getArgument(0).getType()));
  return Types{eraseShape(node.inputs[0].getType())};
}

Expected<Types> inferTypesFromSubgraphs(const Node &node) {
  if (node.opType == "FlexAttention")
    return inferFlexAttention(node);
  Expected<Types> types =
      node.opType == "If" ? inferIf(node) : inferFromBody(node);
  if (types && types->size() < node.usedOutputs.size())
    return reject(formatv("it has {0}, but its subgraph gives values for {1}",
                          countOf(std::ssize(node.usedOutputs), "output"),
                          types->size()));
  return types;
}

} // namespace lapidary::importer
