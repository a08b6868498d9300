#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_RECURRENT_RECURRENCE_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_RECURRENT_RECURRENCE_H

#include "passes/legalize/ops/elementwise/NamedActivation.h"

namespace lapidary {

/// The inputs and the attributes that all recurrent ops have.
struct RecurrentLayer {
  template <typename OpT> static RecurrentLayer of(OpT op) {
    RecurrentLayer layer = {op.getX(),
                            op.getB(),
                            op.getSequenceLens(),
                            op.getInitialH(),
                            op.getDirection(),
                            op.getHiddenSize(),
                            op.getClip(),
                            op.getActivationsAttr(),
                            op.getActivationAlpha().value_or(ArrayRef<float>()),
                            op.getActivationBeta().value_or(ArrayRef<float>())};
    if constexpr (requires { op.getLayout(); })
      layer.layout = op.getLayout();
    return layer;
  }

  int64_t countDirections() const {
    return direction == "bidirectional" ? 2 : 1;
  }

  Value x, bias, lengths, initialHidden;
  StringRef direction;
  std::optional<int64_t> hiddenSize;
  std::optional<APFloat> clip;
  /// Null for the defaults.
  ArrayAttr activations;
  ArrayRef<float> alphas, betas;
  int64_t layout = 0;
};

/// Takes a cell through a batch of sequences, in each direction.
///
/// The inputs of all steps are multiplied by their weights at once, so a step
/// has only the product of its state to wait for. States stay in the compute
/// type from the first step to the last.
class Recurrence {
public:
  /// The product of `rows` and a direction's weights: [rows, gates * hidden].
  using Product = function_ref<Tensor(Tensor rows, int64_t direction)>;
  /// The next states, each [batch, hidden], of which the first is the output.
  /// `input` is the step's product, with its bias.
  using Cell = function_ref<Results(int64_t direction, Tensor input,
                                    ArrayRef<Tensor> states)>;

  /// `defaults` are the activations of one direction.
  Recurrence(Node &n, const RecurrentLayer &layer, const Expr &hidden,
             int64_t gates, ArrayRef<StringRef> defaults);

  /// A direction's activation `number` of `value`.
  Scalar activate(int64_t direction, int64_t number, Scalar value) const {
    return activations[direction * perDirection + number](value);
  }
  /// `value` within the bounds for a gate's input.
  Scalar clip(Scalar value) const;
  /// Adds the recurrent bias to a product of the gates from `firstGate` on.
  Tensor addStateBias(Tensor product, int64_t direction,
                      int64_t firstGate = 0) const {
    return addBias(product, direction, gates + firstGate);
  }

  /// Gives the outputs of all steps, and then each last state. A cell with a
  /// second state starts that from `initialCell`.
  Results run(Product multiplyInput, Cell cell, Value initialCell = {}) const;

private:
  void readActivations(ArrayRef<StringRef> defaults);
  void readLengths();
  Tensor addBias(Tensor product, int64_t direction, int64_t firstGate) const;
  /// `[first, second, last]` with the first two in the order of the layout.
  Index inLayout(const Expr &first, const Expr &second, const Expr &last) const;
  Tensor getInitialState(Value given, StringRef name, int64_t direction) const;
  /// `yes` if the sequence `batch` has an element at `time`, else `no`.
  Scalar ifWithin(const Expr &time, const Expr &batch, Scalar yes,
                  Scalar no) const;
  Results runDirection(int64_t direction, Product multiplyInput, Cell cell,
                       Value initialCell) const;

  Node &n;
  RecurrentLayer layer;
  Tensor x;
  std::optional<Tensor> bias, lengths;
  Expr steps, batchSize, hidden;
  int64_t gates, perDirection;
  SmallVector<NamedActivation> activations;
};

/// What an LSTM has beside that.
struct LstmLayer : RecurrentLayer {
  template <typename OpT> static LstmLayer of(OpT op) {
    return {RecurrentLayer::of(op), op.getInitialC(), op.getP(),
            op.getInputForget() != 0};
  }

  Value initialCell, peepholes;
  bool couplesGates;
};

/// Gives Y, Y_h and Y_c of an LSTM, whatever form its weights have.
Results runLstm(Node &n, const LstmLayer &given, const Expr &hidden,
                Recurrence::Product multiplyInput,
                Recurrence::Product multiplyState);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_RECURRENT_RECURRENCE_H
