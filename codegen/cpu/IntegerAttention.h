#ifndef LAPIDARY_CODEGEN_CPU_INTEGERATTENTION_H
#define LAPIDARY_CODEGEN_CPU_INTEGERATTENTION_H

#include "codegen/cpu/AttentionTask.h"

namespace lapidary::cpu {

/// An approximate attention, whose two products are exact sums of int16s.
///
/// Each query, each key, and within a block of keys each row of weights and
/// each column of values, is a *step* times a vector of *codes*. The step is
/// such that the codes' Euclidean length is at most 32,000. So each code fits
/// 16 bits, and by Cauchy and Schwarz each sum fits 32. A step is NaN if its
/// vector is not finite, and so then are all the vector's products.
///
/// The rows go through a block in *bands* of one for each lane, so that what a
/// row has once is vector arithmetic too. IntegerAttention.cpp has a band's
/// work, and IntegerAttentionCodes.cpp the rounding of the operands.
class IntegerAttention final : AttentionTask {
public:
  IntegerAttention(Emitter &e, exec::StageOp stage, const AttentionForm &form);
  /// Emits all tasks, or returns false if the stage does not suit them.
  bool emit();

private:
  /// The steps of some vectors, and by what to multiply those for their codes.
  struct Rounding {
    Scalar step, inverse;
  };
  static constexpr double codeLength = 32000;

  Scalar getReference(const Expr &row) override;
  Scalar boundQueries() override;

  void start();
  void attendTo(const KeyBlock &block) override;
  void attendBand(const Expr &row, const KeyBlock &block);
  /// Puts the scores of a band's `tile` in `weights`, and each lane's highest
  /// in `partials`.
  void scoreTile(const Expr &row, const Expr &tile, const KeyBlock &block);
  /// Turns the scores into weights, and measures these in `partials`.
  void weighTile(const Expr &tile, const Expr &vectors);
  void roundWeights(const Expr &tile, const Expr &vectors);
  void addValues(const Expr &row, const Expr &tile, const Expr &vectors);
  /// Adds to a tile of `sums` the products of a pair of codes for each row, at
  /// `pairs`, and of as many vectors of pairs as it is wide, at `columns`.
  Values addProducts(Values sums, Value pairs, int64_t rowStride, Value columns,
                     int64_t columnStride);
  /// Joins the lanes of each of a band's vectors, in a third of `partials`.
  Scalar joinPartials(int64_t third, function_ref<Scalar(Scalar, Scalar)> join);
  /// The scores of a band's `tile`: for each vector of keys, a vector for each
  /// row. Their codes take their place.
  Value getWeights(const Expr &tile);

  /// For vectors that are no longer than `length * unit`.
  static Rounding getRounding(Scalar length, double unit = 1);
  /// Bounds the length of vectors by their largest magnitude and the sum of
  /// their magnitudes, with no square that might leave float32's range.
  static Scalar boundLength(Scalar largest, Scalar sum) {
    return sqrt(largest) * sqrt(sum);
  }
  /// The code of `x`, in the lower half of an int32.
  static Scalar getCode(Scalar x, Scalar inverse);
  /// Puts a query or a key for each lane in `weights`, with a vector for each
  /// element. `locateLane` gives the row and the key of a lane.
  void fillLanes(Value factor,
                 function_ref<std::pair<Point, Expr>(const Expr &)> locateLane);
  /// Rounds those to `codes`, and returns their steps.
  Scalar roundLanes(Value codes);
  void roundQueries();
  void roundKeys(const KeyBlock &block);
  void scaleValues(const KeyBlock &block);
  void roundValues(const KeyBlock &block);

  target::DotAttr dot;
  /// The formula's `dot`, or that times the `factor` which the keys' steps
  /// take.
  Value scaledDot;
  double factor = 1;
  int64_t depthPairs, columnStride;
  /// For each lane's worth of queries or of keys, a vector for each pair of
  /// elements. For each pair of values, a pair of codes for each column.
  Value queries, keys, values;
  Value querySteps, keySteps, columnSteps;
  /// Each value is divided by a power of two near its largest element, and its
  /// weights multiplied by that. So one that is masked costs no precision.
  Value valueScales, valueInverses;
  /// For each row of the task.
  Value sums, totals, references;
  /// For each row of a band: its scores, three vectors that are yet to be
  /// joined, and what follows from those.
  Value weights, partials, shifts, rescales, weightSteps, weightInverses;
  /// Which block is in `keys` and `values`, since the next task may want it.
  Value heldBlock;
};

/// The larger, or `other` if `x` is NaN. It is one instruction.
inline Scalar takeLarger(Scalar x, Scalar other) {
  return select(x > other, x, other);
}

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_INTEGERATTENTION_H
