#include "dialects/nn/Formula.h"
#include "dialects/onnx/OnnxOps.h"
#include "passes/Passes.h"
#include "passes/legalize/AllLowerings.h"
#include "passes/legalize/Ports.h"
#include "passes/legalize/core/Failure.h"
#include "passes/legalize/core/Graph.h"
#include "passes/legalize/flow/AnyRank.h"
#include "passes/legalize/flow/Appends.h"
#include "passes/legalize/flow/Blocks.h"
#include "passes/legalize/flow/Branch.h"

namespace lapidary {

#define GEN_PASS_DEF_CONVERTONNXTONN
#include "passes/Passes.h.inc"

static DictionaryAttr orEmpty(Builder &builder, DictionaryAttr attrs) {
  return attrs ? attrs : builder.getDictionaryAttr({});
}

/// The graph's outputs. Its tensors are rounded here, where that can be fused.
static Data convertNodes(Node &n, Block &nodes, ArrayRef<Datum> inputs) {
  Data results = convertBlock(n, nodes, inputs);
  for (auto [x, value] : llvm::zip_equal(results, nodes.back().getOperands())) {
    auto type = dyn_cast<TensorType>(value.getType());
    if (!type || x.kind != Datum::Plain)
      continue;
    Node output(n.getGraph(), &nodes.back());
    output.setLoc(value.getLoc());
    x.tensors[0] = output
                       .convert(output.tensor(x.tensors[0]),
                                getStoredType(type.getElementType()))
                       .getValue();
  }
  return results;
}

/// Gives `function` a body of `nn` ops, or throws a `Failure`.
static void convertBody(func::FuncOp function, bool wideRounding) {
  Graph graph(getAllLowerings(), wideRounding);
  Block &nodes = function.front();
  Node n(graph, nodes.getTerminator());
  bool takesImages =
      function.walk([](onnx::ConvOp) { return WalkResult::interrupt(); })
          .wasInterrupted();
  Ports inputs(n, takesImages), outputs(n);
  try {
    Data arguments;
    for (BlockArgument argument : nodes.getArguments()) {
      n.setLoc(argument.getLoc());
      arguments.push_back(inputs.addInput(
          argument.getType(),
          orEmpty(n, function.getArgAttrDict(argument.getArgNumber()))));
    }
    graph.inputSymbolCount = graph.symbols.size();
    n.setLoc(function.getLoc());
    Data results = buildVersions(
        n, arguments, inputs.getNamedSizes(), [&](ArrayRef<Datum> hinted) {
          return convertForEachRank(n, hinted, [&](ArrayRef<Datum> ranked) {
            return convertNodes(n, nodes, ranked);
          });
        });
    for (auto [k, x] : llvm::enumerate(results)) {
      n.setLoc(nodes.back().getOperand(k).getLoc());
      outputs.addOutput(x, function.getResultTypes()[k],
                        orEmpty(n, function.getResultAttrDict(k)));
    }
  } catch (const Rejection &rejection) {
    throw Failure(n.getLoc(), rejection);
  }
  // Such a node may be one that nothing needs, or in a branch never taken.
  if (function.walk([](onnx::RejectedOp) { return WalkResult::interrupt(); })
          .wasInterrupted())
    throw Failure();

  func::ReturnOp::create(n, nodes.back().getLoc(), outputs.getParts());
  function.setType(
      n.getFunctionType(ValueRange(inputs.getParts()).getTypes(),
                        ValueRange(outputs.getParts()).getTypes()));
  function.setAllArgAttrs(inputs.getAttrs());
  function.setAllResultAttrs(outputs.getAttrs());
  graph.annotate(function);
  nodes.erase();
  graph.getRoot().moveInto(function.getBody());
}

static LogicalResult convertFunction(func::FuncOp function, bool wideRounding) {
  try {
    convertBody(function, wideRounding);
  } catch (const Failure &rejected) {
    for (const Fault &fault : rejected.faults) {
      InFlightDiagnostic error = emitError(fault.loc, fault.message);
      if (!fault.advice.empty())
        error.attachNote() << fault.advice;
    }
    return failure();
  }
  warnOfInvalidBranches(function);
  nn::tidyFunction(function);
  liftAppends(function);
  return success();
}

namespace {

struct ConvertOnnxToNN : impl::ConvertOnnxToNNBase<ConvertOnnxToNN> {
  using Base::Base;

  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (failed(convertFunction(function, wideRounding)))
        signalPassFailure();
  }
};

} // namespace
} // namespace lapidary
