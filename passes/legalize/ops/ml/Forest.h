#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_ML_FOREST_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_ML_FOREST_H

#include "passes/legalize/ops/ml/Parameters.h"

namespace lapidary {

/// Decision trees, in the one form that all of ONNX's ensembles are brought to.
///
/// There is a single kind of branch, `feature <= threshold`, with a third child
/// for NaN. Every other test is built of those, so the walk has no dispatch.
class Forest {
public:
  /// A branch's number, or the complement of a leaf's.
  using Link = int64_t;

  /// In the order of TreeEnsemble's numbers.
  enum class Test { AtMost, Below, AtLeast, Above, Equal, Unequal, Member };
  static constexpr std::array<StringRef, 4> aggregates = {"AVERAGE", "SUM",
                                                          "MIN", "MAX"};

  struct Branch {
    int64_t feature;
    Link yes, no;
    bool missingIsTrue;
    Test test = Test::AtMost;
    /// One threshold, or the members of a set.
    ArrayRef<double> operands = {};
  };

  struct Vote {
    int64_t target;
    double weight;
  };

  /// The branches with numbers below `count` must all be set.
  Forest(Node &n, size_t count) : n(n), splits(count) {}

  void setBranch(int64_t number, const Branch &branch);
  Link addLeaf(ArrayRef<Vote> votes);
  void addTree(Link root) { roots.push_back(root); }

  /// Aggregates each sample's votes for each target. Rejects the node if the
  /// branches form a cycle.
  Tensor evaluate(Tensor samples, int64_t targets, StringRef aggregate) const;

private:
  /// Leaf 0, which has no votes.
  static constexpr Link emptyLeaf = ~0;

  struct Split {
    int64_t feature = 0;
    double threshold = 0;
    /// For a feature that is at most the threshold, above it, and NaN.
    std::array<Link, 3> children = {};
  };

  struct Tables;

  Link addSplit(const Split &split);
  /// A binary search for the feature among `members`, which are sorted.
  Split search(const Branch &branch, ArrayRef<double> members);
  void requireNoCycle() const;
  Tables tabulate(Type real, nn::Combiner combiner) const;
  /// The votes of each group of `groupSize` trees: `[groups, samples,
  /// targets]`. They are summed in float64, so that classes with the same votes
  /// tie, whichever trees cast them.
  Tensor walk(Tensor samples, int64_t targets, nn::Combiner combiner,
              int64_t groupSize) const;

  Node &n;
  SmallVector<Split, 0> splits;
  Integers roots;
  SmallVector<SmallVector<Vote, 1>, 0> leaves = {{}};
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_ML_FOREST_H
