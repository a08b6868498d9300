#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_RANDOM_RANDOMSTREAM_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_RANDOM_RANDOMSTREAM_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// The random numbers of one node.
///
/// They come from Philox4x32-10, whose key is the seed, and whose counter is an
/// element's position and how often the node has run. So a number is a formula
/// like any other, and depends on no order of evaluation. Nor does it depend on
/// the target, since it takes only integer and correctly rounded arithmetic.
class RandomStream {
public:
  /// Without a `seed`, the session's is used, in a way of this node's own.
  RandomStream(Node &n, std::optional<uint64_t> seed);

  /// A double in `[0, 1)`.
  Scalar uniform(const Expr &position) const;
  /// A double from the standard normal distribution.
  Scalar normal(const Expr &position) const;

private:
  /// Two independent doubles in `[0, 1)`.
  std::pair<Scalar, Scalar> draw(const Expr &position) const;

  Node &n;
  std::optional<uint64_t> seed;
  Expr count, sessionSeed;
  unsigned stream;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_RANDOM_RANDOMSTREAM_H
