// ONNX's own Attention and FlexAttention.

#include "dialects/nn/Storage.h"
#include "dialects/onnx/ElementTypes.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/flow/Blocks.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/attention/DotProductAttention.h"
#include "passes/legalize/ops/attention/Heads.h"
#include "passes/legalize/ops/reductions/Reductions.h"

#include "mlir/IR/TypeUtilities.h"

namespace lapidary {

template <typename OpT> static std::optional<double> getScale(OpT op) {
  std::optional<APFloat> scale = op.getScale();
  return scale ? std::optional(scale->convertToDouble()) : std::nullopt;
}

/// A softmax is in at least float32 anyway, so only a wish for double matters.
template <typename OpT>
static void raisePrecision(Node &n, OpT op, DotProductAttention &attention) {
  if (op.getSoftmaxPrecision() == onnx::getTypeCode(n.getF64Type()))
    attention.setScores(n.convert(attention.getScores(), n.getF64Type()));
}

/// `mask` as numbers to add to scores of the shape `full`. Its rows are as long
/// as they are given, unless they are broadcast.
static Tensor makeAdditive(Node &n, Tensor mask, Shape full, Type real) {
  n.requireRank(mask, 0, 4, "attn_mask");
  Shape shape(4 - mask.rank(), 1);
  llvm::append_range(shape, mask.shape());
  Expr keys = std::exchange(full[3], shape[3]);
  n.requireBroadcast(mask, full, "attn_mask");
  n.require(max(keys, 1) - shape[3], "'attn_mask' is longer than the keys",
            shape[3], keys);
  shape[3] = n.dimension(select(isEqual(shape[3], 1), keys, shape[3]));
  return n.map(shape, [&](const Index &i) {
    Scalar x = n.broadcastLoad(mask, i);
    if (!mask.getElementType().isInteger(1))
      return x.to(real);
    return select(x, Scalar::constant(n, real, 0),
                  Scalar::constant(n, real, -INFINITY));
  });
}

/// The attribute `name`, which is -1 for a side of the window that is open.
static std::optional<int64_t> getReach(const Node &n, StringRef name,
                                       int64_t value) {
  if (value < -1)
    n.reject("'{0}' is {1}, but must be -1 or more", name, value);
  return value == -1 ? std::nullopt : std::optional(value);
}

/// The sum of the mask, the padding, the window and causality, in the least
/// shape that holds it. With causality alone there is none, since that needs no
/// memory and leaves each query a key.
static std::optional<Tensor> getBias(Node &n, onnx::AttentionOp op,
                                     const Shape &full, const Expr &past,
                                     Type real) {
  std::optional<Tensor> mask = n.optionalInput(op.getAttnMask());
  std::optional<Tensor> lengths = n.optionalInput(op.getNonpadKvSeqlen());
  auto left = getReach(n, "left_window_size", op.getLeftWindowSize());
  auto right = getReach(n, "right_window_size", op.getRightWindowSize());
  if (!mask && !lengths && !left && !right)
    return std::nullopt;
  if (op.getIsCausal() != 0)
    right = 0;
  Shape shape = {lengths ? full[0] : 1, 1, left || right ? full[2] : 1,
                 full[3]};
  if (lengths)
    lengths = requireShape(n, *lengths, {full[0]}, "nonpad_kv_seqlen");
  if (mask) {
    mask = makeAdditive(n, *mask, full, real);
    for (int64_t axis : {0, 1, 2})
      if (mask->dim(axis) != 1)
        shape[axis] = full[axis];
  }
  return n.map(shape, [&](const Index &i) {
    Scalar hidden = Scalar::constant(n, real, -INFINITY), x = hidden.like(0);
    if (mask) {
      Index at = n.broadcastIndex(i, mask->shape());
      at[3] = i[3];
      x = mask->padded(at, 3, hidden);
    }
    Scalar key = n.scalar(i[3]), own = n.scalar(past + i[2]);
    if (lengths) {
      x = select(key < (*lengths)(i[0]), x, hidden);
      // The queries belong to the last of the keys that count.
      own = (*lengths)(i[0]) + n.scalar(i[2] - full[2]);
    }
    if (left)
      x = select(own - key > *left, hidden, x);
    return right ? select(key - own > *right, hidden, x) : x;
  });
}

/// Gives zeros for the queries whose `highest` bias hides all keys, as PyTorch
/// does. A NaN there would reach the other tokens in the next layer.
static Tensor clearBlindRows(Node &n, Tensor x, std::optional<Tensor> highest) {
  if (!highest)
    return x;
  return n.map(x.shape(), [&](const Index &i) {
    Scalar value = x(i);
    return select(n.broadcastLoad(*highest, i) == -INFINITY, value.like(0),
                  value);
  });
}

static Results lowerAttention(Node &n, onnx::AttentionOp op) {
  int64_t shownStep = op.getQkMatmulOutputMode();
  if (shownStep < 0 || shownStep > 3)
    n.reject("'qk_matmul_output_mode' is {0}, but must be from 0 to 3",
             shownStep);
  auto [pastKey, pastValue] = readPast(n, op.getPastKey(), op.getPastValue());
  n.requireRank(n.input(op.getQ()), 3, 4, "Q");
  bool isJoined = n.input(op.getQ()).rank() == 3;
  auto getHeads = [&](Value operand, StringRef name,
                      std::optional<int64_t> count, StringRef attribute) {
    Tensor x = n.input(operand);
    if (isJoined)
      return splitHeads(
          n, x, requireAtLeast(n, attribute, count.value_or(0), 1), name);
    n.requireRank(x, 4, 4, name);
    return x;
  };
  Tensor q = getHeads(op.getQ(), "Q", op.getQNumHeads(), "q_num_heads");
  Tensor k = getHeads(op.getK(), "K", op.getKvNumHeads(), "kv_num_heads");
  Tensor v = getHeads(op.getV(), "V", op.getKvNumHeads(), "kv_num_heads");
  k = appendToPast(n, pastKey, k, "past_key");
  v = appendToPast(n, pastValue, v, "past_value");
  Expr past = pastKey ? pastKey->dim(2) : 0;

  DotProductAttention attention(n, q, k, v, getScale(op));
  Results steps = {attention.getScores()};
  attention.cap(op.getSoftcap().convertToDouble());
  steps.push_back(attention.getScores());

  std::optional<Tensor> highest;
  if (std::optional<Tensor> bias = getBias(
          n, op, attention.shape(), past, getComputeType(q.getElementType()))) {
    attention.addBias(*bias, "attn_mask");
    highest = Reduction(n, bias->shape(), 3).reduce(nn::Combiner::Max, *bias);
  } else if (op.getIsCausal() != 0) {
    attention.hideFuture(past);
  }
  steps.push_back(attention.getScores());

  raisePrecision(n, op, attention);
  attention.normalize();
  steps.push_back(clearBlindRows(n, attention.getScores(), highest));
  Tensor y = clearBlindRows(n, attention.weighValues(), highest);
  return {isJoined ? joinHeads(n, y) : y, k, v, steps[shownStep]};
}

/// Passes the scores through `subgraph`, the attribute `name`, if it is given.
/// Its nodes become maps like any others, and so fuse with the products.
static void modify(Node &n, DotProductAttention &attention, Region &subgraph,
                   StringRef name) {
  if (subgraph.empty())
    return;
  Block &block = subgraph.front();
  if (block.getNumArguments() != 1 ||
      block.getTerminator()->getNumOperands() != 1)
    n.reject("'{0}' must have one input and one output", name);
  Type precision = getElementTypeOrSelf(block.getArgument(0));
  if (!isa<FloatType>(precision))
    n.reject("'{0}' takes {1}, but must take floats", name,
             onnx::describeType(block.getArgument(0).getType()));
  Tensor given = n.convert(attention.getScores(), precision);
  Tensor changed =
      getPlainTensors(n, convertBlock(n, block, toData(given))).front();
  attention.setScores(n.convert(requireShape(n, changed, given.shape(), name),
                                getComputeType(precision)));
}

static Tensor lowerFlexAttention(Node &n, onnx::FlexAttentionOp op) {
  DotProductAttention attention(n, n.input(op.getQ()), n.input(op.getK()),
                                n.input(op.getV()), getScale(op));
  raisePrecision(n, op, attention);
  modify(n, attention, op.getScoreMod(), "score_mod");
  attention.normalize();
  modify(n, attention, op.getProbMod(), "prob_mod");
  return attention.weighValues();
}

void addAttention(Registry &ops) {
  ops.add<onnx::FlexAttentionOp>(lowerFlexAttention);
  ops.add<onnx::AttentionOp>(lowerAttention);
}

} // namespace lapidary
