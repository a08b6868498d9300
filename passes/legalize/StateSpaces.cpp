// The layers that carry a state of fixed size from one run to the next, where
// attention carries a cache. ONNX and ONNX Runtime define them alike.

#include "dialects/nn/Storage.h"
#include "dialects/onnx/ContribOps.h"
#include "passes/legalize/Activations.h"
#include "passes/legalize/Checks.h"
#include "passes/legalize/DotProductAttention.h"
#include "passes/legalize/Heads.h"
#include "passes/legalize/Registry.h"
#include "passes/legalize/Views.h"

namespace lapidary {

namespace {

/// For each head, a matrix to which each token adds its key times its value.
struct LinearMemory {
  /// The state after the token at `time`.
  Tensor write(Node &n, Tensor state, const Expr &time) const;

  Tensor key, value;
  /// The factor by which the state fades at each token.
  std::optional<Tensor> fading;
  /// How much of its error a token corrects, under the delta rule.
  std::optional<Tensor> rate;
};

} // namespace

Tensor LinearMemory::write(Node &n, Tensor state, const Expr &time) const {
  auto faded = [&](const Index &i) {
    return fading
               ? state(i) * n.broadcastLoad(*fading, {i[0], i[1], time, i[2]})
               : state(i);
  };
  Tensor written =
      n.map({state.dim(0), state.dim(1), state.dim(3)}, [&](const Index &i) {
        Scalar wanted = value({i[0], i[1], time, i[2]});
        if (!rate)
          return wanted;
        Scalar recalled = n.sum({state.dim(2)}, [&](const Index &k) {
          return faded({i[0], i[1], k[0], i[2]}) *
                 key({i[0], i[1], time, k[0]});
        });
        return n.broadcastLoad(*rate, {i[0], time, i[1]}) * (wanted - recalled);
      });
  return n.map(state.shape(), [&](const Index &i) {
    return faded(i) +
           key({i[0], i[1], time, i[2]}) * written({i[0], i[1], i[3]});
  });
}

/// The input `name`, which `rule` either needs or forbids.
static std::optional<Tensor> getRuleInput(Node &n, Value input, StringRef name,
                                          StringRef rule, bool isNeeded) {
  std::optional<Tensor> x = n.optionalInput(input);
  if (x.has_value() != isNeeded)
    n.reject("'update_rule' is '{0}', which {1} '{2}'", rule,
             isNeeded ? "needs" : "takes no", name);
  return x;
}

/// `x` with each of its heads `times` in a row.
static Tensor repeatHeads(Node &n, Tensor x, int64_t times) {
  if (times == 1)
    return x;
  Shape shape(x.shape());
  shape[1] *= times;
  return n.view(x, shape, [&](Index i) {
    i[1] = floorDiv(i[1], times);
    return i;
  });
}

/// Each head of the keys serves `repeats` heads of the memory.
template <typename OpT>
static LinearMemory getMemory(Node &n, OpT op, Tensor query, int64_t repeats) {
  int64_t keyHeads = requireAtLeast(n, "kv_num_heads", op.getKvNumHeads(), 1);
  int64_t heads = keyHeads * repeats;
  Expr batch = query.dim(0), length = query.dim(2);
  auto split = [&](Tensor x, StringRef name, int64_t count) {
    n.requireRank(x, 3, 3, name);
    return splitHeads(n, requireShape(n, x, {batch, length, x.dim(2)}, name),
                      count, name);
  };
  StringRef rule = requireOneOf(n, "update_rule", op.getUpdateRule(),
                                {"linear", "gated", "delta", "gated_delta"});
  Tensor key = split(n.input(op.getKey()), "key", keyHeads);
  LinearMemory memory = {.key = repeatHeads(n, key, repeats),
                         .value = split(n.input(op.getValue()), "value", heads),
                         .rate = getRuleInput(n, op.getBeta(), "beta", rule,
                                              rule.ends_with("delta"))};
  n.requireEqual(query.dim(3), memory.key.dim(3),
                 "the queries and the keys differ in their size");
  if (memory.rate)
    n.requireBroadcast(*memory.rate, {batch, length, heads}, "beta");
  if (std::optional<Tensor> given = getRuleInput(
          n, op.getDecay(), "decay", rule, rule.starts_with("gated"))) {
    Tensor decay = split(*given, "decay", heads);
    n.requireBroadcast(decay, memory.key.shape(), "decay");
    memory.fading =
        n.map(decay.shape(), [&](const Index &i) { return exp(decay(i)); });
  }
  return memory;
}

/// The input `past_state`, or else zeros.
static Tensor getState(Node &n, Value past, ArrayRef<Expr> shape,
                       Type element) {
  if (std::optional<Tensor> given = n.optionalInput(past))
    return n.convert(requireShape(n, *given, shape, "past_state"), element);
  return n.zeros(shape, element);
}

/// Each head of the queries and of the keys serves `repeats` of the values. If
/// it `keepsStates`, a third result has the state after each token.
template <typename OpT>
static Results attendLinearly(Node &n, OpT op, int64_t repeats,
                              bool keepsStates) {
  int64_t given = requireAtLeast(n, "q_num_heads", op.getQNumHeads(), 1);
  int64_t heads = given * repeats;
  Tensor query = repeatHeads(
      n, splitHeads(n, n.input(op.getQuery()), given, "query"), repeats);
  LinearMemory memory = getMemory(n, op, query, repeats);
  Expr group = getGroupSize(n, heads, memory.key.dim(1));
  Expr batch = query.dim(0), depth = query.dim(3), width = memory.value.dim(3);
  Tensor initial =
      getState(n, op.getPastState(), {batch, memory.key.dim(1), depth, width},
               getComputeType(query.getElementType()));

  auto step = [&](const Expr &time, ArrayRef<Tensor> carried) -> Results {
    Tensor state = memory.write(n, carried[0], time);
    Tensor read =
        n.map({batch, state.dim(1), group, width}, [&](const Index &i) {
          Scalar sum = n.sum({depth}, [&](const Index &k) {
            return query({i[0], i[1] * group + i[2], time, k[0]}) *
                   state({i[0], i[1], k[0], i[3]});
          });
          return scaleScore(n, sum, getScaleUnlessZero(op.getScale()), depth);
        });
    Results results = {state, n.reshape(read, {batch, heads * width})};
    if (keepsStates)
      results.push_back(state);
    return results;
  };
  Results steps = n.repeat(query.dim(2), initial, step);
  Results results = {n.transpose(steps[1], {1, 0, 2}), steps[0]};
  if (keepsStates)
    results.push_back(n.transpose(steps[2], {1, 0, 2, 3, 4}));
  return results;
}

static Results lowerLinearAttention(Node &n, onnx::LinearAttentionOp op) {
  int64_t keyHeads = requireAtLeast(n, "kv_num_heads", op.getKvNumHeads(), 1);
  int64_t valueHeads = requireAtLeast(n, "v_num_heads", op.getVNumHeads(), 0);
  if (valueHeads != 0 &&
      (op.getQNumHeads() != keyHeads || valueHeads % keyHeads != 0))
    n.reject("'v_num_heads' is {0}, so 'q_num_heads' and 'kv_num_heads' must "
             "be one divisor of it, but they are {1} and {2}",
             valueHeads, op.getQNumHeads(), keyHeads);
  return attendLinearly(n, op, valueHeads == 0 ? 1 : valueHeads / keyHeads,
                        !isa<NoneType>(op.getStates().getType()));
}

template <typename OpT>
static Results lowerCausalConv(Node &n, OpT op, int64_t dilation = 1) {
  bool isGated = requireOneOf(n, "activation", op.getActivation(),
                              {"none", "silu", "swish"}) != "none";
  Tensor x = n.input(op.getInput()), w = n.input(op.getWeight());
  n.requireRank(x, 3, 3, "input");
  n.requireRank(w, 3, 3, "weight");
  Expr channels = x.dim(1), taps = w.dim(2);
  n.require(taps - 1, "'weight' has fewer taps than it needs", taps, 1);
  w = requireShape(n, w, {channels, 1, taps}, "weight");
  std::optional<Tensor> bias = n.optionalInput(op.getBias());
  if (bias)
    bias = requireShape(n, *bias, {channels}, "bias");

  Expr history = (taps - 1) * requireAtLeast(n, "dilation", dilation, 1);
  Tensor past = getState(n, op.getPastState(), {x.dim(0), channels, history},
                         x.getElementType());
  Tensor all = n.concat({past, x}, 2);
  Tensor y = n.map(x.shape(), [&](const Index &i) {
    Scalar sum = n.sum({taps}, [&](const Index &k) {
      return all({i[0], i[1], i[2] + k[0] * dilation}) * w({i[1], 0, k[0]});
    });
    if (bias)
      sum = sum + (*bias)(i[1]);
    return isGated ? sum * sigmoid(sum) : sum;
  });
  return {y, sliceAxis(n, all, 2, x.dim(2), history)};
}

static Results lowerContribCausalConv(Node &n,
                                      onnx::MsCausalConvWithStateOp op) {
  if (op.getNdim() != 1)
    throw Rejection(
        llvm::formatv("'ndim' is {0}, and only 1 is supported", op.getNdim()),
        "export the layer as Concat, Conv and Slice");
  return lowerCausalConv(n, op);
}

void addStateSpaces(Registry &ops) {
  using namespace onnx;
  ops.add<CausalConvWithStateOp>([](Node &n, CausalConvWithStateOp op) {
    return lowerCausalConv(n, op, op.getDilation());
  });
  ops.add<MsCausalConvWithStateOp>(lowerContribCausalConv)
      .condition("'ndim' must be 1.");
  ops.add<LinearAttentionOp>(lowerLinearAttention);
  ops.add<MsLinearAttentionOp>([](Node &n, MsLinearAttentionOp op) {
    return attendLinearly(n, op, /*repeats=*/1, /*keepsStates=*/false);
  });
}

} // namespace lapidary
