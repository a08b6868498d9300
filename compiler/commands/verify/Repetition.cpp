#include "compiler/commands/verify/Repetition.h"

#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/OnnxOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace lapidary::verify {

SmallVector<Value> copySubgraph(OpBuilder &builder, Block &body,
                                ValueRange arguments) {
  IRMapping mapping;
  mapping.map(body.getArguments(), arguments);
  for (Operation &node : body.without_terminator())
    builder.clone(node, mapping);
  return llvm::map_to_vector(body.back().getOperands(), [&](Value output) {
    return mapping.lookupOrDefault(output);
  });
}

static bool isGiven(Value value) { return !isa<NoneType>(value.getType()); }

static Type withoutShape(Value tensor) {
  return UnrankedTensorType::get(getElementTypeOrSelf(tensor));
}

Repetition::Repetition(Operation *op)
    : op(op), body(op->getRegion(0).front()), b(op->getLoc(), op),
      integers(UnrankedTensorType::get(b.getI64Type())),
      flags(UnrankedTensorType::get(b.getI1Type())),
      isLoop(isa<onnx::LoopOp>(op)) {
  if (auto loop = dyn_cast<onnx::LoopOp>(op)) {
    hasCondition = isGiven(loop.getCond()) || !isGiven(loop.getM());
    initial = loop.getVInitial();
  } else if (auto scan = dyn_cast<onnx::ScanOp>(op)) {
    initial = op->getOperands().drop_back(scan.getNumScanInputs());
  }
}

template <typename OpT>
Value Repetition::make(Type type, ValueRange operands,
                       ArrayRef<NamedAttribute> attributes) {
  return OpT::create(b, TypeRange(type), operands, attributes)->getResult(0);
}

Value Repetition::makeInteger(int64_t number) {
  return onnx::ConstantOp::create(
      b, DenseElementsAttr::get(RankedTensorType::get({}, b.getI64Type()),
                                number));
}

Value Repetition::makeTrue() {
  return make<onnx::CastOp>(
      flags, makeInteger(1),
      b.getNamedAttr("to",
                     b.getI64IntegerAttr(onnx::getTypeCode(b.getI1Type()))));
}

Value Repetition::reshape(Value element, int64_t rank) {
  Value shape = onnx::ConstantOp::create(
      b, b.getI64TensorAttr(SmallVector<int64_t>(rank, 1)));
  return make<onnx::ReshapeOp>(withoutShape(element), {element, shape});
}

static int64_t getOrZero(std::optional<ArrayRef<int64_t>> list, size_t index) {
  return list ? (*list)[index] : 0;
}

Value Repetition::getCount() {
  if (isLoop)
    return isGiven(op->getOperand(0)) ? reshape(op->getOperand(0), 0) : Value();
  Value first = op->getOperand(initial.size());
  auto scan = dyn_cast<onnx::ScanOp>(op);
  if (!scan)
    return make<onnx::SequenceLengthOp>(integers, first);
  return make<onnx::GatherOp>(
      integers, {make<onnx::ShapeOp>(integers, first),
                 makeInteger(getOrZero(scan.getScanInputAxes(), 0))});
}

Repetition::Values Repetition::getArguments(Value number, ValueRange carried) {
  Values arguments;
  if (isLoop) {
    // The body may declare either a vector.
    for (auto [value, argument] :
         llvm::zip(Values{number, makeTrue()}, body.getArguments())) {
      auto declared = dyn_cast<RankedTensorType>(argument.getType());
      arguments.push_back(
          declared && declared.getRank() == 1 ? reshape(value, 1) : value);
    }
  }
  llvm::append_range(arguments, carried);
  if (isLoop)
    return arguments;
  auto scan = dyn_cast<onnx::ScanOp>(op);
  for (auto [k, input] :
       llvm::enumerate(op->getOperands().drop_front(initial.size()))) {
    if (auto sequence = dyn_cast<onnx::SequenceType>(input.getType())) {
      arguments.push_back(
          make<onnx::SequenceAtOp>(sequence.getElementType(), {input, number}));
    } else if (scan) {
      Value place =
          getOrZero(scan.getScanInputDirections(), k) == 0
              ? number
              : make<onnx::SubOp>(integers, {makeInteger(-1), number});
      int64_t axis = getOrZero(scan.getScanInputAxes(), k);
      arguments.push_back(make<onnx::GatherOp>(
          withoutShape(input), {input, place},
          b.getNamedAttr("axis", b.getI64IntegerAttr(axis))));
    } else {
      arguments.push_back(input);
    }
  }
  return arguments;
}

