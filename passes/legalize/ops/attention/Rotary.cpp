#include "passes/legalize/ops/attention/Rotary.h"

#include "dialects/onnx/ContribOps.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/attention/Heads.h"

namespace lapidary {

Rotation Rotation::lookUp(Node &n, Tensor cos, Tensor sin,
                          ArrayRef<Expr> tokens,
                          TensorBuilder::Formula position) {
  return {gatherRows(n, cos, "cos_cache", tokens, position),
          gatherRows(n, sin, "sin_cache", tokens, position)};
}

Tensor Rotation::apply(Node &n, Tensor x, bool interleaved) const {
  Expr pairs =
      n.requireEqual(cos.dim(2), sin.dim(2),
                     "'cos_cache' and 'sin_cache' differ in their width");
  n.require(x.dim(3) - 2 * pairs, "more elements are to turn than a head has",
            2 * pairs, x.dim(3));
  Shape shape(x.shape().drop_back());
  shape.append(interleaved ? Shape{pairs, 2} : Shape{2, pairs});
  Tensor turned = n.map(shape, [&](const Index &i) {
    Expr pair = i[interleaved ? 3 : 4], side = i[interleaved ? 4 : 3];
    auto element = [&](const Expr &half) {
      return x({i[0], i[1], i[2],
                interleaved ? 2 * pair + half : half * pairs + pair});
    };
    auto angle = [&](Tensor table) {
      Index at = n.broadcastIndex({i[0], i[2]}, table.shape().drop_back());
      at.push_back(pair);
      return table(at);
    };
    Scalar own = element(side) * angle(cos);
    Scalar other = element(1 - side) * angle(sin);
    return own + select(n.scalar(side) == 0, -other, other);
  });

  turned = n.reshape(turned, {x.dim(0), x.dim(1), x.dim(2), 2 * pairs});
  if (x.dim(3) == 2 * pairs)
    return turned;
  Tensor rest = sliceAxis(n, x, 3, 2 * pairs, x.dim(3) - 2 * pairs);
  return n.concat({turned, n.widen(rest)}, 3);
}

/// The angles of the first `size` elements, from a table that may have more.
static Tensor takeAngles(Node &n, Tensor table, const Expr &size,
                         StringRef name) {
  Expr pairs = requireQuotient(
      n, size, 2, "the elements that turn do not divide into pairs");
  n.require(table.dim(-1) - pairs,
            "'" + name + "' has fewer angles than there are pairs",
            table.dim(-1), pairs);
  return sliceAxis(n, table, table.rank() - 1, 0, pairs);
}

static Tensor lowerRotaryEmbedding(Node &n, onnx::RotaryEmbeddingOp op) {
  Tensor x = n.input(op.getX());
  n.requireRank(x, 3, 4, "X");
  bool isJoined = x.rank() == 3;
  if (isJoined)
    x = splitHeads(
        n, x, requireAtLeast(n, "num_heads", op.getNumHeads().value_or(0), 1),
        "X");
  int64_t given =
      requireAtLeast(n, "rotary_embedding_dim", op.getRotaryEmbeddingDim(), 0);
  Shape tokens = {x.dim(0), x.dim(2)};
  std::optional<Tensor> ids = n.optionalInput(op.getPositionIds());

  auto angles = [&](Value cache, StringRef name) {
    Tensor table = n.input(cache);
    n.requireRank(table, ids ? 2 : 3, ids ? 2 : 3, name);
    table = takeAngles(n, table, given != 0 ? given : x.dim(3), name);
    if (!ids)
      n.requireBroadcast(table, {tokens[0], tokens[1], table.dim(2)}, name);
    return table;
  };
  Rotation rotation = {angles(op.getCosCache(), "cos_cache"),
                       angles(op.getSinCache(), "sin_cache")};
  if (ids) {
    n.requireBroadcast(*ids, tokens, "position_ids");
    Expr rows = rotation.cos.dim(0);
    rotation = Rotation::lookUp(
        n, rotation.cos, rotation.sin, tokens, [&](const Index &i) {
          Scalar id = n.broadcastLoad(*ids, i);
          return select(id < 0, id + n.scalar(rows), id);
        });
  }
  Tensor y = rotation.apply(n, x, op.getInterleaved() != 0);
  return isJoined ? joinHeads(n, y) : y;
}

/// ONNX Runtime reads a table that is wider than the angles as if its rows were
/// no wider, and lay end to end.
static Tensor takeDenseAngles(Node &n, Tensor table, const Expr &size,
                              StringRef name) {
  Shape shape(takeAngles(n, table, size, name).shape());
  Tensor all = n.reshape(table, {table.count()});
  return n.reshape(sliceAxis(n, all, 0, 0, product(shape)), shape);
}

/// Here the tables may be all that tells the size of a head, and a single
/// position is that of the first token.
static Tensor lowerContribRotaryEmbedding(Node &n,
                                          onnx::MsRotaryEmbeddingOp op) {
  Tensor x = n.input(op.getInput()), ids = n.input(op.getPositionIds());
  Tensor cos = n.input(op.getCosCache()), sin = n.input(op.getSinCache());
  n.requireRank(x, 3, 4, "input");
  n.requireRank(cos, 2, 2, "cos_cache");
  n.requireRank(sin, 2, 2, "sin_cache");
  int64_t heads = requireAtLeast(n, "num_heads", op.getNumHeads(), 0);
  int64_t given =
      requireAtLeast(n, "rotary_embedding_dim", op.getRotaryEmbeddingDim(), 0);
  Expr size = given != 0 ? given : 2 * cos.dim(1);
  bool isJoined = x.rank() == 3;
  if (isJoined && heads == 0) {
    if (given != 0)
      n.reject("'rotary_embedding_dim' is {0}, which needs 'num_heads'", given);
    Expr count = floorDiv(x.dim(2), max(size, 1));
    n.require(
        count * size - x.dim(2),
        "the last size of 'input' is no multiple of twice that of 'cos_cache'",
        x.dim(2), size);
    x = splitHeads(n, x, count, "input");
  } else if (isJoined) {
    x = splitHeads(n, x, heads, "input");
  }

  Shape tokens = {x.dim(0), x.dim(2)};
  bool isOffset = ids.rank() < 2;
  if (isOffset)
    ids = n.single(ids, "position_ids");
  n.requireBroadcast(ids, tokens, "position_ids");
  Rotation rotation = Rotation::lookUp(
      n, takeDenseAngles(n, cos, size, "cos_cache"),
      takeDenseAngles(n, sin, size, "sin_cache"), tokens, [&](const Index &i) {
        Scalar id = n.broadcastLoad(ids, i);
        return isOffset ? id + n.scalar(i[1]) : id;
      });
  Tensor y = rotation.apply(n, x, op.getInterleaved() == 1);
  return isJoined ? joinHeads(n, y) : y;
}

void addRotary(Registry &ops) {
  ops.add<onnx::RotaryEmbeddingOp>(lowerRotaryEmbedding);
  ops.add<onnx::MsRotaryEmbeddingOp>(lowerContribRotaryEmbedding);
}

} // namespace lapidary
