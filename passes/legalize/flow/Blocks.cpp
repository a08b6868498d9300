#include "passes/legalize/flow/Blocks.h"

#include "dialects/nn/Storage.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Failure.h"
#include "passes/legalize/core/Graph.h"
#include "passes/legalize/core/Registry.h"
#include "passes/legalize/flow/AnyRank.h"
#include "passes/legalize/flow/Branch.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace lapidary {

/// Makes `x` hold `value`. Unless that is optional, `x` must not be empty.
static void bind(Node &n, Value value, Datum x) {
  if (!isa<NoneType, onnx::OptionalType>(value.getType())) {
    n.require(x.present - 1,
              "the optional is empty: it holds fewer values than are needed",
              x.present, 1);
    x.present = 1;
  }
  n.getGraph().getScope().values[value] = std::move(x);
}

Results giveData(Node &n, ArrayRef<Datum> results) {
  for (auto [value, x] : llvm::zip(n.getOp()->getResults(), results))
    bind(n, value, x);
  return {};
}

/// Gives an operand what lowerings count on: a rank and, if it is a list of
/// sizes whose length depends on a branch, that length.
static void settle(Node &n, Value operand) {
  Scope &scope = n.getGraph().getScope();
  Tensor x = getRanked(n, n.getGraph().get(operand));
  if (x.rank() == 1 && x.getElementType().isSignlessInteger(64)) {
    Expr length = scope.resolve(x.dim(0));
    if (std::optional<Expr> flag = scope.findFlag(length))
      throw Undecided(*flag);
    if (length != x.dim(0))
      x = n.reshape(x, length);
  }
  if (x.getValue() != scope.find(operand)->tensors.front())
    scope.values[operand] = Datum::plain(x);
}

static void settleOperands(Node &n, const Registry::Entry &entry) {
  Operation *op = n.getOp();
  if (entry.takesAnyRank)
    return;
  for (auto [k, operand] : llvm::enumerate(op->getOperands())) {
    if (!isa<TensorType>(operand.getType()))
      continue;
    Datum x = n.getGraph().get(operand);
    bool wasOpen = x.kind == Datum::Unranked;
    if (wasOpen && k >= entry.firstList)
      n.replaceInput(operand, n.tensor(x.tensors.front()));
    else if (wasOpen && k >= entry.firstBroadcast)
      n.replaceInput(operand,
                     padToRank(n, x, n.input(op->getOperand(0)).rank()));
    else
      settle(n, operand);
    // Left to the lowering, this would be found for every combination of the
    // later operands' ranks.
    if (wasOpen && entry.hasOneRank)
      requireOneRank(n, n.input(op->getOperand(0)), n.input(operand));
  }
}

/// Rejects a result whose offsets would overflow.
static void checkSize(Node &n, Tensor result) {
  n.limitRank(result.rank());
  double count = 1;
  for (const Expr &size : result.shape())
    count *= static_cast<double>(
        std::max<int64_t>(size.getConstant().value_or(1), 1));
  if (count >= static_cast<double>(maxSize))
    n.reject("the result would have the shape {0}, and a tensor must have "
             "fewer than {1} elements",
             n.describe(result.shape()), maxSize);
}

/// Gives a symbol to each size of `result` that is too long to reason about,
/// such as the sum of a hundred sizes that data decides.
static Tensor nameLongSizes(Node &n, Tensor result) {
  constexpr int64_t longest = 32;
  Shape shape(result.shape());
  for (Expr &size : shape)
    if (size.getComplexity() > longest)
      size = n.dimension(size, longest);
  return llvm::equal(shape, result.shape()) ? result : n.reshape(result, shape);
}

/// This is the one place where an op's result is rounded.
static Tensor roundResult(Node &n, Tensor result, Type declared) {
  Type element =
      getStoredType(getElementTypeOrSelf(onnx::getInnermostType(declared)));
  bool rounds = !n.getGraph().wideRounding &&
                !n.getOp()->hasAttr(onnx::OnnxDialect::unroundedAttrName);
  bool staysWide =
      !rounds && isHalf(element) && result.getElementType().isF32();
  return staysWide ? result : n.convert(result, element);
}

/// Takes the tensors that hold `result` from the start of `given`.
static Datum takeResult(Node &n, Value result, ArrayRef<Tensor> &given) {
  if (given.empty()) {
    const Datum *bound = n.getGraph().getScope().find(result);
    return bound ? *bound : Datum();
  }
  Datum x = Datum::plain(given.consume_front());
  if (isa<onnx::MapType>(onnx::getInnermostType(result.getType()))) {
    x.kind = Datum::Map;
    x.tensors.push_back(given.consume_front().getValue());
  }
  return isa<NoneType>(result.getType()) ? Datum() : x;
}

