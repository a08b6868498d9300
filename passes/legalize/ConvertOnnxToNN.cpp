#include "dialects/nn/Formula.h"
#include "dialects/nn/Storage.h"
#include "passes/Passes.h"
#include "passes/legalize/Registry.h"

#include "mlir/IR/TypeUtilities.h"

namespace lapidary {

#define GEN_PASS_DEF_CONVERTONNXTONN
#include "passes/Passes.h.inc"

namespace {

class ConvertOnnxToNN : public impl::ConvertOnnxToNNBase<ConvertOnnxToNN> {
public:
  using Base::Base;
  void runOnOperation() override;

private:
  LogicalResult convertFunction(func::FuncOp function);
  void convertNode(Graph &graph, Operation *op) const;
};

} // namespace

using onnx::OnnxDialect;

/// Gives each dynamic dimension of the inputs a symbol. Those of one name
/// share.
static void convertArguments(Graph &graph, func::FuncOp function) {
  llvm::StringMap<unsigned> named;
  for (BlockArgument argument : function.getArguments()) {
    unsigned number = argument.getArgNumber();
    auto type = cast<RankedTensorType>(argument.getType());
    auto input = function.getArgAttrOfType<StringAttr>(
        number, OnnxDialect::nameAttrName);
    auto dims = dyn_cast_if_present<ArrayAttr>(
        function.removeArgAttr(number, OnnxDialect::dimsAttrName));
    Shape shape;
    for (auto [dim, size] : llvm::enumerate(type.getShape())) {
      if (!ShapedType::isDynamic(size)) {
        shape.push_back(size);
        continue;
      }
      std::string name = dims ? cast<StringAttr>(dims[dim]).str() : "";
      unsigned id = graph.symbols.size();
      if (name.empty())
        name = llvm::formatv("{0}.shape[{1}]",
                             input ? input.getValue() : "input", dim);
      else
        id = named.try_emplace(name, id).first->second;
      if (id == graph.symbols.size())
        graph.symbols.push_back(name);
      shape.push_back(Expr::size(id));
    }
    argument.setType(nn::TensorType::get(shape, type.getElementType()));
    graph.tensors[argument] = argument;
    if (Attribute value =
            function.removeArgAttr(number, OnnxDialect::defaultAttrName))
      function.setArgAttr(number, nn::NNDialect::defaultAttrName, value);
  }
}

/// Rejects a result whose offsets would overflow.
static void checkSize(Node &n, Tensor result) {
  double count = 1;
  for (const Expr &size : result.shape())
    count *= static_cast<double>(
        std::max<int64_t>(size.getConstant().value_or(1), 1));
  if (count >= static_cast<double>(maxSize))
    n.reject("the result would have the shape {0}, which is too large",
             n.describe(result.shape()));
}

void ConvertOnnxToNN::convertNode(Graph &graph, Operation *op) const {
  const Registry::Lowering *lower =
      Registry::get().find(op->getName().getStringRef());
  if (!lower)
    throw Rejection("this operator is not supported");
  Node n(graph, op);
  Results results = (*lower)(n, op);
  bool rounds = !wideRounding && !op->hasAttr(OnnxDialect::unroundedAttrName);
  for (auto [declared, result] : llvm::zip(op->getResults(), results)) {
    if (isa<NoneType>(declared.getType()))
      continue;
    checkSize(n, result);
    // This is the one place where an op's result is rounded.
    Type element = getElementTypeOrSelf(declared);
    bool staysWide =
        !rounds && isRounded(element) && result.getElementType().isF32();
    graph.tensors[declared] =
        (staysWide ? result : n.convert(result, element)).getValue();
  }
}

LogicalResult ConvertOnnxToNN::convertFunction(func::FuncOp function) {
  Graph graph;
  convertArguments(graph, function);
  Block &body = function.front();
  auto nodes =
      llvm::to_vector(llvm::make_pointer_range(body.without_terminator()));

  bool rejected = false;
  auto isReady = [&](Value operand) {
    return isa<NoneType>(operand.getType()) || graph.tensors.contains(operand);
  };
  for (Operation *op : nodes) {
    rejected |= isa<onnx::RejectedOp>(op);
    // The users of a rejected node are not judged, since that would be
    // guesswork.
    if (isa<onnx::RejectedOp, onnx::NoneOp>(op) ||
        !llvm::all_of(op->getOperands(), isReady))
      continue;
    try {
      convertNode(graph, op);
    } catch (const Rejection &rejection) {
      rejected = true;
      InFlightDiagnostic error = emitError(op->getLoc(), rejection.what());
      if (!rejection.advice.empty())
        error.attachNote() << rejection.advice;
    }
  }
  if (rejected)
    return failure();

  Operation *terminator = body.getTerminator();
  for (auto [output, type] : llvm::zip_equal(terminator->getOpOperands(),
                                             function.getResultTypes())) {
    Node n(graph, terminator);
    n.setLoc(output.get().getLoc());
    output.set(n.convert(n.input(output.get()), getElementTypeOrSelf(type))
                   .getValue());
  }
  for (Operation *op : llvm::reverse(nodes))
    op->erase();
  nn::tidyFunction(function);

  Builder builder(function);
  function.setType(builder.getFunctionType(body.getArgumentTypes(),
                                           terminator->getOperandTypes()));
  function->setAttr(
      nn::NNDialect::symbolsAttrName,
      builder.getStrArrayAttr(llvm::to_vector_of<StringRef>(graph.symbols)));
  if (ArrayRef<Location> nodes = graph.evaluator.getSymbolicSources();
      !nodes.empty())
    function->setAttr(nn::NNDialect::sizeNodesAttrName,
                      LocationAttr(builder.getFusedLoc(nodes)));
  return success();
}

void ConvertOnnxToNN::runOnOperation() {
  for (auto function : getOperation().getOps<func::FuncOp>())
    if (failed(convertFunction(function)))
      signalPassFailure();
}

} // namespace lapidary
