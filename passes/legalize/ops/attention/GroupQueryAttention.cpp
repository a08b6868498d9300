// ONNX Runtime's attention for decoders. Each sequence of the batch has a
// length of its own, and the past may be just that long, or as long as it will
// ever be.

#include "dialects/nn/Labels.h"
#include "dialects/nn/Routine.h"
#include "dialects/onnx/ContribOps.h"
#include "passes/legalize/core/Caches.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/attention/DotProductAttention.h"
#include "passes/legalize/ops/attention/Heads.h"
#include "passes/legalize/ops/attention/Rotary.h"
#include "passes/legalize/ops/reductions/Normalizations.h"

namespace lapidary {

using onnx::MsGroupQueryAttentionOp;

namespace {

/// Where each sequence stands, as int64 tensors with an element for each.
struct Positions {
  /// How many keys it has after this step.
  Tensor ends;
  /// The position of its first query.
  Tensor starts;
  /// How many keys it takes from the past. The new ones follow.
  Tensor kept;
  /// How many of its new tokens are no padding, if the model says.
  std::optional<Tensor> counts;
};

} // namespace

/// The heads of the queries, the keys and the values. A layer that shares
/// another's cache has no keys and values of its own.
static std::array<Tensor, 3> getOperands(Node &n, MsGroupQueryAttentionOp op) {
  int64_t heads = requireAtLeast(n, "num_heads", op.getNumHeads(), 1);
  int64_t shared = requireAtLeast(n, "kv_num_heads", op.getKvNumHeads(), 1);
  Tensor query = n.input(op.getQuery());
  std::optional<Tensor> key = n.optionalInput(op.getKey());
  std::optional<Tensor> value = n.optionalInput(op.getValue());
  if (key.has_value() != value.has_value())
    n.reject("'key' and 'value' must be given together");
  if (!key) {
    Tensor all = splitHeads(n, query, heads + 2 * shared, "query");
    return {sliceAxis(n, all, 1, 0, heads), sliceAxis(n, all, 1, heads, shared),
            sliceAxis(n, all, 1, heads + shared, shared)};
  }
  query = splitHeads(n, query, heads, "query");
  n.requireRank(*key, 3, 3, "key");
  Expr fresh = key->dim(1);
  n.require(isEqual(fresh, query.dim(2)) + isEqual(fresh, 0) - 1,
            "'key' is neither empty nor as long as 'query'", fresh,
            query.dim(2));
  auto split = [&](Tensor x, StringRef name) {
    Shape shape = {query.dim(0), fresh, shared * query.dim(3)};
    return splitHeads(n, requireShape(n, x, shape, name), shared, name);
  };
  return {query, split(*key, "key"), split(*value, "value")};
}

static Tensor normalizeHeads(Node &n, Tensor x, Value weight,
                             const APFloat &epsilon) {
  std::optional<Tensor> scale = n.optionalInput(weight);
  return scale ? normalizeByRms(n, x, 3, *scale, epsilon).front() : x;
}

/// `seqlens_k` has the position of each sequence's last token. Without
/// `query_seqlens`, a prompt starts at 0 however much of it is padding.
static Positions getPositions(Node &n, MsGroupQueryAttentionOp op, Tensor query,
                              const Expr &fresh, const Expr &total,
                              const Expr &pastLength) {
  Expr batch = query.dim(0), queries = query.dim(2);
  auto below = [&](Tensor given, StringRef name, const Expr &limit) {
    n.requireEqual(given.count(), batch,
                   "'" + name + "' has another length than the batch");
    Tensor x = n.reshape(given, {batch});
    return n.map({batch}, [&](const Index &i) {
      return n.scalar(n.checkedIndex(x(i).to(n.getI64Type()), limit));
    });
  };
  Tensor lasts = below(n.input(op.getSeqlensK()), "seqlens_k", total);
  Tensor ends = n.map({batch}, [&](const Index &i) { return lasts(i) + 1; });
  std::optional<Tensor> counts = n.optionalInput(op.getQuerySeqlens());
  if (counts)
    counts = below(*counts, "query_seqlens", fresh + 1);
  Tensor starts = n.map({batch}, [&](const Index &i) {
    Scalar start =
        counts ? ends(i) - (*counts)(i) : max(ends(i) - n.scalar(queries), 0);
    return n.scalar(n.checkedIndex(start, pastLength + 1));
  });
  if (fresh == queries)
    return {ends, starts, starts, counts};
  Tensor kept = n.map({batch}, [&](const Index &i) {
    Scalar count = select(n.scalar(fresh) == 0, ends(i), starts(i));
    return n.scalar(n.checkedIndex(count, pastLength + 1));
  });
  return {ends, starts, kept, counts};
}

static Rotation getRotation(Node &n, MsGroupQueryAttentionOp op, Tensor query,
                            const Positions &at, const Expr &total) {
  std::optional<Tensor> cos = n.optionalInput(op.getCosCache());
  std::optional<Tensor> sin = n.optionalInput(op.getSinCache());
  if (!cos || !sin)
    n.reject("'do_rotary' needs 'cos_cache' and 'sin_cache'");
  Shape tokens = {query.dim(0), query.dim(2)};
  std::optional<Tensor> ids = n.optionalInput(op.getPositionIds());
  if (ids) {
    n.requireRank(*ids, 2, 2, "position_ids");
    n.require(ids->dim(1) - tokens[1], "'position_ids' is shorter than 'query'",
              ids->dim(1), tokens[1]);
    ids = requireShape(n, sliceAxis(n, *ids, 1, 0, tokens[1]), tokens,
                       "position_ids");
  }
  return Rotation::lookUp(n, *cos, *sin, tokens, [&](const Index &i) {
    Scalar token = n.scalar(i[1]);
    Scalar position = ids ? (*ids)(i) : at.starts(i[0]) + token;
    // Padding may lie beyond the tables.
    if (at.counts)
      return select(token < (*at.counts)(i[0]), position, position.like(0));
    if (!ids)
      return position;
    // A prompt counts on from the first position that is given.
    return select(n.scalar(total - tokens[1]) == 0, (*ids)({0, 0}) + token,
                  position);
  });
}

/// The element `i` of the row that the new `token` gives a cache. It is 0 if
/// the sequence has no such token.
static Scalar loadToken(Node &n, Tensor x, const Positions &at, Index i,
                        Scalar token) {
  Scalar count = at.counts ? (*at.counts)(i[0]) : n.scalar(x.dim(2));
  Scalar isNew = (token >= 0) & (token < count);
  Scalar zero = Scalar::constant(n, x.getElementType(), 0);
  i[2] = n.index(select(isNew, token, token.like(0)));
  return select(isNew, n.load(x.getValue(), i, {x.dim(2) - 1}, zero), zero);
}

/// What each sequence keeps of its past, then `x`, and zeros up to `length`.
/// Attention reads no row from `total` on.
static Tensor getPresent(Node &n, MsGroupQueryAttentionOp op,
                         std::optional<Tensor> past, Tensor x,
                         const Positions &at, const Expr &queries,
                         const Expr &total, const Expr &length) {
  if (!past)
    return n.map({x.dim(0), x.dim(1), length, x.dim(3)}, n.getDeclaredType(),
                 [&](const Index &i) {
                   return loadToken(n, x, at, i,
                                    n.scalar(i[2]) - at.kept(i[0]));
                 });

  auto findRows = [&] {
    if (at.counts || x.dim(2) != queries)
      return std::array{readExtreme(n, at.kept, nn::Combiner::Min), total};
    // All layers share these two reads. A position that fails its check counts
    // as 0, and a GPU goes on with that.
    Tensor lasts = n.input(op.getSeqlensK());
    Expr least = readExtreme(n, lasts, nn::Combiner::Min),
         most = readExtreme(n, lasts, nn::Combiner::Max);
    Expr passes = isLess(most, min(total, past->dim(2) + queries));
    return std::array{passes * (least + 1 - queries), total};
  };
  Routine r(n);
  Routine::Buffer present =
      r.update(carryOver(n, *past, 2, length, findRows, [&](const Index &i) {
        Scalar zero = Scalar::constant(n, x.getElementType(), 0);
        Scalar old = past->padded(i, 2, zero);
        return select(n.scalar(i[2]) < at.kept(i[0]), old, zero);
      }));
  // A task writes an element of one token. If its sequence is shorter than
  // others, it also clears that element in every so many of the later rows.
  Expr stride = max(x.dim(2), 1);
  r.run({x.dim(0), stride, x.dim(1), x.dim(3)}, [&](const Index &task) {
    Scalar kept = at.kept(task[0]);
    Scalar room = n.scalar(total - task[1] + stride - 1) - kept;
    r.loop(n.index(floorDiv(max(room, 0), n.scalar(stride))),
           [&](const Expr &turn) {
             Scalar token = n.scalar(task[1] + turn * stride);
             Index i = {task[0], task[2], n.index(kept + token), task[3]};
             present.set(i, loadToken(n, x, at, i, token));
           });
  });
  return present.finished();
}

/// The values of padding get no weight, but 0 times NaN would still spread.
static Tensor disarmPadding(Node &n, Tensor value, const Positions &at) {
  return n.map(value.shape(), value.getElementType(), [&](const Index &i) {
    Scalar x = value(i);
    Scalar isValid = at.kept(i[0]) + n.scalar(i[2]) < at.ends(i[0]);
    return select(isValid | (abs(x) < INFINITY), x, x.like(0));
  });
}

static std::optional<Tensor> getSinks(Node &n, MsGroupQueryAttentionOp op) {
  if (std::optional<Tensor> sinks = n.optionalInput(op.getHeadSink()))
    return requireShape(n, *sinks, {op.getNumHeads()}, "head_sink");
  if (op.getSmoothSoftmax() != 1)
    return std::nullopt;
  return n.zeros({op.getNumHeads()}, n.getF32Type());
}

/// Gives the result, and the scores that `qk_output` asks for.
static std::pair<Tensor, Tensor> attend(Node &n, MsGroupQueryAttentionOp op,
                                        DotProductAttention &attention,
                                        const Positions &at) {
  const Expr &keys = attention.shape()[3];
  attention.cap(op.getSoftcap().convertToDouble());
  std::optional<Tensor> bias = n.optionalInput(op.getAttentionBias());
  if (bias) {
    n.requireRank(*bias, 4, 4, "attention_bias");
    n.require(bias->dim(3) - keys, "'attention_bias' is shorter than the keys",
              bias->dim(3), keys);
    bias = sliceAxis(n, *bias, 3, 0, keys);
    attention.addBias(*bias, "attention_bias");
  }

  // A query sees the keys from `first` to `last`.
  int64_t window = op.getLocalWindowSize();
  auto own = [&](const Index &i) { return at.starts(i[0]) + n.scalar(i[2]); };
  auto first = [&](const Index &i) { return own(i) - (window - 1); };
  auto last = [&](const Index &i) {
    Scalar end = at.ends(i[0]) - 1;
    return op.getCausal() == 1 ? min(own(i), end) : end;
  };
  auto isHidden = [&](const Index &i) {
    Scalar key = n.scalar(i[3]);
    return window < 0 ? key > last(i) : (key > last(i)) | (key < first(i));
  };
  auto clear = [&](Tensor x, TensorBuilder::Formula where) {
    return n.map(x.shape(), [&](const Index &i) {
      Scalar element = x(i);
      return select(where(i), element.like(0), element);
    });
  };

  Tensor scores = attention.getScores();
  attention.hide(isHidden);
  attention.normalize(getSinks(n, op));
  Tensor y = attention.weighValues();
  // A query that sees no key gives zeros. A window of 0 holds none, nor does
  // one that lies within the padding, and a bias of -infinity may hide them
  // all.
  if (bias) {
    Shape rows = {y.dim(0), bias->dim(1), y.dim(2), 1};
    Tensor highest = n.map(rows, [&](const Index &i) {
      return n.reduce(nn::Combiner::Max, {keys}, [&](const Index &k) {
        Index score = {i[0], i[1], i[2], k[0]};
        Scalar x = n.broadcastLoad(*bias, score);
        return select(isHidden(score), x.like(-INFINITY), x);
      });
    });
    y = clear(y, [&](const Index &i) {
      return n.broadcastLoad(highest, i) == -INFINITY;
    });
  } else if (window >= 0) {
    y = clear(y, [&](const Index &i) { return first(i) > last(i); });
  }
  return {
      joinHeads(n, y),
      clear(op.getQkOutput() == 2 ? attention.getScores() : scores, isHidden)};
}

static void checkAttributes(Node &n, MsGroupQueryAttentionOp op) {
  constexpr auto advice = "export the model with a cache of floats";
  for (StringRef kind : {op.getKQuantType(), op.getVQuantType()})
    if (kind != "NONE")
      throw Rejection(llvm::formatv("the cache is quantized as '{0}'", kind),
                      advice);
  if (op.getKvCacheBitWidth() != 0)
    throw Rejection(llvm::formatv("the cache is quantized to {0} bits",
                                  op.getKvCacheBitWidth()),
                    advice);
  if (std::optional<Tensor> past = n.optionalInput(op.getPastKey());
      past && past->getElementType() != n.getDeclaredType())
    throw Rejection("the cache has another type than the queries", advice);
  if (op.getSlidingWindowCache() != 0)
    throw Rejection("the cache holds only a window of the sequence",
                    "export the model with windowed_kv_cache=false");
  if (op.getQkOutput() < 0 || op.getQkOutput() > 2)
    n.reject("'qk_output' is {0}, but must be from 0 to 2", op.getQkOutput());
  if (op.getCausal() != 0 && op.getCausal() != 1)
    n.reject("'causal' is {0}, but must be 0 or 1", op.getCausal());
  if (op.getCausal() == 0 && op.getLocalWindowSize() != -1)
    n.reject("'local_window_size' is {0}, but must be -1 where 'causal' is 0",
             op.getLocalWindowSize());
}

/// Notes, for whoever must make up inputs, that `excess` is 0 in a usual run.
static void noteUsualZero(Operation *op, const Expr &excess) {
  auto function = op->getParentOfType<func::FuncOp>();
  Index zeros;
  if (auto known =
          function->getAttrOfType<nn::ExprListAttr>(nn::usualZerosAttrName))
    llvm::append_range(zeros, known.getValue());
  if (excess.getConstant() || llvm::is_contained(zeros, excess))
    return;
  zeros.push_back(excess);
  function->setAttr(nn::usualZerosAttrName,
                    nn::ExprListAttr::get(op->getContext(), ArrayRef(zeros)));
}

static Results lowerGroupQueryAttention(Node &n, MsGroupQueryAttentionOp op) {
  checkAttributes(n, op);
  auto [query, key, value] = getOperands(n, op);
  APFloat epsilon = op.getQkNormEpsilon();
  query = normalizeHeads(n, query, op.getQNormWeight(),
                         op.getQNormEpsilon().value_or(epsilon));
  key = normalizeHeads(n, key, op.getKNormWeight(),
                       op.getKNormEpsilon().value_or(epsilon));
  Expr total = n.dimension(requireSizes(n, n.input(op.getTotalSequenceLength()),
                                        1, "total_sequence_length")[0]);
  n.require(total - query.dim(2),
            "'total_sequence_length' is less than the new tokens", total,
            query.dim(2));

  auto [pastKey, pastValue] = readPast(n, op.getPastKey(), op.getPastValue());
  if (pastKey) {
    pastKey = requirePast(n, *pastKey, key, "past_key");
    pastValue = requireShape(n, *pastValue, pastKey->shape(), "past_value");
  }
  Expr pastLength = pastKey ? pastKey->dim(2) : 0;
  noteUsualZero(op, total - pastLength - key.dim(2));
  Positions at = getPositions(n, op, query, key.dim(2), total, pastLength);

  if (op.getDoRotary() == 1) {
    Rotation rotation = getRotation(n, op, query, at, total);
    query = rotation.apply(n, query, op.getRotaryInterleaved() == 1);
    key = rotation.apply(n, key, op.getRotaryInterleaved() == 1);
  }
  Expr length = n.dimension(max(total, pastLength));
  key = getPresent(n, op, pastKey, key, at, query.dim(2), total, length);
  value = getPresent(n, op, pastValue, disarmPadding(n, value, at), at,
                     query.dim(2), total, length);
  DotProductAttention attention(n, query, sliceAxis(n, key, 2, 0, total),
                                sliceAxis(n, value, 2, 0, total),
                                getScaleUnlessZero(op.getScale()));
  auto [y, scores] = attend(n, op, attention, at);
  return {y, key, value, scores};
}

void addGroupQueryAttention(Registry &ops) {
  ops.add<MsGroupQueryAttentionOp>(lowerGroupQueryAttention)
      .condition(
          "The cache must hold the whole sequence, and not be quantized.");
}

} // namespace lapidary
