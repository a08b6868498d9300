#include "passes/legalize/flow/AnyRank.h"

#include "passes/legalize/core/Graph.h"
#include "passes/legalize/flow/Branch.h"

#include "llvm/ADT/StringExtras.h"

namespace lapidary {

void requireStorableRanks(const Node &n, ArrayRef<Datum> results) {
  for (const Datum &x : results)
    if (x.kind == Datum::Plain &&
        std::ssize(nn::getShape(x.tensors[0])) > maxStoredRank)
      n.reject("a result would have the shape {0}, but a rank that only the "
               "run knows is at most {1}",
               n.describe(nn::getShape(x.tensors[0])), maxStoredRank);
}

/// The results of that one of `sides` whose entry in `ranks` is `rank`.
static Data joinRanks(Node &n, const Expr &rank, ArrayRef<int64_t> ranks,
                      MutableArrayRef<Side> sides) {
  if (sides.size() == 1)
    return keepSide(n, sides.front());
  Side rest = buildSide(n, [&] {
    return joinRanks(n, rank, ranks.drop_front(), sides.drop_front());
  });
  if (rest.failure)
    return keepSide(n, rest);
  return joinSides(n, isEqual(rank, ranks.front()), sides.front(), rest);
}

/// Whether `failure` says more than `other` of why no rank will do. A node that
/// is invalid may be so only for one rank.
static bool saysMore(const Failure &failure, const Failure &other) {
  return other.findInvalid() && !failure.findInvalid();
}

Data convertForEachRank(Node &n, ArrayRef<Datum> inputs,
                        GraphConverter convert) {
  auto isOpen = [](const Datum &x) { return x.kind == Datum::Unranked; };
  const Datum *open = llvm::find_if(inputs, isOpen);
  if (llvm::count_if(inputs, isOpen) != 1 || open->present != 1)
    return convert(inputs);

  std::vector<Side> sides;
  SmallVector<int64_t> ranks;
  std::optional<Failure> failure;
  for (const Pattern &pattern : open->patterns) {
    n.getGraph().forgetLoops();
    Side side = buildSide(n, [&] {
      Data ranked(inputs);
      ranked[open - inputs.begin()] = Datum::plain(
          n.reshape(n.tensor(open->tensors[0]), *getKnownShape(pattern)));
      return convert(ranked);
    });
    // An output of a high rank is no trouble while it has no other.
    if (!side.failure && !sides.empty())
      side.failure = buildSide(n, [&] {
                       requireStorableRanks(n, side.results);
                       requireStorableRanks(n, sides.front().results);
                       return Data();
                     }).failure;
    if (!side.failure) {
      sides.push_back(std::move(side));
      ranks.push_back(std::ssize(pattern));
    } else if (!failure || saysMore(*side.failure, *failure)) {
      failure = side.failure;
    }
  }
  if (sides.empty())
    throw std::move(*failure);

  Expr isTaken;
  for (int64_t rank : ranks)
    isTaken += isEqual(open->extent, rank);
  if (failure)
    nn::RequireOp::create(
        n, open->tensors[0].getLoc(), isTaken - 1,
        llvm::formatv("the graph takes this input only with rank {0:$[, ]}",
                      llvm::iterator_range(ranks))
            .str(),
        open->extent, Expr(ranks.front()));
  return joinRanks(n, open->extent, ranks, sides);
}

/// The shapes that the tensor `x` may still have here, by rising rank.
static SmallVector<Shape, 0> getPossibleShapes(Node &n, const Datum &x) {
  if (x.kind == Datum::Plain)
    return {Shape(nn::getShape(x.tensors[0]))};
  SmallVector<Shape, 0> shapes;
  for (const Pattern &pattern : x.patterns) {
    std::optional<Expr> applies = n.getGraph().getScope().findAsFlag(
        isEqual(x.extent, std::ssize(pattern)));
    if (applies == 1)
      return {*getKnownShape(pattern)};
    if (applies != 0 || &pattern == &x.patterns.back())
      shapes.push_back(*getKnownShape(pattern));
  }
  return shapes;
}

static SmallVector<Value> getTensorOperands(const Node &n) {
  llvm::SetVector<Value> operands;
  for (Value operand : n.getOp()->getOperands())
    if (isa<TensorType>(operand.getType()))
      operands.insert(operand);
  return llvm::to_vector(operands);
}

bool hasManyRanks(Node &n) {
  constexpr size_t few = 4;
  size_t combinations = 1;
  for (Value operand : getTensorOperands(n)) {
    combinations *= getPossibleShapes(n, n.getGraph().get(operand)).size();
    if (combinations > few)
      return true;
  }
  return false;
}

/// The longest of `shapes`, with the sizes of the one of `rank` at its end, and
/// 1 before them.
static Shape padShape(Node &n, const Expr &rank, ArrayRef<Shape> shapes) {
  Shape padded;
  for (size_t back = shapes.back().size(); back > 0; --back) {
    auto sizeIn = [&](const Shape &shape) {
      return back > shape.size() ? 1 : shape[shape.size() - back];
    };
    Expr last = sizeIn(shapes.back()), size = last;
    for (const Shape &shape : shapes.drop_back())
      size += isEqual(rank, std::ssize(shape)) * (sizeIn(shape) - last);
    padded.push_back(n.dimension(size));
  }
  return padded;
}

Tensor padToRank(Node &n, const Datum &x, int64_t rank) {
  n.require(rank - x.extent, "an input has a higher rank than the first",
            x.extent, rank);
  SmallVector<Shape, 0> shapes = getPossibleShapes(n, x);
  llvm::erase_if(shapes,
                 [&](const Shape &shape) { return std::ssize(shape) > rank; });
  if (shapes.empty())
    n.reject("an input has a higher rank than the first, which has {0}", rank);
  return n.reshape(n.tensor(x.tensors[0]), padShape(n, x.extent, shapes));
}

Datum broadcastAnyRank(Node &n, function_ref<Tensor()> lower) {
  Graph &graph = n.getGraph();
  std::set<size_t> ranks;
  size_t lowest = 0;
  Expr rank;
  Side side = buildSide(n, [&] {
    for (Value operand : getTensorOperands(n)) {
      Datum x = graph.get(operand);
      SmallVector<Shape, 0> shapes = getPossibleShapes(n, x);
      for (const Shape &shape : shapes)
        ranks.insert(shape.size());
      lowest = std::max(lowest, shapes.front().size());
      if (shapes.size() > 1)
        rank = max(rank, x.extent);
      graph.getScope().values[operand] = Datum::plain(
          n.reshape(n.tensor(x.tensors[0]), padShape(n, x.extent, shapes)));
    }
    Datum y = Datum::plain(lower());
    // No other node is to see the added axes.
    graph.getScope().values.clear();
    return Data{y};
  });
  Datum result = keepSide(n, side).front();
  ranks.erase(ranks.begin(), ranks.find(lowest));
  if (ranks.size() == 1)
    return result;

  Tensor y = n.tensor(result.tensors[0]);
  result.kind = Datum::Unranked;
  result.tensors = {n.reshape(y, y.count()).getValue()};
  result.extent = n.dimension(max(rank, static_cast<int64_t>(lowest)));
  for (size_t count : ranks)
    result.patterns.push_back(getPattern(n, y.shape().take_back(count)));
  return result;
}

} // namespace lapidary
