// The layers that carry a state of fixed size from one run to the next, where
// attention carries a cache. ONNX and ONNX Runtime define them alike.

#include "dialects/nn/Storage.h"
#include "dialects/onnx/ContribOps.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/flow/Loop.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/attention/DotProductAttention.h"
#include "passes/legalize/ops/attention/Heads.h"
#include "passes/legalize/ops/elementwise/Activations.h"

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

/// `x` with each of its heads as often in a row as makes `heads` of them.
static Tensor repeatHeads(Node &n, Tensor x, const Expr &heads) {
  Expr times = getGroupSize(n, heads, x.dim(1));
  if (times == 1)
    return x;
  Shape shape(x.shape());
  shape[1] = heads;
  return n.view(x, shape, [&](Index i) {
    i[1] = floorDiv(i[1], max(times, 1));
    return i;
  });
}

/// The memory has `heads`, among which those of the keys are shared.
template <typename OpT>
static LinearMemory getMemory(Node &n, OpT op, Tensor query, int64_t heads,
                              const Expr &keyHeads) {
  Expr batch = query.dim(0), length = query.dim(2);
  auto split = [&](Tensor x, StringRef name, const Expr &count) {
    n.requireRank(x, 3, 3, name);
    return splitHeads(n, requireShape(n, x, {batch, length, x.dim(2)}, name),
                      count, name);
  };
  StringRef rule = requireOneOf(n, "update_rule", op.getUpdateRule(),
                                {"linear", "gated", "delta", "gated_delta"});
  Tensor key = split(n.input(op.getKey()), "key", keyHeads);
  LinearMemory memory = {.key = repeatHeads(n, key, heads),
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
static Tensor getState(Node &n, std::optional<Tensor> past,
                       ArrayRef<Expr> shape, Type element) {
  if (past)
    return n.convert(requireShape(n, *past, shape, "past_state"), element);
  return n.zeros(shape, element);
}

template <typename OpT> static Tensor getQuery(Node &n, OpT op) {
  int64_t heads = requireAtLeast(n, "q_num_heads", op.getQNumHeads(), 1);
  return splitHeads(n, n.input(op.getQuery()), heads, "query");
}

/// If it `keepsStates`, a third result has the state after each token.
template <typename OpT>
static Results attendLinearly(Node &n, OpT op, Tensor query,
                              const LinearMemory &memory, bool keepsStates) {
  Expr heads = query.dim(1);
  Expr group = getGroupSize(n, heads, memory.key.dim(1));
  Expr batch = query.dim(0), depth = query.dim(3), width = memory.value.dim(3);
  Tensor initial = getState(n, n.optionalInput(op.getPastState()),
                            {batch, memory.key.dim(1), depth, width},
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
  Results steps = repeat(n, query.dim(2), initial, step);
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
  Tensor query = getQuery(n, op);
  LinearMemory memory =
      getMemory(n, op, query, std::max(valueHeads, keyHeads), keyHeads);
  return attendLinearly(
      n, op, valueHeads == 0 ? query : repeatHeads(n, query, valueHeads),
      memory, !isa<NoneType>(op.getStates().getType()));
}

/// Rejects an attribute that only ONNX Runtime's CUDA kernels take.
static void requireDefault(StringRef name, int64_t value, int64_t usual) {
  if (value != usual)
    throw Rejection(llvm::formatv("'{0}' is {1}, and only {2} is supported",
                                  name, value, usual),
                    "export the model for ONNX Runtime's CPU provider");
}

/// Here the queries and the keys may each have fewer heads than the values, and
/// only their sizes tell how many the keys have.
static Results lowerContribLinearAttention(Node &n,
                                           onnx::MsLinearAttentionOp op) {
  requireDefault("state_window", op.getStateWindow(), 0);
  int64_t heads = requireAtLeast(n, "kv_num_heads", op.getKvNumHeads(), 1);
  Tensor query = getQuery(n, op), key = n.input(op.getKey());
  n.requireRank(key, 3, 3, "key");
  LinearMemory memory = getMemory(n, op, query, heads,
                                  floorDiv(key.dim(2), max(query.dim(3), 1)));
  return attendLinearly(
      n, op, repeatHeads(n, query, std::max(op.getQNumHeads(), heads)), memory,
      /*keepsStates=*/false);
}

/// `x` and `state` are [batch, channels, length].
template <typename OpT>
static Results convolveCausally(Node &n, OpT op, Tensor x,
                                std::optional<Tensor> state) {
  bool isGated = requireOneOf(n, "activation", op.getActivation(),
                              {"none", "silu", "swish"}) != "none";
  int64_t dilation = requireAtLeast(n, "dilation", op.getDilation(), 1);
  Tensor w = n.input(op.getWeight());
  n.requireRank(x, 3, 3, "input");
  n.requireRank(w, 3, 3, "weight");
  Expr channels = x.dim(1), taps = w.dim(2);
  n.require(taps - 1, "'weight' has fewer taps than it needs", taps, 1);
  w = requireShape(n, w, {channels, 1, taps}, "weight");
  std::optional<Tensor> bias = n.optionalInput(op.getBias());
  if (bias)
    bias = requireShape(n, *bias, {channels}, "bias");

  Expr history = (taps - 1) * dilation;
  Tensor past =
      getState(n, state, {x.dim(0), channels, history}, x.getElementType());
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
  requireDefault("input_channel_offset", op.getInputChannelOffset(), 0);
  requireDefault("input_channels", op.getInputChannels(), 0);
  requireDefault("state_channels_last", op.getStateChannelsLast(), -1);
  requireDefault("state_length", op.getStateLength(), 0);
  requireDefault("state_update_capacity", op.getStateUpdateCapacity(), 0);
  requireDefault("state_window", op.getStateWindow(), 0);
  if (!isa<NoneType>(op.getStateUpdate().getType()))
    n.reject("the output 'state_update' needs a 'state_update_capacity'");
  Tensor x = n.input(op.getInput());
  std::optional<Tensor> state = n.optionalInput(op.getPastState());
  if (op.getChannelsLast() == 0)
    return convolveCausally(n, op, x, state);

  // All axes after the batch and the length are channels.
  n.requireRank(x, 3, INT64_MAX, "input");
  auto withLength = [&](const Expr &length) {
    Shape shape(x.shape());
    shape[1] = length;
    return shape;
  };
  auto gatherChannels = [&](Tensor y) {
    Expr channels = product(x.shape().drop_front(2));
    return toChannelsFirst(n, n.reshape(y, {y.dim(0), y.dim(1), channels}));
  };
  if (state) {
    n.requireRank(*state, x.rank(), x.rank(), "past_state");
    state = gatherChannels(
        requireShape(n, *state, withLength(state->dim(1)), "past_state"));
  }
  Results results = convolveCausally(n, op, gatherChannels(x), state);
  for (Tensor &y : results)
    y = n.reshape(toChannelsLast(n, y), withLength(y.dim(2)));
  return results;
}

void addStateSpaces(Registry &ops) {
  using namespace onnx;
  ops.add<CausalConvWithStateOp>([](Node &n, CausalConvWithStateOp op) {
    return convolveCausally(n, op, n.input(op.getInput()),
                            n.optionalInput(op.getPastState()));
  });
  ops.add<MsCausalConvWithStateOp>(lowerContribCausalConv)
      .condition("`ndim` is 1. The attributes that start with `input_` or "
                 "`state_` have their defaults.");
  ops.add<LinearAttentionOp>(lowerLinearAttention);
  ops.add<MsLinearAttentionOp>(lowerContribLinearAttention)
      .condition("`state_window` is 0.");
}

} // namespace lapidary
