// How pieces of memory that are not needed at the same time share their bytes.

#ifndef LAPIDARY_PASSES_PLAN_PACKING_H
#define LAPIDARY_PASSES_PLAN_PACKING_H

#include "dialects/nn/Sizes.h"

namespace lapidary {

/// Memory that is needed from one position in the program to another.
struct Piece {
  /// Makes it last for as long as `other` too.
  void cover(const Piece &other) {
    first = std::min(first, other.first);
    last = std::max(last, other.last);
  }

  Expr bytes;
  int64_t first = INT64_MAX, last = INT64_MIN;
  /// The result of packing.
  Expr offset;
};

/// Pieces that take turns in the same memory.
struct Turns {
  SmallVector<Piece *> pieces;
  /// The most that any of them needs, in each run.
  Expr bytes;
};

/// Groups `pieces` so that none in a group are needed at once, and those of
/// like size are together.
SmallVector<Turns> takeTurns(ArrayRef<Piece *> pieces, const nn::Sizes &sizes);

/// Gives an offset to each of `pieces`, which are in the order of their births.
/// Returns the bytes needed.
Expr pack(ArrayRef<Piece *> pieces, const nn::Sizes &sizes);

} // namespace lapidary

#endif // LAPIDARY_PASSES_PLAN_PACKING_H
