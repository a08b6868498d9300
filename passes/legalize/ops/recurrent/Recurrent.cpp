// The cells of RNN, GRU and LSTM.

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/recurrent/Recurrence.h"

namespace lapidary {

namespace {

// The gates, in the order of their weights.
enum GruGate { Update, Reset, Hidden, GruGates };
enum LstmGate { Input, Output, Forget, Cell, LstmGates };

/// The inputs W and R, which have a row for each element of each gate.
class Weights {
public:
  template <typename OpT>
  Weights(Node &n, OpT op, int64_t gates)
      : n(n), w(n.input(op.getW())), r(n.input(op.getR())), gates(gates) {
    Tensor x = n.input(op.getX());
    n.requireRank(x, 3, 3, "X");
    n.requireRank(r, 3, 3, "R");
    hidden = r.dim(2);
    int64_t directions = RecurrentLayer::of(op).countDirections();
    w = requireShape(n, w, {directions, gates * hidden, x.dim(2)}, "W");
    r = requireShape(n, r, {directions, gates * hidden, hidden}, "R");
  }

  auto forInput() const {
    return [this](Tensor rows, int64_t direction) {
      return multiply(rows, w, direction, 0, gates);
    };
  }
  /// A `Recurrence::Product` for `count` gates from `first` on.
  auto forState(int64_t first, int64_t count) const {
    return [=, this](Tensor rows, int64_t direction) {
      return multiply(rows, r, direction, first, count);
    };
  }

  Expr hidden;

private:
  Tensor multiply(Tensor rows, Tensor matrix, int64_t direction, int64_t first,
                  int64_t count) const {
    return n.map({rows.dim(0), count * hidden}, [&](const Index &i) {
      return n.dot(
          {rows.dim(1)}, [&](const Index &k) { return rows({i[0], k[0]}); },
          [&](const Index &k) {
            return matrix({direction, first * hidden + i[1], k[0]});
          });
    });
  }

  Node &n;
  Tensor w, r;
  int64_t gates;
};

} // namespace

/// The element of gate `number` in `gates` that goes with `i` in a state.
static Scalar getGate(Tensor gates, int64_t number, Tensor state,
                      const Index &i) {
  return gates({i[0], number * state.dim(1) + i[1]});
}

static Results lowerRNN(Node &n, onnx::RNNOp op) {
  Weights weights(n, op, 1);
  Recurrence layer(n, RecurrentLayer::of(op), weights.hidden, 1, {"Tanh"});
  auto cell = [&](int64_t direction, Tensor input,
                  ArrayRef<Tensor> states) -> Results {
    Tensor h = states[0];
    Tensor product =
        layer.addStateBias(weights.forState(0, 1)(h, direction), direction);
    return {n.map(h.shape(), [&](const Index &i) {
      return layer.activate(direction, 0, layer.clip(input(i) + product(i)));
    })};
  };
  return layer.run(weights.forInput(), cell);
}

static Results lowerGRU(Node &n, onnx::GRUOp op) {
  Weights weights(n, op, GruGates);
  Recurrence layer(n, RecurrentLayer::of(op), weights.hidden, GruGates,
                   {"Sigmoid", "Tanh"});
  bool resetsProduct = op.getLinearBeforeReset() != 0;
  auto cell = [&](int64_t direction, Tensor input,
                  ArrayRef<Tensor> states) -> Results {
    Tensor h = states[0];
    auto multiply = [&](Tensor rows, int64_t first, int64_t count) {
      return layer.addStateBias(weights.forState(first, count)(rows, direction),
                                direction, first);
    };
    Tensor product = multiply(h, Update, resetsProduct ? GruGates : Hidden);
    auto open = [&](GruGate gate, const Index &i) {
      return layer.activate(direction, 0,
                            layer.clip(getGate(input, gate, h, i) +
                                       getGate(product, gate, h, i)));
    };
    // The reset gate weighs either the state's product, or the state before it.
    Tensor recalled = n.map(h.shape(), [&](const Index &i) {
      return open(Reset, i) *
             (resetsProduct ? getGate(product, Hidden, h, i) : h(i));
    });
    if (!resetsProduct)
      recalled = multiply(recalled, Hidden, 1);
    return {n.map(h.shape(), [&](const Index &i) {
      Scalar z = open(Update, i);
      Scalar fresh = layer.activate(
          direction, 1, layer.clip(getGate(input, Hidden, h, i) + recalled(i)));
      return (1 - z) * fresh + z * h(i);
    })};
  };
  return layer.run(weights.forInput(), cell);
}

Results runLstm(Node &n, const LstmLayer &given, const Expr &hidden,
                Recurrence::Product multiplyInput,
                Recurrence::Product multiplyState) {
  Recurrence layer(n, given, hidden, LstmGates, {"Sigmoid", "Tanh", "Tanh"});
  std::optional<Tensor> peepholes = n.optionalInput(given.peepholes);
  if (peepholes)
    peepholes =
        requireShape(n, *peepholes, {given.countDirections(), 3 * hidden}, "P");

  auto cell = [&](int64_t direction, Tensor input,
                  ArrayRef<Tensor> states) -> Results {
    Tensor h = states[0], before = states[1];
    Tensor product = layer.addStateBias(multiplyState(h, direction), direction);
    auto activate = [&](LstmGate gate, Tensor c, const Index &i) {
      Scalar sum = getGate(input, gate, h, i) + getGate(product, gate, h, i);
      if (peepholes && gate != Cell)
        sum = sum + (*peepholes)({direction, gate * hidden + i[1]}) * c(i);
      return layer.activate(direction, gate == Cell ? 1 : 0, layer.clip(sum));
    };
    Tensor c = n.map(h.shape(), [&](const Index &i) {
      Scalar taken = activate(Input, before, i);
      Scalar kept =
          given.couplesGates ? 1 - taken : activate(Forget, before, i);
      return kept * before(i) + taken * activate(Cell, before, i);
    });
    Tensor next = n.map(h.shape(), [&](const Index &i) {
      return activate(Output, c, i) * layer.activate(direction, 2, c(i));
    });
    return {next, c};
  };
  return layer.run(multiplyInput, cell, given.initialCell);
}

static Results lowerLSTM(Node &n, onnx::LSTMOp op) {
  Weights weights(n, op, LstmGates);
  return runLstm(n, LstmLayer::of(op), weights.hidden, weights.forInput(),
                 weights.forState(0, LstmGates));
}

void addRecurrent(Registry &ops) {
  constexpr StringLiteral noSteps =
      "The last states of a sequence of length 0 are zeros.";
  ops.add<onnx::RNNOp>(lowerRNN).condition(noSteps);
  ops.add<onnx::GRUOp>(lowerGRU).condition(noSteps);
  ops.add<onnx::LSTMOp>(lowerLSTM).condition(noSteps).condition(
      "'clip' bounds the gates' inputs, and not the cell state.");
}

} // namespace lapidary
