#include "compiler/import/Float64.h"

#include "compiler/import/Importer.h"
#include "compiler/import/nodes/Schemas.h"
#include "dialects/onnx/OnnxOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace lapidary {

using namespace importer;

static bool isNarrow(Type type) {
  auto tensor = dyn_cast<TensorType>(type);
  return tensor &&
         isa<Float32Type, Float16Type, BFloat16Type>(tensor.getElementType());
}

/// `type` with the elements `element`, if its own are narrow floats.
static Type widen(Type type, Type element) {
  return isNarrow(type) && element ? cast<TensorType>(type).clone(element)
                                   : type;
}

/// The widest float that `formal` may be, of 64 bits or 32; else null.
static Type findWidest(const Formal &formal, MLIRContext *context) {
  for (Type element :
       {Type(Float64Type::get(context)), Type(Float32Type::get(context))})
    if (accepts(formal, UnrankedTensorType::get(element)))
      return element;
  return {};
}

static bool isControlFlow(Operation *op) {
  return isa<onnx::IfOp, onnx::LoopOp, onnx::ScanOp>(op);
}

/// Whether the types of `op` decide its bits, its text or its random numbers,
/// or must be those of a container or of a subgraph.
static bool keepsItsTypes(Operation *op) {
  auto isPlain = [](Type type) { return isa<TensorType, NoneType>(type); };
  auto isText = [](Type type) {
    return isa<onnx::StringType>(getElementTypeOrSelf(type));
  };
  return isa<onnx::ConstantOp, onnx::ConstantOfShapeOp, onnx::BitCastOp,
             onnx::BernoulliOp, onnx::MultinomialOp>(op) ||
         op->getName().stripDialect().starts_with("Random") ||
         op->getNumRegions() != 0 ||
         llvm::any_of(op->getResultTypes(), isText) ||
         !llvm::all_of(op->getOperandTypes(), isPlain) ||
         !llvm::all_of(op->getResultTypes(), isPlain);
}

/// Returns null for an op that has none, or must keep its types.
static const OpSchema *findSchema(Operation *op) {
  if (keepsItsTypes(op))
    return nullptr;
  StringRef name = op->getName().stripDialect();
  if (name.consume_front("ms."))
    return getSchema("com.microsoft", name.str());
  const OpSchema *schema = getSchema("", name.str());
  return schema ? schema : getSchema(::onnx::AI_ONNX_ML_DOMAIN, name.str());
}

namespace {

class Widener {
public:
  void visit(Operation *op);

private:
  void widenDefinition(Value value, Type element);
  /// A null `element` stands for the declared one.
  void convertOperand(OpOperand &operand, Type element);

  /// The types that the widened values had.
  DenseMap<Value, Type> declared;
};

} // namespace

void Widener::widenDefinition(Value value, Type element) {
  declared[value] = value.getType();
  value.setType(widen(value.getType(), element));
}

void Widener::convertOperand(OpOperand &operand, Type element) {
  Value value = operand.get();
  Type type = widen(declared.lookup_or(value, value.getType()), element);
  if (type == value.getType())
    return;
  OpBuilder builder(operand.getOwner());
  auto cast = onnx::CastOp::create(builder, operand.getOwner()->getLoc(),
                                   TypeRange(type), ValueRange(value));
  cast.setTo(getTypeCode(cast));
  operand.set(cast);
}

void Widener::visit(Operation *op) {
  bool passesOn = isControlFlow(op) || isa<func::ReturnOp>(op) ||
                  (isa<onnx::YieldOp>(op) && isControlFlow(op->getParentOp()));
  const OpSchema *schema = findSchema(op);
  Type float64 = Float64Type::get(op->getContext());
  auto choose = [&](bool isInput, size_t index) -> Type {
    if (!schema)
      return passesOn ? float64 : Type();
    return findWidest(
        getFormal(isInput ? schema->inputs() : schema->outputs(), index),
        op->getContext());
  };
  for (OpOperand &operand : op->getOpOperands())
    convertOperand(operand, choose(true, operand.getOperandNumber()));
  for (OpResult result : op->getResults())
    widenDefinition(result, choose(false, result.getResultNumber()));
  if (isControlFlow(op))
    for (Region &region : op->getRegions())
      for (Value argument : region.getArguments())
        widenDefinition(argument, float64);
}

void computeInFloat64(ModuleOp module) {
  func::FuncOp main = getMain(module);
  Widener widener;
  main.getBody().walk<WalkOrder::PreOrder>(
      [&](Operation *op) { widener.visit(op); });
  main.setFunctionType(main.getFunctionType().clone(
      main.getArgumentTypes(), main.front().back().getOperandTypes()));
}

} // namespace lapidary
