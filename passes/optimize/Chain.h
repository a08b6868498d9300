#ifndef LAPIDARY_PASSES_OPTIMIZE_CHAIN_H
#define LAPIDARY_PASSES_OPTIMIZE_CHAIN_H

#include "dialects/nn/Formula.h"
#include "dialects/nn/Sizes.h"

#include "llvm/ADT/MapVector.h"

namespace lapidary {

/// Maps and routines that can run one band at a time: some rows of the last
/// one's result, and just those rows of the others that they need.
class Chain {
public:
  /// The longest chain that ends in `last`, cut into `bands` along dimension
  /// `dim` of its result. Only tensors of more than `bandBytes` are within it.
  static std::optional<Chain> grow(Operation *last, unsigned dim, int64_t bands,
                                   int64_t bandBytes,
                                   const DenseSet<Value> &constants,
                                   const nn::Sizes &sizes);

  /// By how many bytes cutting shrinks the tensors within the chain.
  int64_t getSaving() const { return saving; }
  SmallVector<Operation *> getOps() const {
    return llvm::to_vector(llvm::make_first_range(links));
  }
  /// Gives the last op's users a concatenation of the bands.
  void cut();

  struct Range {
    int64_t begin, end;
  };

private:
  /// How one op is cut.
  struct Link {
    /// Each step of `loop` gives `height` rows along `dim` of the result.
    unsigned dim, loop;
    int64_t height;
    /// The steps that each band takes. Neighbours overlap where a user slides a
    /// window.
    SmallVector<Range> steps;
  };

  static std::optional<Link> findLoop(Operation *op, unsigned dim);
  std::optional<Link> followUsers(Operation *op, unsigned dim) const;
  static bool isWorthCutting(Operation *op, const Link &link,
                             const nn::Sizes &sizes);
  /// The copy of `op` for a band. `made` has those of the ops before it.
  Value copy(Operation *op, size_t band, const IRMapping &made);

  /// From the last op to the first.
  llvm::MapVector<Operation *, Link> links;
  int64_t saving = 0;
};

/// The bytes of `tensor` in the smallest run. Bands are judged by that run, not
/// the typical one: there are as many in every run, and they would slow a small
/// one far more than they speed a large one.
int64_t countLeastBytes(Value tensor, const nn::Sizes &sizes);

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_CHAIN_H
