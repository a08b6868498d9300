// Moves of elements between lanes, with which whole vectors are loaded and
// stored though their lanes are not neighbours in memory.

#ifndef LAPIDARY_CODEGEN_CPU_SHUFFLES_H
#define LAPIDARY_CODEGEN_CPU_SHUFFLES_H

#include "codegen/CodeBuilder.h"

namespace lapidary::cpu {

/// Neighbours in memory, of which some lanes of a vector want one each.
struct Piece {
  Expr offset;
  int64_t length;
  /// For each lane, where in the piece its element is, or -1.
  SmallVector<int64_t, 16> places;
};

/// The pieces that hold the element at each lane's offset, and lie between two
/// of those. There are none if the lanes had better be loaded one by one.
SmallVector<Piece> findPieces(ArrayRef<Expr> offsets);

/// The vector, given what has been loaded for each of its pieces.
Value joinPieces(CodeBuilder &b, ArrayRef<Piece> pieces, ValueRange loaded);

/// The elements of `piece` whose first lane is set in `mask`.
Value maskPiece(CodeBuilder &b, const Piece &piece, Value mask);

/// Transposes a square, whose side is a power of two.
SmallVector<Value> transposeSquare(CodeBuilder &b, ValueRange rows);

/// One vector of the first lanes of all `vectors`, then the second, and so on.
Value interleaveLanes(CodeBuilder &b, ValueRange vectors);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_SHUFFLES_H
