#ifndef LAPIDARY_PASSES_PRECISION_ACTIVATIONS_H
#define LAPIDARY_PASSES_PRECISION_ACTIVATIONS_H

#include "dialects/nn/TensorBuilder.h"
#include "passes/precision/Grid.h"

namespace lapidary {

/// A tensor of floats in a narrow type: bfloat16, or the codes of a grid.
struct Narrowed {
  Value values;
  /// It has no channels for bfloat16.
  Grid grid;
};

/// The narrow forms of a function's activations. Each is made once, however
/// many layers read it, and as early as can be: before a concatenation, a
/// reshape or a MaxPool, which then move narrow elements.
class Activations {
public:
  /// Learns what a layer will ask of `tensor`. All do so before any is
  /// narrowed, so that those that share codes agree on them.
  void announce(Value tensor, Type element, const Demand &demand);
  /// `tensor` as `element`s.
  Narrowed narrow(Value tensor, Type element, const Demand &demand = {});

  /// Learns that the layer `map` errs as much as a store as `element` would.
  void noteAccuracy(nn::MapOp map, Type element) { accuracies[map] = element; }

  /// Converts each tensor in the formula that computes it, if no one needs its
  /// floats. Between two narrow layers, a residual takes the narrow form too.
  void storeNarrow(Operation *function);

private:
  /// The tensor, the element type, and the number of channels.
  using Key = std::tuple<Value, Type, size_t>;

  Narrowed make(Value tensor, Type element, const Demand &demand);

  DenseMap<Key, Demand> demands;
  DenseMap<Key, Narrowed> known;
  /// The maps that convert floats, with those floats.
  SmallVector<std::pair<Value, Narrowed>> conversions;
  DenseMap<Value, Type> accuracies;
};

/// One of `values` for each channel, as a constant in a formula. If they are
/// all the same it is a number, and reads nothing.
class ChannelValues {
public:
  /// An integer `element` must hold each value.
  ChannelValues(TensorBuilder &b, ArrayRef<float> values, Type element = {});
  Scalar operator()(TensorBuilder &b, const Expr &channel) const;

private:
  Type element;
  float first;
  Value table;
};

/// Rounds `steps` to the nearest code from `least` to `most`. NaN gets `least`.
/// An `element` has 16 bits at most.
Scalar toCode(Scalar steps, int64_t least, int64_t most, Type element);

} // namespace lapidary

#endif // LAPIDARY_PASSES_PRECISION_ACTIVATIONS_H
