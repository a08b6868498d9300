#include "compiler/import/NodeBuilder.h"

#include "compiler/import/Rejection.h"
#include "compiler/import/Schemas.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/OnnxOps.h"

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
  case AttributeProto::TENSOR: {
    llvm::Expected<ElementsAttr> value = constants.take(*attribute.mutable_t());
    if (!value)
      return reject("attribute '" + attribute.name() +
                    "': " + toString(value.takeError()));
    return *value;
  }
  default:
    return reject("attribute '" + attribute.name() +
                  "' is of a kind that is not supported yet");
  }
}

llvm::Expected<Values> NodeBuilder::create(Node &node) {
  const OpSchema &schema = *getSchema(node.opType);
  OperationState state(node.loc, "onnx." + node.opType);

  llvm::Expected<SmallVector<int32_t>> codes = inferResultTypes(node, schema);
  if (!codes)
    return codes.takeError();
  for (int32_t code : *codes) {
    Type element = onnx::getElementType(getContext(), code);
    state.addTypes(element ? UnrankedTensorType::get(element)
                           : Type(builder.getNoneType()));
  }

  for (auto &[name, attribute] : node.attributes) {
    llvm::Expected<Attribute> converted = convert(attribute);
    if (!converted)
      return converted.takeError();
    state.addAttribute(name, *converted);
  }

  Values operands = node.inputs;
  for (const Formal &formal : llvm::drop_begin(
           schema.inputs(), std::min(operands.size(), schema.inputs().size())))
    if (formal.GetOption() != OpSchema::Variadic)
      operands.emplace_back();
  if (llvm::is_contained(operands, Value()))
    llvm::replace(operands, Value(),
                  Value(onnx::NoneOp::create(builder, node.loc)));
  state.addOperands(operands);

  Values outputs;
  for (Value result :
       builder.create(state)->getResults().take_front(node.usedOutputs.size()))
    outputs.push_back(isa<NoneType>(result.getType()) ? Value() : result);
  return outputs;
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
