#include "compiler/import/nodes/NodeBuilder.h"

#include "compiler/import/model/Rejection.h"
#include "compiler/import/model/Types.h"
#include "compiler/import/nodes/Inference.h"
#include "compiler/import/nodes/Schemas.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/OnnxOps.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace lapidary::importer {

llvm::Expected<Attribute> NodeBuilder::convert(AttributeProto &attribute) {
  switch (attribute.type()) {
  case AttributeProto::INT:
    return builder.getI64IntegerAttr(attribute.i());
  case AttributeProto::FLOAT:
    return builder.getF32FloatAttr(attribute.f());
  case AttributeProto::STRING:
    return builder.getStringAttr(attribute.s());
  case AttributeProto::INTS:
    return builder.getDenseI64ArrayAttr(llvm::to_vector(attribute.ints()));
  case AttributeProto::FLOATS:
    return builder.getDenseF32ArrayAttr(llvm::to_vector(attribute.floats()));
  case AttributeProto::STRINGS:
    return builder.getStrArrayAttr(
        llvm::to_vector_of<StringRef>(attribute.strings()));
  case AttributeProto::TENSOR:
    return constants.take(*attribute.mutable_t());
  case AttributeProto::SPARSE_TENSOR:
    return constants.take(*attribute.mutable_sparse_tensor());
  case AttributeProto::TYPE_PROTO: {
    llvm::Expected<Type> type = convertType(getContext(), attribute.tp());
    if (!type)
      return type.takeError();
    return TypeAttr::get(*type);
  }
  default:
    // No schema declares the other kinds, but a bound node may have any.
    return reject("it is of a kind that cannot be passed to a C function");
  }
}

llvm::Expected<NamedAttrList> NodeBuilder::convertAttributes(Node &node) {
  NamedAttrList attributes;
  for (auto &[name, attribute] : node.attributes) {
    if (name.empty())
      return reject("an attribute has no name");
    llvm::Expected<Attribute> converted = convert(attribute);
    if (!converted)
      return reject("attribute '" + name +
                    "': " + toString(converted.takeError()));
    attributes.set(name, *converted);
  }
  return attributes;
}

/// Returns at least `minCount` operands, with `none` for each input left out.
Values NodeBuilder::getOperands(const Node &node, size_t minCount) {
  Values operands = node.inputs;
  operands.resize(std::max(operands.size(), minCount));
  if (llvm::is_contained(operands, Value()))
    llvm::replace(operands, Value(),
                  Value(onnx::NoneOp::create(builder, node.loc)));
  return operands;
}

static Values getOutputs(const Node &node, Operation *op) {
  Values outputs;
  for (Value result : op->getResults().take_front(node.usedOutputs.size()))
    outputs.push_back(isa<NoneType>(result.getType()) ? Value() : result);
  return outputs;
}

OpBuilder::InsertionGuard NodeBuilder::enter(Block &block,
                                             Block::iterator point) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(&block, point);
  return guard;
}

llvm::Expected<Values> NodeBuilder::create(Node &node) {
  const OpSchema &schema = *getSchema(node.domain, node.opType);
  llvm::Expected<SmallVector<Type>> types = inferResultTypes(node, schema);
  if (!types)
    return types.takeError();
  llvm::Expected<NamedAttrList> attributes = convertAttributes(node);
  if (!attributes)
    return attributes.takeError();

  size_t fixedCount = llvm::count_if(schema.inputs(), [](const Formal &formal) {
    return formal.GetOption() != OpSchema::Variadic;
  });
  OperationState state(node.loc, getOpName(schema),
                       getOperands(node, fixedCount), *types,
                       attributes->getAttrs(), {}, node.regions);
  node.regions.clear();
  return getOutputs(node, builder.create(state));
}

void NodeBuilder::createYield(Location loc, const Values &outputs,
                              ArrayRef<Type> declared) {
  auto yield = onnx::YieldOp::create(builder, loc, TypeRange(), outputs);
  SmallVector<Type> hints(declared);
  hints.resize(outputs.size());
  llvm::replace(hints, Type(), Type(builder.getNoneType()));
  yield.setDeclaredTypesAttr(builder.getTypeArrayAttr(hints));
}

llvm::Expected<Values>
NodeBuilder::createExtern(Node &node, StringRef symbol,
                          ArrayRef<const TypeProto *> declared) {
  for (auto [index, input] : llvm::enumerate(node.inputs))
    if (input && !isa<TensorType>(input.getType()))
      return reject(llvm::formatv("input {0} is {1}, but a C function takes "
                                  "tensors only",
                                  index, onnx::describeType(input.getType())));
  SmallVector<Type> types;
  SmallVector<Attribute> dims;
  for (auto [index, proto] : llvm::enumerate(declared)) {
    llvm::Expected<Type> type =
        proto ? convertType(getContext(), *proto)
              : llvm::Expected<Type>(builder.getNoneType());
    if (!type)
      return reject(
          llvm::formatv("output {0}: {1}", index, toString(type.takeError())));
    types.push_back(*type);
    dims.push_back(proto ? builder.getStrArrayAttr(getSymbols(*proto))
                         : builder.getArrayAttr({}));
  }
  llvm::Expected<NamedAttrList> attributes = convertAttributes(node);
  if (!attributes)
    return attributes.takeError();

  auto op =
      onnx::ExternOp::create(builder, node.loc, types, getOperands(node, 0));
  op.setSymbol(symbol);
  op.setNodeAttributesAttr(attributes->getDictionary(getContext()));
  op.setResultDimsAttr(builder.getArrayAttr(dims));
  return getOutputs(node, op);
}

Value NodeBuilder::create(Location loc, StringRef opType, Values inputs,
                          ArrayRef<AttributeProto> attributes) {
  Node node{.loc = loc,
            .opType = opType.str(),
            .inputs = std::move(inputs),
            .usedOutputs = {true}};
  for (const AttributeProto &attribute : attributes)
    node.attributes[attribute.name()] = attribute;
  return llvm::cantFail(create(node)).front();
}

Value NodeBuilder::createConstant(Location loc, ElementsAttr value) {
  return onnx::ConstantOp::create(builder, loc, value);
}

Values NodeBuilder::createRejected(Location loc, const Values &inputs,
                                   size_t outputCount) {
  Values operands = inputs;
  llvm::erase(operands, Value());
  SmallVector<Type> types(outputCount,
                          UnrankedTensorType::get(builder.getF32Type()));
  return onnx::RejectedOp::create(builder, loc, types, operands).getResults();
}

Value NodeBuilder::createRejected(Location loc, llvm::Error error) {
  report(loc, std::move(error));
  return createRejected(loc, {}, 1).front();
}

bool NodeBuilder::isRejected(Value value) {
  return value && value.getDefiningOp<onnx::RejectedOp>();
}

Operation *NodeBuilder::mark() const {
  Block *block = builder.getInsertionBlock();
  return block->empty() ? nullptr : &block->back();
}

llvm::iterator_range<Block::iterator>
NodeBuilder::getOpsSince(Operation *mark) const {
  Block *block = builder.getInsertionBlock();
  return {mark ? std::next(mark->getIterator()) : block->begin(), block->end()};
}

void NodeBuilder::eraseOpsSince(Operation *mark) {
  while (!getOpsSince(mark).empty())
    builder.getInsertionBlock()->back().erase();
}

} // namespace lapidary::importer