Repetition::Values Repetition::buildIteration(Value number,
                                              ValueRange carried) {
  Values outputs = copySubgraph(b, body, getArguments(number, carried));
  Value proceeds = hasCondition ? reshape(outputs.front(), 0) : makeTrue();
  if (isLoop)
    outputs.erase(outputs.begin());
  outputs.resize(op->getNumResults());
  outputs.push_back(proceeds);
  return outputs;
}

Repetition::Values Repetition::buildIteration(int64_t number,
                                              ValueRange carried) {
  return buildIteration(makeInteger(number), carried);
}

Repetition::Values Repetition::buildLoop(Value limit,
                                         std::optional<size_t> collected) {
  size_t count = initial.size();
  if (collected < count)
    collected.reset();
  Value given = getCount();
  Values operands = {
      given ? make<onnx::MinOp>(integers, {given, limit}) : limit,
      isLoop && isGiven(op->getOperand(1)) ? op->getOperand(1) : makeTrue()};
  operands.append(initial);
  operands.append({makeTrue(), makeInteger(0)});
  SmallVector<Type> types(TypeRange(op->getResults().take_front(count)));
  types.append({flags, integers});
  SmallVector<Type> arguments = {integers, flags};
  llvm::append_range(
      arguments, TypeRange(body.getArguments().slice(isLoop ? 2 : 0, count)));
  arguments.append({flags, integers});
  // The tensors of a SequenceMap may differ in shape, so they are not stacked.
  bool isList = collected && isa<onnx::SequenceMapOp>(op);
  if (collected)
    types.push_back(op->getResult(*collected).getType());
  if (isList) {
    int64_t code = onnx::getTypeCode(
        getElementTypeOrSelf(onnx::getInnermostType(types.back())));
    operands.push_back(make<onnx::SequenceEmptyOp>(
        types.back(), {}, b.getNamedAttr("dtype", b.getI64IntegerAttr(code))));
    arguments.push_back(types.back());
  }

  OperationState state(b.getLoc(), onnx::LoopOp::getOperationName(), operands,
                       types);
  state.addRegion();
  Operation *loop = b.create(state);
  Block *step =
      b.createBlock(&loop->getRegion(0), {}, arguments,
                    SmallVector<Location>(arguments.size(), b.getLoc()));
  Value number = step->getArgument(0);
  Values outputs = buildIteration(number, step->getArguments().slice(2, count));
  Values passed = {outputs.back()};
  llvm::append_range(passed, ArrayRef(outputs).take_front(count));
  passed.append(
      {outputs.back(), make<onnx::AddOp>(integers, {number, makeInteger(1)})});
  if (isList)
    passed.push_back(make<onnx::SequenceInsertOp>(
        types.back(), {step->getArguments().back(), outputs[*collected],
                       onnx::NoneOp::create(b)}));
  else if (collected)
    passed.push_back(outputs[*collected]);
  onnx::YieldOp::create(b, TypeRange(), ValueRange(passed));
  b.setInsertionPoint(op);

  Values results(loop->getResults().take_front(count));
  results.resize(op->getNumResults());
  if (collected)
    results[*collected] = loop->getResults().back();
  llvm::append_range(results, loop->getResults().slice(count, 2));
  return results;
}

Repetition::Values Repetition::buildEarlier(int64_t number) {
  if (number == 0 || initial.empty())
    return initial;
  Values results = buildLoop(makeInteger(number), std::nullopt);
  results.resize(initial.size());
  return results;
}

SmallVector<size_t> Repetition::findRelevant(size_t result) const {
  size_t firstArgument = isLoop ? 2 : 0, firstOutput = isLoop ? 1 : 0;
  llvm::SetVector<size_t> outputs;
  llvm::SetVector<Value> needed;
  auto need = [&](size_t output) {
    outputs.insert(output);
    needed.insert(body.back().getOperand(firstOutput + output));
  };
  need(result);
  if (hasCondition)
    needed.insert(body.back().getOperand(0));
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    if (value.getParentBlock() != &body)
      continue;
    if (Operation *node = value.getDefiningOp())
      node->walk(
          [&](Operation *user) { needed.insert_range(user->getOperands()); });
    else if (size_t carried =
                 cast<BlockArgument>(value).getArgNumber() - firstArgument;
             carried < initial.size())
      need(carried);
  }
  if (hasCondition)
    outputs.insert(op->getNumResults());
  return SmallVector<size_t>(outputs.getArrayRef());
}

} // namespace lapidary::verify
