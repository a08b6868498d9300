#include "passes/legalize/ops/attention/ContribAttention.h"

#include "dialects/nn/Storage.h"
#include "dialects/onnx/ContribOps.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/attention/DotProductAttention.h"
#include "passes/legalize/ops/attention/Heads.h"
#include "passes/legalize/ops/attention/Rotary.h"
#include "passes/legalize/ops/products/Products.h"

#include <cfloat>
#include <cmath>

namespace lapidary {

namespace {

/// The heads of the queries, the keys and the values.
struct Operands {
  Tensor query, key, value;
};

/// Keys or values, with their past.
struct History {
  /// Those that are attended to.
  Tensor all;
  /// The same, and then whatever room the past had to spare.
  Tensor present;
};

} // namespace

/// How many positions of `past` are filled.
static Expr countPast(Node &n, std::optional<Tensor> past, StringRef name,
                      const AttentionOptions &options) {
  if (!past)
    return 0;
  n.requireRank(*past, 4, 4, name);
  if (!options.pastLength)
    return past->dim(2);
  return n.dimension(
      requireSizes(n, *options.pastLength, 1, "past_sequence_length")[0]);
}

/// Puts `x` after the first `filled` positions of `past`.
static History extend(Node &n, std::optional<Tensor> past, const Expr &filled,
                      Tensor x, StringRef name,
                      const AttentionOptions &options) {
  if (!past || !options.pastLength) {
    Tensor all = appendToPast(n, past, x, name);
    return {all, all};
  }
  Tensor buffer = requirePast(n, *past, x, name);
  Expr length = filled + x.dim(2), room = buffer.dim(2) - length;
  n.require(room, "'" + name + "' is too short to hold the present too",
            buffer.dim(2), length);
  Tensor all = appendToPast(n, sliceAxis(n, buffer, 2, 0, filled), x, name);
  return {all, n.concat({all, sliceAxis(n, buffer, 2, length, room)}, 2)};
}

/// A mask of rank 1 has where each sequence's keys end. One of twice the batch
/// size then has where they start; one of three times and 2 more has offsets
/// into packed sequences, which say nothing new.
static Tensor expandRanges(Node &n, Tensor mask, const Expr &batch,
                           const Expr &keys) {
  Expr length = mask.dim(0), hasStarts = isEqual(length, 2 * batch);
  n.require(
      isEqual(length, batch) + hasStarts + isEqual(length, 3 * batch + 2) - 1,
      "the length of the mask does not go with the batch size", length, batch);
  return n.map({batch, 1, 1, keys}, [&](const Index &i) {
    Scalar key = n.scalar(i[3]).to(n.getI32Type());
    Scalar start =
        n.load(mask.getValue(), {batch + i[0]}, {hasStarts - 1}, key.like(0));
    return ((key >= start) & (key < mask(i[0]))).to(n.getI32Type());
  });
}

/// A mask in any of its forms, as one that broadcasts to `scores`.
static Tensor expandMask(Node &n, Tensor mask, const Shape &scores) {
  n.requireRank(mask, 1, 4, "mask");
  const Expr &queries = scores[2], &keys = scores[3];
  switch (mask.rank()) {
  case 1:
    return expandRanges(n, mask, scores[0], keys);
  case 2:
    return n.reshape(mask, {mask.dim(0), 1, 1, mask.dim(1)});
  case 3:
    return n.reshape(mask, {mask.dim(0), 1, mask.dim(1), mask.dim(2)});
  default:
    // This has a row and a column for each position that there may ever be.
    n.require(keys - queries, "there are more queries than keys", queries,
              keys);
    for (const Expr &size : mask.shape().take_back(2))
      n.require(size - keys, "the mask is shorter than the keys", size, keys);
    return sliceAxis(n, sliceAxis(n, mask, 2, keys - queries, queries), 3, 0,
                     keys);
  }
}

/// Gives the result, and the scores before their softmax. The first `past` keys
/// are an earlier run's.
static std::pair<Tensor, Tensor> attend(Node &n, const Operands &x,
                                        const Expr &past,
                                        const AttentionOptions &options) {
  DotProductAttention attention(n, x.query, x.key, x.value, options.scale);
  const Shape &shape = attention.shape();
  if (options.mask) {
    Tensor mask = expandMask(n, *options.mask, shape);
    Tensor bias = n.map(mask.shape(), [&](const Index &i) {
      Scalar zero = Scalar::constant(n, n.getF32Type(), 0);
      return select(mask(i) > 0, zero, zero.like(options.maskedScore));
    });
    attention.addBias(bias, "mask");
  }
  // The queries line up with the first of the new keys, but the last query sees
  // all of them, even where they outnumber the queries.
  auto isHidden = [&](const Index &i) {
    Scalar query = n.scalar(i[2]);
    Scalar isLater = n.scalar(i[3]) > n.scalar(past) + query;
    return past + shape[2] == shape[3]
               ? isLater
               : isLater & (query < n.scalar(shape[2] - 1));
  };
  // A hidden score is finite, so it counts where a mask lowers all others too.
  if (options.isCausal && shape[2] != 1)
    attention.hide(isHidden, -FLT_MAX);
  if (options.bias)
    attention.addBias(*options.bias, "attention_bias");
  Tensor scores = attention.getScores();
  attention.normalize();
  return {joinHeads(n, attention.weighValues()), scores};
}

static Operands unpack(Node &n, Tensor packed,
                       const AttentionOptions &options) {
  int64_t heads = requireAtLeast(n, "num_heads", options.heads, 1);
  Shape sizes = requireList(n, "qkv_hidden_sizes", options.hiddenSizes, 3, 1);
  if (!options.hiddenSizes)
    sizes.assign(3, floorDiv(packed.dim(2), 3));
  n.requireEqual(packed.dim(2), sizes[0] + sizes[1] + sizes[2],
                 "the weights are not as wide as the queries, keys and values");
  auto part = [&](const Expr &start, const Expr &size) {
    return splitHeads(n, sliceAxis(n, packed, 2, start, size), heads,
                      "weights");
  };
  return {part(0, sizes[0]), part(sizes[0], sizes[1]),
          part(sizes[0] + sizes[1], sizes[2])};
}

/// GPT-NeoX's angles for the tokens of `x`, if the first is at `start`.
static Rotation computeRotation(Node &n, Tensor x, const Expr &start,
                                int64_t given) {
  constexpr double base = 10000;
  Expr size = requireAtLeast(n, "rotary_embedding_dim", given, 0) != 0
                  ? given
                  : x.dim(3);
  Expr pairs = requireQuotient(
      n, size, 2, "the elements that turn do not divide into pairs");
  auto real = [&](const Expr &number) {
    return n.scalar(number).to(getComputeType(x.getElementType()));
  };
  Tensor angles = n.map({1, x.dim(2), pairs}, [&](const Index &i) {
    return real(start + i[1]) * exp(-std::log(base) * real(i[2]) / real(pairs));
  });
  return {n.map(angles.shape(),
                [&](const Index &i) { return angles(i).apply<math::CosOp>(); }),
          n.map(angles.shape(), [&](const Index &i) {
            return angles(i).apply<math::SinOp>();
          })};
}

Results attendWithin(Node &n, Tensor packed, std::optional<Tensor> past,
                     const AttentionOptions &options) {
  Operands x = unpack(n, packed, options);
  std::array<std::optional<Tensor>, 2> pasts;
  if (past) {
    n.requireRank(*past, 5, 5, "past");
    n.requireEqual(past->dim(0), 2,
                   "'past' has another size on axis 0 than the node calls for");
    for (int64_t part : {0, 1})
      pasts[part] = n.reshape(sliceAxis(n, *past, 0, part, 1),
                              past->shape().drop_front());
  }
  Expr filled = countPast(n, pasts[0], "past", options);
  if (options.rotarySize) {
    Rotation rotation =
        computeRotation(n, x.query, filled, *options.rotarySize);
    for (Tensor *turned : {&x.query, &x.key})
      *turned = rotation.apply(n, *turned, /*interleaved=*/false);
  }
  History keys = extend(n, pasts[0], filled, x.key, "past", options);
  History values = extend(n, pasts[1], filled, x.value, "past", options);
  Tensor y = attend(n, {x.query, keys.all, values.all}, filled, options).first;
  if (isa<NoneType>(n.getOp()->getResult(1).getType()))
    return {y};

  n.requireEqual(
      x.key.dim(3), x.value.dim(3),
      "'present' needs keys and values of one size, but they differ");
  Shape shape = {1};
  llvm::append_range(shape, keys.present.shape());
  return {y, n.concat({n.reshape(keys.present, shape),
                       n.reshape(values.present, shape)},
                      0)};
}

template <typename OpT>
static AttentionOptions getOptions(Node &n, OpT op, Value mask) {
  return {.heads = op.getNumHeads(),
          .scale = getScaleUnlessZero(op.getScale()),
          .isCausal = op.getUnidirectional() == 1,
          .mask = n.optionalInput(mask),
          .maskedScore = op.getMaskFilterValue().convertToDouble(),
          .bias = n.optionalInput(op.getAttentionBias()),
          .pastLength = n.optionalInput(op.getPastSequenceLength())};
}

static Results lowerAttention(Node &n, onnx::MsAttentionOp op) {
  AttentionOptions options = getOptions(n, op, op.getMaskIndex());
  options.hiddenSizes = op.getQkvHiddenSizes();
  if (op.getDoRotary() == 1)
    options.rotarySize = op.getRotaryEmbeddingDim();
  std::optional<Tensor> past = n.optionalInput(op.getPast());
  if (op.getPastPresentShareBuffer() == 0)
    options.pastLength.reset();
  else if (past && !options.pastLength)
    n.reject("'past_present_share_buffer' needs 'past_sequence_length'");

  Tensor x = n.input(op.getInput()), weights = n.input(op.getWeights());
  n.requireRank(x, 3, 3, "input");
  n.requireRank(weights, 2, 2, "weights");
  Tensor packed = addBias(n, multiplyMatrices(n, x, weights),
                          n.optionalInput(op.getBias()), "bias");
  return attendWithin(n, packed, past, options);
}

/// MultiHeadAttention's operands, which may be packed, or be heads already.
static Operands getOperands(Node &n, onnx::MsMultiHeadAttentionOp op) {
  int64_t heads = requireAtLeast(n, "num_heads", op.getNumHeads(), 1);
  auto take = [&](Tensor given, StringRef name, int64_t part, int64_t parts) {
    n.requireRank(given, 5, 5, name);
    Expr batch = given.dim(0), length = given.dim(1), size = given.dim(4);
    Tensor x =
        requireShape(n, given, {batch, length, heads, parts, size}, name);
    return n.view(x, {batch, heads, length, size},
                  [&](const Index &i) -> Index {
                    return {i[0], i[2], i[1], part, i[3]};
                  });
  };
  auto split = [&](Tensor x, StringRef name) {
    if (x.rank() != 4)
      return splitHeads(n, x, heads, name);
    return requireShape(n, x, {x.dim(0), heads, x.dim(2), x.dim(3)}, name);
  };

  Tensor query = n.input(op.getQuery());
  std::optional<Tensor> key = n.optionalInput(op.getKey());
  std::optional<Tensor> value = n.optionalInput(op.getValue());
  if (value && !key)
    n.reject("'value' is given without 'key'");
  if (!key)
    return {take(query, "query", 0, 3), take(query, "query", 1, 3),
            take(query, "query", 2, 3)};
  query = splitHeads(n, query, heads, "query");
  if (!value)
    return {query, take(*key, "key", 0, 2), take(*key, "key", 1, 2)};
  return {query, split(*key, "key"), split(*value, "value")};
}

/// Adds the bias of the projections. Keys and values that come as heads are an
/// earlier run's present, and so have theirs.
static Operands addBiases(Node &n, const Operands &x, Tensor given,
                          bool areCached) {
  auto width = [](Tensor part) { return part.dim(1) * part.dim(3); };
  Expr keyStart = width(x.query), valueStart = keyStart + width(x.key);
  Tensor bias = requireShape(n, given, {valueStart + width(x.value)}, "bias");
  auto add = [&](Tensor part, const Expr &start) {
    return n.map(part.shape(), [&](const Index &i) {
      return part(i) + bias(start + i[1] * part.dim(3) + i[3]);
    });
  };
  if (areCached)
    return {add(x.query, 0), x.key, x.value};
  return {add(x.query, 0), add(x.key, keyStart), add(x.value, valueStart)};
}

/// In a beam search, `sources` says for [batch, beam, position] in which beam
/// of that batch the first `filled` positions of `x` were computed.
static Tensor followBeams(Node &n, Tensor x, Tensor sources,
                          const Expr &filled) {
  n.requireRank(sources, 3, 3, "cache_indirection");
  Expr beams = sources.dim(1);
  n.requireEqual(
      sources.dim(0) * beams, x.dim(0),
      "'cache_indirection' has other beams than the batch has sequences");
  n.require(sources.dim(2) - filled,
            "'cache_indirection' is shorter than the past", sources.dim(2),
            filled);
  n.require(x.dim(2) - filled, "the keys and the values differ in their length",
            filled, x.dim(2));
  Shape shape = {sources.dim(0), beams, x.dim(1), filled, x.dim(3)};
  Tensor past = n.view(x, shape, [&](const Index &i) -> Index {
    Expr beam = n.checkedIndex(sources({i[0], i[1], i[3]}), beams);
    return {i[0] * beams + beam, i[2], i[3], i[4]};
  });
  return n.concat({n.reshape(past, {x.dim(0), x.dim(1), filled, x.dim(3)}),
                   sliceAxis(n, x, 2, filled, x.dim(2) - filled)},
                  2);
}

static Results lowerMultiHeadAttention(Node &n,
                                       onnx::MsMultiHeadAttentionOp op) {
  AttentionOptions options = getOptions(n, op, op.getKeyPaddingMask());
  Operands x = getOperands(n, op);
  if (std::optional<Tensor> bias = n.optionalInput(op.getBias())) {
    std::optional<Tensor> key = n.optionalInput(op.getKey());
    x = addBiases(n, x, *bias, key && key->rank() == 4);
  }
  auto [pastKey, pastValue] = readPast(n, op.getPastKey(), op.getPastValue());
  Expr filled = countPast(n, pastKey, "past_key", options);
  History keys = extend(n, pastKey, filled, x.key, "past_key", options);
  History values = extend(n, pastValue, filled, x.value, "past_value", options);
  if (std::optional<Tensor> sources = n.optionalInput(op.getCacheIndirection());
      sources && pastKey)
    for (Tensor *all : {&keys.all, &values.all})
      *all = followBeams(n, *all, *sources, filled);
  auto [y, scores] =
      attend(n, {x.query, keys.all, values.all}, filled, options);
  return {y, keys.present, values.present, scores};
}

void addContribAttention(Registry &ops) {
  ops.add<onnx::MsAttentionOp>(lowerAttention);
  ops.add<onnx::MsMultiHeadAttentionOp>(lowerMultiHeadAttention);
}

} // namespace lapidary
