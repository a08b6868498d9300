#ifndef LAPIDARY_DIALECTS_NN_ATTENTION_H
#define LAPIDARY_DIALECTS_NN_ATTENTION_H

#include "dialects/nn/Exp.h"
#include "dialects/nn/Formula.h"

namespace lapidary::nn {

/// On a GPU, the `dot` in an `attend` has a fixed depth of at most this, so
/// that a tile can hold whole queries and keys.
constexpr int64_t deepestAttention = 128;

/// On a CPU, the most rows for which it does not pay to copy the keys. They are
/// then multiplied where they lie, in float32.
constexpr int64_t fewRows = 8;

/// The columns that an `attend` with a `part_length` has after its values'.
constexpr int64_t partColumns = 2;

/// The parts of an `attend` that holds a `dot`.
struct Attention {
  explicit Attention(ReduceOp attend)
      : attend(attend), dot(findDot(attend)),
        position(getLoopExtents(attend).size()), query(dot.getYielded()[0]),
        key(dot.getYielded()[1]), value(attend.getYielded()[1]) {
    if (getLoopsUsed(query).test(position))
      std::swap(query, key);
  }

  /// Whether `loop` of the map goes through queries that share their keys and
  /// values.
  bool isQueryLoop(unsigned loop) const {
    return !getLoopsUsed(key).test(loop) && !getLoopsUsed(value).test(loop);
  }

  /// A power of two by which to multiply weights below `2^bits`, so that those
  /// of `keys` keys sum to less than 1. The values' sums then cannot overflow.
  static Scalar getDamping(Scalar keys, int bits) {
    ImplicitLocOpBuilder &b = keys.getBuilder();
    Scalar count = max(keys, 1).to(b.getF32Type()).bitsAs(b.getI32Type());
    return powerOfTwo(127 - (count >> 23), -1 - bits);
  }

  /// What the weighted sums are multiplied by, if the weights of `keys` keys
  /// sum to `total`.
  Scalar getInverse(Scalar total, Scalar keys) const {
    return select(attend.getNanAsZero() ? !(total > 0) : keys == 0,
                  total.like(0), 1 / total);
  }

  mutable ReduceOp attend, dot;
  /// The loop that goes through the keys and the values.
  unsigned position;
  Value query, key, value;
};

} // namespace lapidary::nn

#endif // LAPIDARY_DIALECTS_NN_ATTENTION_H