static Data applyLowering(Node &n) {
  Operation *op = n.getOp();
  const Registry::Entry *entry =
      n.getGraph().lowerings.find(op->getName().getStringRef());
  if (!entry)
    throw Rejection("this operator is not supported",
                    "export it as an ONNX function, or bind it to a C function "
                    "with --extern-op");
  Results tensors;
  if (entry->isElementwise && hasManyRanks(n)) {
    giveData(n, broadcastAnyRank(n, [&] { return entry->lower(n, op)[0]; }));
  } else {
    settleOperands(n, *entry);
    tensors = entry->lower(n, op);
  }
  ArrayRef<Tensor> rest = tensors;
  Data results;
  for (Value result : op->getResults()) {
    Datum &x = results.emplace_back(takeResult(n, result, rest));
    if (!x.isTensor())
      continue;
    Tensor y = n.tensor(x.tensors[0]);
    checkSize(n, y);
    x.tensors[0] =
        nameLongSizes(n, roundResult(n, y, result.getType())).getValue();
  }
  return results;
}

namespace {

/// How many times a node has forked, and how many of its cases were valid.
struct Cases {
  int forks = 0, valid = 0;
};

} // namespace

/// Applies the lowering of `op` in each case that it must tell apart.
static Data convertCases(Graph &graph, Operation *op, Cases &cases) {
  constexpr int mostForks = 8192, mostValid = 256;
  Node n(graph, op);
  Expr condition;
  try {
    Data results = applyLowering(n);
    if (cases.forks > 0)
      requireStorableRanks(n, results);
    ++cases.valid;
    return results;
  } catch (const Undecided &undecided) {
    condition = undecided.condition;
  }
  if (!graph.getScope().sees(condition))
    throw Rejection("the rank of a tensor that it collects depends on data "
                    "within its subgraph",
                    "reshape that tensor to one rank in the subgraph");
  if (++cases.forks > mostForks || cases.valid >= mostValid) {
    auto isOfInput = [&](const Atom &atom) {
      return atom.kind == Atom::Size && atom.id < graph.inputSymbolCount;
    };
    bool inputsDecide =
        condition.contains(isOfInput) ||
        llvm::any_of(op->getOperands(), [&](Value operand) {
          return isa<UnrankedTensorType>(operand.getType()) &&
                 isa<BlockArgument>(operand) &&
                 isa<func::FuncOp>(operand.getParentBlock()->getParentOp());
        });
    throw Rejection("its inputs may have too many combinations of ranks",
                    inputsDecide
                        ? "fix the shapes of the model's inputs with --shape"
                        : "reshape each of them to one rank");
  }
  auto again = [&] { return convertCases(graph, op, cases); };
  return buildBranch(n, condition, again, again);
}

static void convertNode(Node &outer, Operation *op) {
  Graph &graph = outer.getGraph();
  // A subgraph may be converted many times, but each weight is stored once.
  bool isConstant = isa<onnx::ConstantOp>(op);
  Scope &scope = isConstant ? graph.getRoot() : graph.getScope();
  if (isConstant && scope.find(op->getResult(0)))
    return;
  Graph::Within within(outer, scope);
  Cases cases;
  try {
    Data results = convertCases(graph, op, cases);
    for (auto [value, x] : llvm::zip_equal(op->getResults(), results))
      scope.values[value] = std::move(x);
  } catch (const Rejection &rejection) {
    throw Failure(op->getLoc(), rejection);
  }
}

Data convertBlock(Node &n, Block &block, ArrayRef<Datum> arguments) {
  Graph &graph = n.getGraph();
  for (auto [value, x] : llvm::zip_equal(block.getArguments(), arguments))
    bind(n, value, x);
  auto isReady = [&](Operation &op) {
    return llvm::all_of(op.getOperands(), [&](Value operand) {
      return isa<NoneType>(operand.getType()) || graph.getScope().find(operand);
    });
  };

  Failure failure;
  for (Operation &op : block.without_terminator()) {
    // The users of a rejected node are not judged, since that would be
    // guesswork.
    if (isa<onnx::RejectedOp, onnx::NoneOp>(op) || !isReady(op))
      continue;
    try {
      convertNode(n, &op);
    } catch (const Failure &inner) {
      llvm::append_range(failure.faults, inner.faults);
    }
  }
  if (!failure.faults.empty() || !isReady(block.back()))
    throw failure;
  return llvm::map_to_vector<1>(block.back().getOperands(),
                                [&](Value value) { return graph.get(value); });
}

} // namespace lapidary
