#include "passes/legalize/ops/control/Unrolling.h"

#include "dialects/onnx/OnnxDialect.h"
#include "passes/legalize/core/Graph.h"
#include "passes/legalize/flow/Branch.h"
#include "passes/legalize/ops/movement/Slices.h"

namespace lapidary {

/// The number of elements of `x`, if they are few and all known.
static std::optional<int64_t> countKnown(Graph &graph, const Datum &x) {
  if (x.kind != Datum::Plain && x.kind != Datum::List)
    return std::nullopt;
  int64_t total = 0;
  for (Value tensor : x.tensors) {
    std::optional<int64_t> count = product(nn::getShape(tensor)).getConstant();
    if (!count || total + *count > 2 * onnx::maxRank)
      return std::nullopt;
    total += *count;
    for (int64_t i = 0; i < *count; ++i)
      if (!graph.evaluator.getElement(tensor, i))
        return std::nullopt;
  }
  return total;
}

static bool buildsShape(Graph &graph, ArrayRef<Datum> carried,
                        ArrayRef<Datum> results) {
  for (auto [before, after] : llvm::zip(carried, results)) {
    std::optional<int64_t> from = countKnown(graph, before),
                           to = countKnown(graph, after);
    if (from && to && from != to)
      return true;
  }
  return llvm::all_of(results, [&](const Datum &x) {
    return countKnown(graph, x).has_value();
  });
}

/// Rejects the node where it has to stay a loop.
static Data unroll(Node &n, const Expr &limit, Data carried,
                   StepBuilder buildStep) {
  Graph &graph = n.getGraph();
  SmallVector<SmallVector<Tensor>, 0> stacks;
  Expr proceeds = 1;
  for (int64_t i = 0; limit != i && proceeds != 0; ++i) {
    if (proceeds != 1 || !isAtMost(i + 1, limit) || i == onnx::maxRank ||
        --graph.stepsToUnroll < 0)
      n.reject("the steps are too many, or their number is not known");
    StepResults step = buildStep(i, carried);
    if (i == 0 && !buildsShape(graph, carried, step.results))
      n.reject("the loop builds no shape");
    ArrayRef<Datum> results = step.results;
    Results scanned = getPlainTensors(n, results.drop_front(carried.size()));
    stacks.resize(scanned.size());
    for (auto [stack, x] : llvm::zip_equal(stacks, scanned))
      stack.push_back(n.reshape(x, join({{1}, x.shape()})));
    carried = Data(results.take_front(carried.size()));
    proceeds = step.proceeds;
  }
  for (const SmallVector<Tensor> &stack : stacks)
    carried.push_back(Datum::plain(concatenate(n, stack, 0)));
  return carried;
}

std::optional<Data> unrollShapeLoop(Node &n, const Expr &limit,
                                    ArrayRef<Datum> initial,
                                    StepBuilder buildStep) {
  Graph &graph = n.getGraph();
  auto isKnown = [&](const Datum &x) {
    return countKnown(graph, x).has_value();
  };
  if (!isAtMost(2, limit) || graph.keptLoops.contains(n.getOp()) ||
      (!initial.empty() && llvm::none_of(initial, isKnown)))
    return std::nullopt;
  Side steps =
      buildSide(n, [&] { return unroll(n, limit, Data(initial), buildStep); });
  if (!steps.failure)
    return keepSide(n, steps);
  graph.keptLoops.insert(n.getOp());
  return std::nullopt;
}

} // namespace lapidary
