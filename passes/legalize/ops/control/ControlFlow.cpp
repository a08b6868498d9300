// Ops that run a subgraph, depending on a condition or over and over.

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Graph.h"
#include "passes/legalize/flow/Blocks.h"
#include "passes/legalize/flow/Branch.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/control/Unrolling.h"

namespace lapidary {

static Results lowerIf(Node &n, onnx::IfOp op) {
  Expr condition = requireSizes(n, n.input(op.getCond()), 1, "cond")[0];
  return giveData(
      n, buildBranch(
             n, condition,
             [&] { return convertBlock(n, op.getThenBranch().front()); },
             [&] { return convertBlock(n, op.getElseBranch().front()); }));
}

/// The types that the model declares for the outputs of `body`, from `first`
/// on.
static ArrayRef<Attribute> getDeclaredOutputs(Block &body, size_t first) {
  ArrayAttr types = cast<onnx::YieldOp>(body.back()).getDeclaredTypesAttr();
  return types ? types.getValue().drop_front(first) : ArrayRef<Attribute>();
}

/// One number as the input `argument` of a body, which may be declared a
/// vector.
static Datum makeArgument(Node &n, Value argument, const Expr &value,
                          Type element) {
  auto declared = dyn_cast<RankedTensorType>(argument.getType());
  Shape shape(declared && declared.getRank() == 1 ? 1 : 0, 1);
  return Datum::plain(n.map(shape, element, [&](const Index &) {
    return n.scalar(value).to(element);
  }));
}

static Results lowerLoop(Node &n, onnx::LoopOp op) {
  Block &body = op.getBody().front();
  std::optional<Tensor> count = n.optionalInput(op.getM());
  std::optional<Tensor> condition = n.optionalInput(op.getCond());
  Expr limit = count ? requireSizes(n, *count, 1, "M")[0] : maxSize;
  Expr starts = condition ? requireSizes(n, *condition, 1, "cond")[0] : 1;
  Data initial;
  for (Value value : op.getVInitial())
    initial.push_back(n.getGraph().get(value));
  // A body that never runs need not be valid, unless it has shapes to tell.
  if ((starts == 0 || isAtMost(limit, 0)) &&
      op.getNumResults() <= initial.size())
    return giveData(n, initial);

  auto buildStep = [&](const Expr &iteration, ArrayRef<Datum> carried) {
    // The condition holds in each step that runs. So a body that only hands it
    // on is seen to give a constant, which no step need wait for.
    Data arguments = {
        makeArgument(n, body.getArgument(0), iteration, n.getI64Type()),
        makeArgument(n, body.getArgument(1), 1, n.getI1Type())};
    llvm::append_range(arguments, carried);
    Data outputs = convertBlock(n, body, arguments);
    StepResults step{Data(llvm::drop_begin(outputs)), 1,
                     getDeclaredOutputs(body, 1)};
    // With no 'cond' the spec ignores the body's. With no 'M' either, that
    // would be a loop with no end.
    if (condition || !count)
      step.proceeds = requireSizes(n, n.tensor(outputs[0].tensors[0]), 1,
                                   "the body's condition")[0];
    return step;
  };
  if (starts == 1)
    if (std::optional<Data> unrolled =
            unrollShapeLoop(n, limit, initial, buildStep))
      return giveData(n, *unrolled);
  return giveData(n, buildLoop(n, count ? std::optional(limit) : std::nullopt,
                               starts, initial, buildStep));
}

namespace {

/// Where the steps of a Scan lie in one of its inputs or outputs.
struct ScanAxis {
  int64_t axis;
  bool isReversed;

