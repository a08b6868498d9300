#include "compiler/commands/verify/ModelGraph.h"

#include "dialects/nn/Storage.h"
#include "dialects/onnx/Dtype.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/OnnxOps.h"
#include "passes/Passes.h"
#include "runtime/include/lapidary.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace lapidary::verify {

using onnx::OnnxDialect;

/// A constant with more elements is a weight, which is the same in every build.
static constexpr int64_t maxObservedConstant = 4096;

static int32_t getDtype(Type type) {
  type = onnx::getInnermostType(type);
  auto map = dyn_cast<onnx::MapType>(type);
  return onnx::getTypeCode(map ? map.getValueType()
                               : getElementTypeOrSelf(type));
}

static int32_t getCoarser(int32_t a, int32_t b) {
  auto countBits = [](int32_t code) {
    const Dtype *dtype = findDtype(code);
    return dtype && dtype->isReal()
               ? APFloat::semanticsPrecision(*dtype->semantics)
               : UINT_MAX;
  };
  return countBits(b) < countBits(a) ? b : a;
}

static ModelGraph::Node describeNode(Operation *op,
                                     const Provenances &provenances,
                                     const DenseMap<Value, ValueId> &ids) {
  auto loc = cast<NameLoc>(op->getLoc());
  ModelGraph::Node node{.name = loc.getName().str(),
                        .detail =
                            cast<NameLoc>(loc.getChildLoc()).getName().str(),
                        .op = op->getName().stripDialect().str(),
                        .hasSubgraphs = op->getNumRegions() != 0,
                        .firstResult = ids.at(op->getResult(0)),
                        .provenance = provenances.lookup(op)};
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  for (Value operand : op->getOperands())
    if (!isa<NoneType>(operand.getType()))
      node.operands.push_back(ids.at(operand));
  for (Value operand : captured)
    node.operands.push_back(ids.at(operand));
  return node;
}

static ModelGraph describeGraph(Block &body, const Provenances &provenances) {
  ModelGraph graph;
  DenseMap<Value, ValueId> ids;
  for (Value value : listValues(body)) {
    ids[value] = graph.values.size();
    ModelGraph::Value &entry = graph.values.emplace_back();
    int32_t dtype = getDtype(value.getType());
    entry.format = {dtype, getCoarser(0, dtype)};
    entry.isObservable = !isa<NoneType>(value.getType());
    Operation *op = value.getDefiningOp();
    if (!op) {
      entry.origin =
          "input '" + cast<NameLoc>(value.getLoc()).getName().str() + "'";
    } else if (auto constant = dyn_cast<onnx::ConstantOp>(op)) {
      entry.origin = "a constant";
      entry.isObservable = constant.getValue().size() <= maxObservedConstant;
    } else if (!isa<onnx::NoneOp>(op)) {
      if (value == op->getResult(0))
        graph.nodes.push_back(describeNode(op, provenances, ids));
      entry.node = graph.nodes.size() - 1;
      entry.origin = "node '" + graph.nodes.back().name + "'";
      if (auto last = graph.nodes.back().provenance.lastIteration)
        entry.origin.insert(0, llvm::formatv("iteration {0} of ", *last));
      int32_t &precision = entry.format.precision;
      // What is computed from an integer alone starts afresh.
      for (ValueId id : graph.nodes.back().operands)
        if (Format format = graph.values[id].format;
            findDtype(format.dtype)->isReal())
          precision = getCoarser(precision, format.precision);
      op->walk([&](Operation *inner) {
        for (Type type : inner->getResultTypes())
          precision = getCoarser(precision, getDtype(type));
      });
    }
  }
  for (Value output : body.back().getOperands())
    graph.outputs.push_back(ids.at(output));
  return graph;
}

llvm::Expected<ModelGraph> ModelGraph::read(const ImportOptions &options,
                                            ArrayRef<Opening> openings) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  // The compile has given these warnings already.
  ScopedDiagnosticHandler silence(&context, [](Diagnostic &) {});
  auto module = importModel(context, options, hasLowering);
  if (!module)
    return module.takeError();
  return describeGraph(getMain(**module).front(),
                       applyOpenings(**module, openings));
}

std::vector<ValueId> ModelGraph::ancestry(ValueId target) const {
  std::vector<bool> isNeeded(target + 1);
  isNeeded[target] = true;
  std::vector<ValueId> ids;
  for (ValueId id : llvm::reverse(llvm::seq(target + 1))) {
    if (!isNeeded[id] || (!values[id].isObservable && id != target))
      continue;
    ids.push_back(id);
    if (values[id].node)
      for (ValueId operand : producer(id).operands)
        isNeeded[operand] = true;
  }
  std::ranges::reverse(ids);
  return ids;
}

static Value castTo(OpBuilder &builder, Value value, Type element) {
  if (getElementTypeOrSelf(value) == element)
    return value;
  auto cast = onnx::CastOp::create(builder, value.getLoc(),
                                   TypeRange(UnrankedTensorType::get(element)),
                                   ValueRange(value));
  cast.setTo(onnx::getTypeCode(element));
  return cast;
}

/// Leaves alone what is no tensor of whole bytes: those take no part in
/// rounding.
static void replaceWithConstant(OpBuilder &builder, Value value,
                                const PortValue &given) {
  if (!isa<TensorType>(value.getType()))
    return;
  const HostTensor &tensor = given.tensors.front();
  if (tensor.dtype == LAPIDARY_STRING || findDtype(tensor.dtype)->isPacked())
    return;
  auto type = RankedTensorType::get(
      tensor.shape, onnx::getElementType(builder.getContext(), tensor.dtype));
  Value constant = onnx::ConstantOp::create(
      builder, value.getLoc(),
      onnx::getConstantValue(type,
                             HeapAsmResourceBlob::allocateAndCopyWithAlign(
                                 tensor.bytes.getData(), 64)));
  value.replaceAllUsesWith(
      castTo(builder, constant, getElementTypeOrSelf(value)));
}

void Probe::apply(ModuleOp module) const {
  applyOpenings(module, openings);
  func::FuncOp main = getMain(module);
  Block &body = main.front();
  SmallVector<Value> values = listValues(body), results;
  auto builder = OpBuilder::atBlockBegin(&body);
  for (auto [id, value] : given)
    replaceWithConstant(builder, values[id], *value);

  builder.setInsertionPoint(&body.back());
  SmallVector<DictionaryAttr> attrs;
  for (ValueId id : observed) {
    Value value = values[id];
    bool isNarrow =
        isa<TensorType>(value.getType()) && isHalf(getElementTypeOrSelf(value));
    results.push_back(isNarrow ? castTo(builder, value, builder.getF32Type())
                               : value);
    attrs.push_back(builder.getDictionaryAttr(builder.getNamedAttr(
        OnnxDialect::nameAttrName, builder.getStringAttr(Twine(id)))));
  }
  body.back().setOperands(results);
  main.setFunctionType(builder.getFunctionType(main.getArgumentTypes(),
                                               ValueRange(results).getTypes()));
  main.setAllResultAttrs(attrs);

  auto ops =
      llvm::to_vector(llvm::make_pointer_range(body.without_terminator()));
  for (Operation *op : llvm::reverse(ops))
    if (op->use_empty())
      op->erase();
}

} // namespace lapidary::verify
