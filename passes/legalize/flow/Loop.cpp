#include "passes/legalize/flow/Loop.h"

#include "passes/legalize/core/Graph.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/flow/Join.h"

namespace lapidary {
namespace {

/// One attempt at a loop, for a guess of which of its carried sizes change.
class LoopBuilder {
public:
  LoopBuilder(Node &n, Data &initial)
      : n(n), outer(n.getGraph().getScope()), body(n.getGraph().addScope()),
        initial(initial) {}

  /// Builds the step. `changing` has an expression for each size that is taken
  /// to change. If the guess was wrong, this mends it, and the form of the
  /// initial values, and returns false.
  bool tryStep(StepBuilder buildStep, Pattern &changing);
  bool alwaysProceeds() const { return step.proceeds == 1; }
  Data finish(const Expr &limit, const Expr &starts);

private:
  /// A tensor of each step, and the carried vector that it is appended to.
  struct Stack {
    size_t number;
    Shape shape;
  };

  Expr carrySize(const Expr &start, const Expr &next);
  /// What `size` is in the first step, if that can be told beforehand; else 0.
  Expr predict(const Expr &size) const;
  Stack carryStack(Tensor x, Type declared);
  /// Stops carrying the tensors that the step only hands on.
  void dropInvariants();

  Node &n;
  Scope &outer, &body;
  Data &initial;
  Expr counter;
  StepResults step;
  /// The carried values as the step sees them.
  Data carried;
  Shape symbols, firstSizes, nextSizes;
  SmallVector<Value> firstTensors, nextTensors;
  /// What each argument of the body is after the loop, where that is known.
  SmallVector<Value> lastTensors;
};

} // namespace

static Tensor getStacked(Node &n, const Datum &result) {
  if (!result.isTensor())
    n.reject("a scan output is no tensor");
  return getRanked(n, result);
}

bool LoopBuilder::tryStep(StepBuilder buildStep, Pattern &changing) {
  Shape starts = getSizes(initial), others;
  if (changing.size() != starts.size())
    changing.assign(starts.size(), std::nullopt);
  for (auto [start, change] : llvm::zip_equal(starts, changing))
    others.push_back(change.value_or(start));

  std::optional<Generalization> guess;
  {
    Graph::Within within(n, body);
    counter = n.addSize();
    guess.emplace(n, starts, others);
    carried = rebuild(initial, guess->sizes, [&](Value, Type type) {
      return body.getBlock().addArgument(type, n.getLoc());
    });
    step = buildStep(counter, carried);
  }

  MutableArrayRef<Datum> next =
      MutableArrayRef(step.results).take_front(initial.size());
  bool reformed = false;
  for (auto [first, later] : llvm::zip_equal(initial, next))
    reformed |= unify(n, outer, first, body, later);
  if (reformed)
    return false;

  if (std::optional<Shape> values = guess->match(getSizes(next))) {
    symbols = guess->symbols;
    firstSizes = *guess->match(starts);
    nextSizes = *values;
    firstTensors = getTensors(initial);
    nextTensors = getTensors(next);
    return true;
  }
  // These symbols only tell the sizes apart, so they go with the dropped body.
  Graph::Within within(n, body);
  Generalization better(n, guess->sizes, getSizes(next));
  for (auto [change, start, size] :
       llvm::zip_equal(changing, starts, better.sizes))
    if (size != start)
      change = size;
  return false;
}

Expr LoopBuilder::carrySize(const Expr &start, const Expr &next) {
  symbols.push_back(n.addSize());
  firstSizes.push_back(start);
  nextSizes.push_back(next);
  return symbols.back();
}

Expr LoopBuilder::predict(const Expr &size) const {
  Expr first = size.substitute([&](const Atom &atom) -> std::optional<Expr> {
    if (const Expr *found = llvm::find(symbols, Expr(atom));
        found != symbols.end())
      return firstSizes[found - symbols.begin()];
    return Expr(atom) == counter ? std::optional<Expr>(0) : std::nullopt;
  });
  return outer.sees(first) ? max(first, 0) : 0;
}

LoopBuilder::Stack LoopBuilder::carryStack(Tensor x, Type declared) {
  Type element = x.getElementType();
  Stack stack{firstTensors.size(), Shape(x.shape())};
  firstTensors.push_back(n.zeros({0}, element).getValue());

  Graph::Within within(n, body);
  auto hint = dyn_cast_if_present<RankedTensorType>(declared);
  for (auto [dim, size] : llvm::enumerate(stack.shape)) {
    if (outer.seesSize(size))
      continue;
    bool isDeclared =
        hint && hint.getRank() == x.rank() && !hint.isDynamicDim(dim);
    Expr earlier =
        carrySize(isDeclared ? hint.getDimSize(dim) : predict(size), size);
    n.require(max(isEqual(size, earlier), isEqual(counter, 0)) - 1,
              "a size of a scan output differs from that of the step before",
              size, earlier);
    size = earlier;
  }
  Tensor earlier = n.tensor(body.getBlock().addArgument(
      nn::TensorType::get(counter * product(stack.shape), element),
      n.getLoc()));
  nextTensors.push_back(
      n.concat({earlier, flatten(n, x.getValue(), element)}, 0).getValue());
  return stack;
}

void LoopBuilder::dropInvariants() {
  Block &block = body.getBlock();
  lastTensors.resize(firstTensors.size());
  for (auto [argument, first, next, last] : llvm::zip_equal(
           block.getArguments(), firstTensors, nextTensors, lastTensors))
    if (next == argument && first.getType() == argument.getType())
      last = first;
  for (size_t k = lastTensors.size(); k-- > 0;) {
    if (!lastTensors[k])
      continue;
    Value argument = block.getArgument(k);
    argument.replaceAllUsesWith(lastTensors[k]);
    llvm::replace(nextTensors, argument, lastTensors[k]);
    firstTensors.erase(firstTensors.begin() + k);
    nextTensors.erase(nextTensors.begin() + k);
    block.eraseArgument(k);
  }
}

Data LoopBuilder::finish(const Expr &limit, const Expr &starts) {
  SmallVector<Stack> stacks;
  for (size_t k = initial.size(); k < step.results.size(); ++k) {
    Tensor x = [&] {
      Graph::Within within(n, body);
      return getStacked(n, step.results[k]);
    }();
    stacks.push_back(
        carryStack(x, k < step.declared.size()
                          ? cast<TypeAttr>(step.declared[k]).getValue()
                          : Type()));
  }
  // Unless the step decides, the number of steps is known beforehand.
  Expr steps = max(limit, 0) * starts, condition = steps - counter - 1;
  if (step.proceeds != 1) {
    steps = counter;
    condition = min(limit - counter, carrySize(starts, step.proceeds)) - 1;
  }
  dropInvariants();

  Graph &graph = n.getGraph();
  if (step.proceeds == 1)
    graph.derive(counter, {0, steps}, /*leastTypical=*/1);
  graph.narrow(counter, {0, graph.sizes.getRange(limit).max});
  auto op =
      nn::LoopOp::create(n, TypeRange(body.getBlock().getArgumentTypes()),
                         graph.sizes.get(counter), condition,
                         graph.sizes.getAll(symbols), firstSizes, firstTensors);
  {
    Graph::Within within(n, body);
    nn::PassOp::create(n, nextSizes, nextTensors);
  }
  body.moveInto(op.getRegion());
  outer.symbols.insert(counter.getAtom()->id);
  for (const Expr &symbol : symbols)
    outer.symbols.insert(symbol.getAtom()->id);

  auto result = op.result_begin();
  for (Value &last : lastTensors)
    last = last ? last : *result++;
  Data results = carried;
  const Value *last = lastTensors.begin();
  for (Datum &x : results)
    for (Value &tensor : x.tensors)
      tensor = *last++;
  for (Stack &stack : stacks) {
    stack.shape.insert(stack.shape.begin(), n.dimension(steps));
    results.push_back(Datum::plain(
        n.reshape(n.tensor(lastTensors[stack.number]), stack.shape)));
  }
  return results;
}

/// A loop of one step needs no op, and its sizes stay as they are known.
static Data buildOnce(Node &n, ArrayRef<Datum> initial, StepBuilder buildStep) {
  Data results = buildStep(0, initial).results;
  for (Datum &result : llvm::drop_begin(results, initial.size())) {
    Tensor x = getStacked(n, result);
    Shape shape = {1};
    llvm::append_range(shape, x.shape());
    result = Datum::plain(n.reshape(x, shape));
  }
  return results;
}

Data buildLoop(Node &n, const std::optional<Expr> &limit, const Expr &starts,
               ArrayRef<Datum> initial, StepBuilder buildStep) {
  if (limit && *limit == 1 && starts == 1)
    return buildOnce(n, initial, buildStep);
  // An inner loop is built in each attempt at the outer. Starting from its last
  // answer keeps the time from growing exponentially with the depth.
  Graph &graph = n.getGraph();
  Pattern changing = graph.changingSizes.lookup(n.getOp());
  Data first(initial);
  while (true) {
    LoopBuilder loop(n, first);
    if (loop.tryStep(buildStep, changing)) {
      graph.changingSizes[n.getOp()] = changing;
      // Only this attempt's step stands for all the steps.
      if (!limit && starts == 1 && loop.alwaysProceeds())
        n.reject("the loop would never end: it has no 'M', and its condition "
                 "is always true");
      return loop.finish(limit.value_or(maxSize), starts);
    }
  }
}

Results
repeat(Node &n, const Expr &count, ArrayRef<Tensor> initial,
       function_ref<Results(const Expr &iteration, ArrayRef<Tensor> carried)>
           step) {
  Data results = buildLoop(n, count, 1, toData(initial),
                           [&](const Expr &iteration, ArrayRef<Datum> carried) {
                             return StepResults{toData(
                                 step(iteration, getPlainTensors(n, carried)))};
                           });
  return getPlainTensors(n, results);
}

} // namespace lapidary