  Expr locate(const Expr &step, const Expr &length) const {
    return isReversed ? length - 1 - step : step;
  }
};

} // namespace

/// Reads the attributes for `tensors`, which are a Scan's inputs or outputs.
static SmallVector<ScanAxis>
getScanAxes(Node &n, StringRef role, ArrayRef<Tensor> tensors,
            std::optional<ArrayRef<int64_t>> axes,
            std::optional<ArrayRef<int64_t>> directions) {
  for (auto [list, name] :
       {std::pair(axes, "axes"), std::pair(directions, "directions")})
    if (list && list->size() != tensors.size())
      n.reject("'scan_{0}_{1}' has {2} elements for {3} scan {0}s", role, name,
               list->size(), tensors.size());
  SmallVector<ScanAxis> result;
  for (auto [k, x] : llvm::enumerate(tensors)) {
    int64_t direction = directions ? (*directions)[k] : 0;
    if (direction != 0 && direction != 1)
      n.reject("'scan_{0}_directions' holds {1}, but may hold only 0 and 1",
               role, direction);
    result.push_back({n.axis(axes ? (*axes)[k] : 0, x.rank()), direction == 1});
  }
  return result;
}

static Tensor takeStep(Node &n, Tensor x, const ScanAxis &along,
                       const Expr &step) {
  Shape shape(x.shape());
  shape.erase(shape.begin() + along.axis);
  return n.view(x, shape, [&](Index i) {
    i.insert(i.begin() + along.axis, along.locate(step, x.dim(along.axis)));
    return i;
  });
}

/// Moves the steps of `stack` from its first axis to where they belong.
static Tensor placeSteps(Node &n, Tensor stack, const ScanAxis &along) {
  if (along.axis == 0 && !along.isReversed)
    return stack;
  Shape shape(stack.shape());
  std::rotate(shape.begin(), shape.begin() + 1, shape.begin() + along.axis + 1);
  return n.view(stack, shape, [&](Index i) {
    std::rotate(i.begin(), i.begin() + along.axis, i.begin() + along.axis + 1);
    i[0] = along.locate(i[0], stack.dim(0));
    return i;
  });
}

static Results lowerScan(Node &n, onnx::ScanOp op) {
  Block &body = op.getBody().front();
  SmallVector<Tensor> operands = n.inputs();
  int64_t count = op.getNumScanInputs();
  ArrayRef<Tensor> states = ArrayRef(operands).drop_back(count);
  ArrayRef<Tensor> inputs = ArrayRef(operands).take_back(count);
  SmallVector<ScanAxis> axes = getScanAxes(
      n, "input", inputs, op.getScanInputAxes(), op.getScanInputDirections());
  Expr length = inputs[0].dim(axes[0].axis);
  for (auto [x, along] : llvm::zip_equal(inputs, axes))
    length = n.requireEqual(length, x.dim(along.axis),
                            "the scan inputs differ in length");

  auto buildStep = [&](const Expr &step, ArrayRef<Datum> carried) {
    Data arguments(carried);
    for (auto [x, along] : llvm::zip_equal(inputs, axes))
      arguments.push_back(Datum::plain(takeStep(n, x, along, step)));
    return StepResults{convertBlock(n, body, arguments), 1,
                       getDeclaredOutputs(body, 0)};
  };
  Data results = buildLoop(n, length, 1, toData(states), buildStep);

  auto outputs = MutableArrayRef(results).drop_front(states.size());
  Results stacks = getPlainTensors(n, outputs);
  for (auto [output, stack, along] :
       llvm::zip_equal(outputs, stacks,
                       getScanAxes(n, "output", stacks, op.getScanOutputAxes(),
                                   op.getScanOutputDirections())))
    output = Datum::plain(placeSteps(n, stack, along));
  return giveData(n, results);
}

void addControlFlow(Registry &ops) {
  ops.add<onnx::IfOp>(lowerIf).condition(
      "A branch that is invalid for its shapes fails the runs that take it.");
  ops.add<onnx::LoopOp>(lowerLoop).condition(
      "The rank of a scan output must not depend on data within the body.");
  ops.add<onnx::ScanOp>(lowerScan).condition(
      "The rank of a scan output must not depend on data within the body.");
}

} // namespace lapidary
