#ifndef LAPIDARY_PASSES_OPTIMIZE_CHAIN_H
#define LAPIDARY_PASSES_OPTIMIZE_CHAIN_H

#include "dialects/nn/Formula.h"
#include "passes/optimize/TrialRun.h"

#include "llvm/ADT/MapVector.h"

namespace lapidary {

/// Maps and routines that can run one band at a time: some rows of the last
/// one's result, and just those rows of the others that they need.
class Chain {
public:
  /// What an op must meet to be in a chain.
  struct Terms {
    TrialRun run;
    /// It allows so many bands in that run.
    int64_t bands;
    /// Those repeat no more than one of so many steps.
    int64_t stepsPerRepeat;
    /// This is also told whether the bands of the op would overlap.
    function_ref<bool(Operation *, bool)> isWanted;
  };

  struct Range {
    Expr begin, end;
  };

  /// Step `i` of `user` reads the rows from `i * stride + first` to
  /// `i * stride + last`.
  struct Reach {
    Operation *user;
    Expr stride, first, last;
  };

  /// How one op is cut.
  struct Link {
    /// The steps that give the users' steps what they read, and their padding.
    Range findSteps(function_ref<Range(Operation *)> ofUser) const;

    /// Each step of `loop` gives `height` rows along `dim` of the result.
    unsigned dim, loop;
    int64_t height;
    SmallVector<Reach, 1> reaches;
    /// The steps that two neighbouring bands both take in the trial run, where
    /// a user slides a window.
    Range seam;
  };

  /// The longest chain that ends in `last`, along dimension `dim` of its
  /// result.
  static std::optional<Chain> grow(Operation *last, unsigned dim,
                                   const Terms &terms);

  /// From the last op to the first.
  const llvm::MapVector<Operation *, Link> &getLinks() const { return links; }
  Operation *getLast() const { return links.front().first; }
  unsigned getDim() const { return links.front().second.dim; }
  /// The ops whose results are never whole.
  auto getInnerOps() const {
    return llvm::drop_begin(llvm::make_first_range(links));
  }
  /// How many bands are worth their cost, in any run.
  Expr getMostBands() const;
  /// With so few bands in the trial run, the chain would be longer; or 0.
  int64_t getBandsToGrow() const { return bandsToGrow; }

private:
  /// Bounds on the number of bands, which grow differently with the sizes.
  struct Limits {
    /// The bands repeat little work.
    Expr bySteps;
    /// Each has enough rows to pay for reading a product's weights again.
    Expr byWeights = maxSize;
  };

  std::optional<Link> followUsers(Operation *op, unsigned dim,
                                  const TrialRun &run) const;
  static Limits findLimits(Operation *op, const Link &link, const Terms &terms);
  void add(Operation *op, const Link &link, const Limits &own,
           const TrialRun &run);

  llvm::MapVector<Operation *, Link> links;
  /// The tightest of the ops', in the trial run.
  Limits limits{maxSize};
  int64_t bandsToGrow = 0;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_CHAIN_H
