#include "passes/legalize/ops/recurrent/Recurrence.h"

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/flow/Loop.h"

namespace lapidary {

Recurrence::Recurrence(Node &n, const RecurrentLayer &layer, const Expr &hidden,
                       int64_t gates, ArrayRef<StringRef> defaults)
    : n(n), layer(layer), x(n.input(layer.x)),
      bias(n.optionalInput(layer.bias)), hidden(hidden), gates(gates),
      perDirection(std::ssize(defaults)) {
  requireOneOf(n, "direction", layer.direction,
               {"forward", "reverse", "bidirectional"});
  if (layer.layout != 0 && layer.layout != 1)
    n.reject("'layout' is {0}, but must be 0 or 1", layer.layout);
  if (layer.clip && !(layer.clip->convertToDouble() >= 0))
    n.reject("'clip' is {0}, but must not be negative",
             layer.clip->convertToDouble());
  if (layer.hiddenSize)
    n.requireEqual(requireAtLeast(n, "hidden_size", *layer.hiddenSize, 0),
                   hidden, "'hidden_size' differs from that of 'R'");
  n.requireRank(x, 3, 3, "X");
  steps = x.dim(layer.layout);
  batchSize = x.dim(1 - layer.layout);
  if (bias)
    bias = requireShape(n, *bias, {layer.countDirections(), 2 * gates * hidden},
                        "B");
  readActivations(defaults);
  readLengths();
}

void Recurrence::readActivations(ArrayRef<StringRef> defaults) {
  size_t count = defaults.size() * layer.countDirections();
  // RNN's schema has a default for two directions, which exporters spell out
  // for one.
  if (layer.activations && layer.activations.size() != count &&
      layer.activations.size() != 2 * defaults.size())
    n.reject("'activations' has {0} names, but must have {1}",
             layer.activations.size(), count);
  ArrayRef<float> alphas = layer.alphas, betas = layer.betas;
  for (size_t i = 0; i < count; ++i) {
    StringRef name = layer.activations
                         ? cast<StringAttr>(layer.activations[i]).getValue()
                         : defaults[i % defaults.size()];
    activations.emplace_back(n, name, alphas, betas);
  }
}

void Recurrence::readLengths() {
  std::optional<Tensor> given = n.optionalInput(layer.lengths);
  if (!given)
    return;
  Tensor unchecked = requireShape(n, *given, {batchSize}, "sequence_lens");
  lengths = n.map({batchSize}, [&](const Index &i) {
    return n.scalar(n.checkedIndex(unchecked(i), steps + 1));
  });
}

Scalar Recurrence::clip(Scalar value) const {
  if (!layer.clip)
    return value;
  double bound = layer.clip->convertToDouble();
  return min(max(value, -bound), bound);
}

Tensor Recurrence::addBias(Tensor product, int64_t direction,
                           int64_t firstGate) const {
  if (!bias)
    return product;
  return n.map(product.shape(), [&](const Index &i) {
    return product(i) + (*bias)({direction, firstGate * hidden + i[1]});
  });
}

Index Recurrence::inLayout(const Expr &first, const Expr &second,
                           const Expr &last) const {
  return layer.layout == 0 ? Index{first, second, last}
                           : Index{second, first, last};
}

Tensor Recurrence::getInitialState(Value given, StringRef name,
                                   int64_t direction) const {
  std::optional<Tensor> all = n.optionalInput(given);
  if (all)
    all = requireShape(
        n, *all, inLayout(layer.countDirections(), batchSize, hidden), name);
  return n.map({batchSize, hidden}, [&](const Index &i) {
    return all ? (*all)(inLayout(direction, i[0], i[1]))
               : Scalar::constant(n, x.getElementType(), 0);
  });
}

Scalar Recurrence::ifWithin(const Expr &time, const Expr &batch, Scalar yes,
                            Scalar no) const {
  if (!lengths && isAtMost(time + 1, steps, n.getExtents()))
    return yes;
  return select(n.scalar(time) <
                    (lengths ? (*lengths)(batch) : n.scalar(steps)),
                yes, no);
}

/// A sequence keeps its states over the steps that it does not have, so in
/// reverse it starts at its own end.
Results Recurrence::runDirection(int64_t direction, Product multiplyInput,
                                 Cell cell, Value initialCell) const {
  bool isReverse = direction == 1 || layer.direction == "reverse";
  // This takes a step to its time, and a time to its step.
  auto mirror = [&](const Expr &i) { return isReverse ? steps - 1 - i : i; };
  Expr width = gates * hidden;
  Tensor products =
      multiplyInput(n.reshape(x, {steps * batchSize, x.dim(2)}), direction);
  Tensor inputs = n.reshape(addBias(products, direction, 0),
                            inLayout(steps, batchSize, width));

  Results initial = {
      getInitialState(layer.initialHidden, "initial_h", direction)};
  if (initialCell)
    initial.push_back(getInitialState(initialCell, "initial_c", direction));
  Results results =
      repeat(n, steps, initial, [&](const Expr &step, ArrayRef<Tensor> states) {
        Expr time = mirror(step);
        Tensor input = n.view(inputs, {batchSize, width}, [&](const Index &i) {
          return inLayout(time, i[0], i[1]);
        });
        Results next = cell(direction, input, states);
        if (lengths)
          for (auto [state, before] : llvm::zip_equal(next, states))
            state = n.map(before.shape(), [&](const Index &i) {
              return ifWithin(time, i[0], state(i), before(i));
            });
        next.push_back(Tensor(next.front()));
        return next;
      });

  // The last state of a sequence with no steps is 0, as in ONNX Runtime.
  Tensor outputs = results.pop_back_val();
  for (Tensor &state : results)
    state = n.map(inLayout(1, batchSize, hidden), [&](const Index &i) {
      const Expr &batch = i[1 - layer.layout];
      Scalar last = state({batch, i[2]});
      return ifWithin(0, batch, last, last.like(0));
    });
  Shape shape = inLayout(steps, batchSize, hidden);
  Tensor y = n.map(shape, [&](const Index &i) {
    const Expr &time = i[layer.layout], &batch = i[1 - layer.layout];
    Scalar output = outputs({mirror(time), batch, i[2]});
    return ifWithin(time, batch, output, output.like(0));
  });
  shape.insert(shape.begin() + 1 + layer.layout, Expr(1));
  results.insert(results.begin(), n.reshape(y, shape));
  return results;
}

Results Recurrence::run(Product multiplyInput, Cell cell,
                        Value initialCell) const {
  Results results = runDirection(0, multiplyInput, cell, initialCell);
  if (layer.countDirections() == 1)
    return results;
  Results reverse = runDirection(1, multiplyInput, cell, initialCell);
  for (auto [forward, backward] : llvm::zip_equal(results, reverse))
    forward = n.concat({forward, backward}, forward.rank() - 3 + layer.layout);
  return results;
}

} // namespace lapidary
