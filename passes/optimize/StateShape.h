#ifndef LAPIDARY_PASSES_OPTIMIZE_STATESHAPE_H
#define LAPIDARY_PASSES_OPTIMIZE_STATESHAPE_H

#include "dialects/nn/State.h"

#include <map>

namespace lapidary {

/// What becomes of a state's sizes from run to run.
struct StateShape {
  /// The axis along which the graph appends or writes rows; else 0.
  int64_t outerAxis = 0;
  bool grows = false;
  /// As `nn::firstShapeAttrName` has it.
  Shape first;
};

/// What a function says of how its sizes are related.
class SizeRelations {
public:
  /// Only the `states` among the arguments are not the caller's to give.
  SizeRelations(func::FuncOp function, ArrayRef<BlockArgument> states);

  /// Finds the shape of the state that is given as `past` and returned as
  /// `present`, and learns from it. It reports why there is none.
  FailureOr<StateShape> addState(BlockArgument past, Value present);

  /// Whether `reshape` is sure to change no size, but only what it is called.
  bool onlyRenames(nn::ReshapeOp reshape) const;

private:
  void addEquality(const Expr &lhs, const Expr &rhs, Block *block);
  /// The sizes that equal `size` in `block`, or, if that is null, anywhere.
  Index findEqual(const Expr &size, Block *block) const;
  /// What `sizes` may come to, through definitions, branches and broadcasts.
  Index findAlternatives(Index sizes) const;
  /// Whether `size` is computed from one that has the name of `symbol`.
  bool dependsOn(const Expr &size, const Expr &symbol) const;
  /// The size of the caller's inputs that alone has the name of `symbol`.
  std::optional<Expr> findNamesake(const Expr &symbol) const;
  /// The size that the graph leaves `symbol`, which comes back as `sizes`.
  std::optional<Expr> findFixed(const Expr &symbol, Index sizes) const;
  /// Whether `past` grows along `axis`, though nothing is appended to it, as a
  /// sliding window does. `next` has the alternatives of its output's size.
  bool mayGrow(BlockArgument past, int64_t axis, ArrayRef<Expr> next) const;
  /// For a dynamic `axis` that does not grow. It reports if nothing tells.
  FailureOr<Expr> findFirstSize(BlockArgument past, Value present,
                                int64_t axis) const;
  StringRef getName(const Atom &symbol) const;

  ArrayAttr names;
  /// The shapes of the caller's inputs.
  SmallVector<ArrayRef<Expr>> given;
  /// The values that each symbol is defined as, on one path or another.
  DenseMap<unsigned, Index> definitions;
  /// Each size, with another and the block in which the two are equal.
  std::multimap<Expr, std::pair<Expr, Block *>, ExprOrder> equalities;
  Block *body;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_STATESHAPE_H
