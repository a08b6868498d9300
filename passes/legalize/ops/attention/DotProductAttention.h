#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_ATTENTION_DOTPRODUCTATTENTION_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_ATTENTION_DOTPRODUCTATTENTION_H

#include "passes/legalize/core/Node.h"

#include <cmath>

namespace lapidary {

/// softmax(Q K^T * scale) V, in steps between which an op changes the scores.
///
/// The operands are heads, as Heads.h makes them. Where there are fewer heads
/// of keys than of queries, each serves a group, which is then a loop of its
/// own: nothing is repeated, and every index stays linear. The maps are a
/// `dot`, formulas of single scores, a softmax and a `dot`, which is what
/// `nn-fuse-attention` looks for.
class DotProductAttention {
public:
  /// Scores each key for each query. `scale` is 1 / sqrt(size) by default.
  DotProductAttention(Node &n, Tensor query, Tensor key, Tensor value,
                      std::optional<double> scale);

  /// [batch, heads, queries, keys], which the scores' indices are in.
  const Shape &shape() const { return ungrouped; }
  /// The scores as they are now; after `normalize`, the weights.
  Tensor getScores() const { return n.reshape(scores, ungrouped); }
  void setScores(Tensor x) { scores = n.reshape(x, scores.shape()); }

  /// Bends the scores to lie within `limit`, if that is positive.
  void cap(double limit);
  /// Adds `bias`, the input `name`, which broadcasts to the scores.
  void addBias(Tensor bias, StringRef name);
  /// Gives no weight to the scores for which `isHidden` holds, by making them
  /// `lowest`.
  void hide(TensorBuilder::Formula isHidden, double lowest = -INFINITY);
  /// Hides from each query the keys after its own, if `past` keys come first.
  void hideFuture(const Expr &past);
  /// Turns the scores into weights. `sinks` has for each head a further score,
  /// which takes its share of the weight but has no value.
  void normalize(std::optional<Tensor> sinks = std::nullopt);
  /// The heads of the result.
  Tensor weighValues() const;

private:
  void modify(function_ref<Scalar(Scalar, const Index &)> formula);

  Node &n;
  Tensor value;
  /// [batch, heads of keys, heads in a group, queries, keys].
  Tensor scores;
  Shape ungrouped;
};

/// How many of the queries' `heads` share one of the keys'.
Expr getGroupSize(Node &n, const Expr &heads, const Expr &keyHeads);

/// `sum` times `scale`, which is 1 / sqrt(size) by default.
Scalar scaleScore(Node &n, Scalar sum, std::optional<double> scale,
                  const Expr &size);

/// The scale of an op for which 0 stands for the default.
inline std::optional<double> getScaleUnlessZero(const APFloat &scale) {
  return scale.isZero() ? std::nullopt : std::optional(scale.convertToDouble());
}

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_ATTENTION_DOTPRODUCTATTENTION_H
