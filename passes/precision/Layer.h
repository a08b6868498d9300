#ifndef LAPIDARY_PASSES_PRECISION_LAYER_H
#define LAPIDARY_PASSES_PRECISION_LAYER_H

#include "dialects/nn/Formula.h"
#include "dialects/nn/Locate.h"
#include "dialects/nn/TensorBuilder.h"
#include "dialects/target/Target.h"
#include "passes/precision/Precision.h"

namespace lapidary {

/// A fused map whose product of floats could be narrower.
struct Layer {
  enum Kind : uint8_t {
    /// Activations by constant columns: MatMul, Gemm, Conv and their like.
    Dense,
    /// Each column has an input of its own.
    Depthwise,
    /// The columns are not constant.
    Weightless,
    Attention,
  };

  /// What it computes in, if it is asked for `wanted`.
  Precision fit(Precision wanted, bool hasSamples,
                target::MachineAttr machine) const;
  /// The size of the input's dimension along which a scale for each index can
  /// move into the weights, or 1 if it has none.
  int64_t countChannels() const;
  /// The channel of the input at `index` in the `dot`.
  Expr getChannel(ArrayRef<Expr> index) const;
  /// Whether each sum takes just one line of the input, along its last
  /// dimension.
  bool multipliesRows() const;
  /// For an attention, the queries that share their keys.
  Expr countQueries() const;
  /// Where the layer reads a slice of a tensor, makes that its input, so that
  /// the rest has no say in its scales. With `hasChannels`, all of those stay,
  /// and come last.
  void isolateInput(bool hasChannels) const;
  /// The terms of each sum.
  int64_t getDepth() const { return product(dot.getExtents()).getOffset(); }

  /// The map's shape, with 1 for the loops that the weights do not use.
  Shape getColumns() const;
  /// The index in that shape for `index` in the map.
  Index toColumn(ArrayRef<Expr> index) const;
  /// The weight at `index` in the `dot`, in float32.
  Scalar readWeight(TensorBuilder &b, ArrayRef<Expr> index) const;
  /// Reads `source`, which has the shape of the input, as the `dot` reads that
  /// at `index`. `padding` is called only if there is any.
  Scalar readInput(TensorBuilder &b, Value source, ArrayRef<Expr> index,
                   function_ref<Scalar()> padding) const;
  /// Has `formula`, of an index in the map, stand for the `dot`. The layer is
  /// spent after that.
  void replaceDot(TensorBuilder &b, TensorBuilder::Formula formula) const;

  Kind kind;
  mutable nn::MapOp map;
  /// The `attend`, for an attention, which has no operands below.
  mutable nn::ReduceOp dot;
  mutable nn::LoadOp input, weights;
};

/// In the order of the function, with those of branches and loops.
SmallVector<Layer> findLayers(Operation *function);

} // namespace lapidary

#endif // LAPIDARY_PASSES_PRECISION_LAYER_H
