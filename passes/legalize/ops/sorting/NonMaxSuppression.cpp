#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/sorting/Heap.h"
#include "passes/legalize/ops/sorting/Ordering.h"
#include "passes/legalize/ops/sorting/Selections.h"

namespace lapidary {
namespace {

/// A candidate is tested against this many chosen boxes at once, in vectors.
constexpr int64_t batch = 32;

struct Box {
  /// The ends on both axes.
  std::array<Scalar, 2> low, high;

  Scalar area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
};

/// Chooses the boxes of each class of each image, as a task of its own.
///
/// The candidates are not sorted, but taken off a heap: few pass the threshold,
/// and the limit is often reached before most have been looked at.
struct Suppression {
  /// The chosen boxes as `[images, classes, limit]`, filled up with -1.
  Tensor choose() const;

  Node &n;
  /// `[images, boxes, 4]`: the low ends, and then the high ones.
  Tensor corners;
  Tensor scores;
  Expr limit;
  std::optional<Tensor> iouThreshold, scoreThreshold;

private:
  /// Whether `box` overlaps none of the `count` boxes that `kept` holds.
  Scalar isApart(Routine &r, const Index &task, const Box &box,
                 Routine::Buffer kept, Scalar count) const;
  Scalar overlap(const Box &a, const Box &b) const;
  /// Puts the candidates of `task` in `heap`, and returns their number.
  Scalar collect(Routine &r, const Index &task, const Heap &heap) const;
};

} // namespace

static Box makeBox(function_ref<Scalar(int)> end) {
  return {{end(0), end(1)}, {end(2), end(3)}};
}

Scalar Suppression::overlap(const Box &a, const Box &b) const {
  auto side = [&](int axis) {
    return min(a.high[axis], b.high[axis]) - max(a.low[axis], b.low[axis]);
  };
  Scalar shared = max(side(0), 0) * max(side(1), 0);
  return (shared > 0) & (shared / (a.area() + b.area() - shared) >
                         (iouThreshold ? (*iouThreshold)({}) : shared.like(0)));
}

Scalar Suppression::isApart(Routine &r, const Index &task, const Box &box,
                            Routine::Buffer kept, Scalar count) const {
  Type word = n.getI32Type();
  Routine::Variable done = r.variable(n.scalar(0));
  Routine::Variable hit = r.variable(Scalar::integer(n, word, 0));
  auto testBatch = [&] {
    Expr first = n.index(*done);
    hit.set(n.reduce(nn::Combiner::Max, {batch}, [&](const Index &k) {
      auto end = [&](int i) {
        return kept({task[0], task[1], i, first + k[0]});
      };
      return overlap(box, makeBox(end)).to(word);
    }));
    done.set(*done + batch);
  };
  r.loopWhile([&] { return (*done < count) & (*hit == 0); }, testBatch);
  return *hit == 0;
}

Scalar Suppression::collect(Routine &r, const Index &task,
                            const Heap &heap) const {
  Routine::Variable count = r.variable(n.scalar(0));
  r.loop(scores.dim(2), [&](const Expr &box) {
    auto add = [&] {
      heap.put(*count, n.scalar(box));
      count.set(*count + 1);
    };
    if (scoreThreshold)
      r.when(scores({task[0], task[1], box}) > (*scoreThreshold)({}), add);
    else
      add();
  });
  heap.build(*count);
  return *count;
}

Tensor Suppression::choose() const {
  Routine r(n);
  Routine::Buffer chosen =
      r.result({scores.dim(0), scores.dim(1), limit}, n.getI64Type());
  Routine::Buffer candidates = r.result(scores.shape(), n.getI64Type());
  // The ends of the chosen boxes. Empty ones fill up the last batch.
  Routine::Buffer kept =
      r.result({scores.dim(0), scores.dim(1), 4, ceilDiv(limit, batch) * batch},
               corners.getElementType());
  r.run(scores.shape().drop_back(), [&](const Index &task) {
    auto at = [&](Scalar k) { return Index{task[0], task[1], n.index(k)}; };
    auto outranks = [&](Scalar a, Scalar b) {
      Scalar ofA = getSortKey(scores(at(a))), ofB = getSortKey(scores(at(b)));
      return (ofA > ofB) | ((ofA == ofB) & (a < b));
    };
    Heap heap(r, candidates, {task[0], task[1], 0}, outranks);
    Routine::Variable left = r.variable(collect(r, task, heap));
    Routine::Variable count = r.variable(n.scalar(0));
    auto judgeNext = [&] {
      Scalar best = heap.pop(*left);
      left.set(*left - 1);
      auto end = [&](int i) { return corners({task[0], n.index(best), i}); };
      auto keep = [&](const Expr &place, function_ref<Scalar(int)> value) {
        for (int i : llvm::seq(4))
          kept.set({task[0], task[1], i, place}, value(i));
      };
      r.when(isApart(r, task, makeBox(end), kept, *count), [&] {
        Expr place = n.index(*count);
        r.when((*count & (batch - 1)) == 0, [&] {
          r.loop(batch, [&](const Expr &k) {
            keep(place + k, [&](int i) { return end(i).like(0); });
          });
        });
        keep(place, end);
        chosen.set({task[0], task[1], place}, best);
        count.set(*count + 1);
      });
    };
    r.loopWhile([&] { return (*left > 0) & (*count < n.scalar(limit)); },
                judgeNext);
    r.loop(n.index(*count), limit, [&](const Expr &k) {
      chosen.set({task[0], task[1], k}, n.scalar(-1));
    });
  });
  return chosen.finished();
}

static Tensor getCorners(Node &n, Tensor boxes, bool centred) {
  Tensor pairs = n.reshape(boxes, {boxes.dim(0) * boxes.dim(1), 2, 2});
  Tensor corners = n.map(pairs.shape(), [&](const Index &i) {
    Scalar a = pairs({i[0], 0, i[2]}), b = pairs({i[0], 1, i[2]});
    Scalar isLow = n.scalar(i[1]) == 0;
    return centred ? select(isLow, a - b / 2, a + b / 2)
                   : select(isLow, min(a, b), max(a, b));
  });
  return n.reshape(corners, boxes.shape());
}

static Tensor lowerNonMaxSuppression(Node &n, onnx::NonMaxSuppressionOp op) {
  Tensor scores = n.input(op.getScores());
  n.requireRank(scores, 3, 3, "scores");
  Tensor boxes = requireShape(n, n.input(op.getBoxes()),
                              {scores.dim(0), scores.dim(2), 4}, "boxes");
  int64_t format = op.getCenterPointBox();
  if (format != 0 && format != 1)
    n.reject("'center_point_box' is {0}, but must be 0 or 1", format);
  auto setting = [&](Value value, StringRef name) -> std::optional<Tensor> {
    std::optional<Tensor> x = n.optionalInput(value);
    if (!x || x->count() == 0)
      return std::nullopt;
    return n.single(*x, name);
  };
  Expr limit = 0;
  if (std::optional<Tensor> given =
          setting(op.getMaxOutputBoxesPerClass(), "max_output_boxes_per_class"))
    limit = n.dimension(
        min(max(n.sizes(*given, "max_output_boxes_per_class")[0], 0),
            scores.dim(2)));

  Tensor chosen =
      Suppression{n,
                  getCorners(n, boxes, format == 1),
                  scores,
                  limit,
                  setting(op.getIouThreshold(), "iou_threshold"),
                  setting(op.getScoreThreshold(), "score_threshold")}
          .choose();
  Tensor places = findTrue(
      n, n.map(chosen.shape(), [&](const Index &i) { return chosen(i) >= 0; }));
  return n.map({places.dim(0), 3}, [&](const Index &i) {
    Index at = delinearize(n.index(places({i[0]})), chosen.shape());
    Scalar column = n.scalar(i[1]);
    return select(column == 2, chosen(at),
                  select(column == 1, n.scalar(at[1]), n.scalar(at[0])));
  });
}

void addNonMaxSuppression(Registry &ops) {
  ops.add<onnx::NonMaxSuppressionOp>(lowerNonMaxSuppression).listsFrom(2);
}

} // namespace lapidary
