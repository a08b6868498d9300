#ifndef LAPIDARY_CODEGEN_CUDA_TILE_H
#define LAPIDARY_CODEGEN_CUDA_TILE_H

#include "codegen_cuda/Emitter.h"
#include "codegen_cuda/Forms.h"

namespace lapidary::cuda {

/// The bytes that span all banks of shared memory. A line of a tile has as many
/// where a row for groups of warps reads it.
constexpr int64_t bankBytes = 128;

/// How some rows of a factor, to some depth, lie in shared memory.
struct TileShape {
  Type element;
  int64_t rows, depth;
  /// Whether steps in depth are adjacent, rather than rows.
  bool isDenseInDepth = true;

  /// A tile lies as its factor does, so that it is copied in whole vectors.
  static TileShape of(const Factor &factor, int64_t rows, int64_t depth);

  /// Any eight lines must have the same vector in different banks. Where a line
  /// has 2, 4 or a multiple of 8 vectors, their order is swizzled by the line's
  /// number. Other lines lie an odd number of vectors apart, which copies to
  /// them pay for with half their speed.
  bool isSwizzled() const;
  /// The distance between lines, in elements.
  int64_t getPitch() const;
  int64_t countElements() const;
  int64_t countBytes() const {
    return countElements() * getStorageSize(element);
  }
  /// Of scratch memory for `slots` such tiles: slots by lines by pitch.
  MemRefType getType(int64_t slots) const;
  /// How many such tiles `scratch` is, or 0 if it is null or something else.
  int64_t countSlots(exec::ScratchOp scratch) const;
};

/// How many elements of `factor` go to `tile` in one access.
int64_t countLanes(const Factor &factor, const TileShape &tile);

/// The next keys and values arrive while these are used.
constexpr int64_t attentionSlots = 2;

/// Where the `layers` of warps that share the keys of `rows` queries tell each
/// other their reference scores and total weights.
inline MemRefType getStatsType(Type type, int64_t layers, int64_t rows) {
  return MemRefType::get({layers, rows, 2}, type);
}

/// The tiles of an attention, for blocks of so many queries, keys and columns.
struct AttentionTiles {
  AttentionTiles(const AttentionForm &form, int64_t height, int64_t length,
                 int64_t depth, int64_t width)
      : queries(TileShape::of(form.queries, height, depth)),
        keys(TileShape::of(form.keys, length, depth)),
        values(TileShape::of(form.values, width, length)),
        weights{form.getWeightType(), height, length} {}

  TileShape queries, keys, values, weights;
};

/// A tile in shared memory.
struct Tile : TileShape {
  /// The first of the tiles in `scratch`.
  Tile(Emitter &e, const TileShape &shape, exec::ScratchOp scratch)
      : TileShape(shape), array(e.allocateShared(scratch)) {}

  Tile inSlot(const Expr &slot) const;
  Expr locate(Emitter &e, const Expr &row, const Expr &k) const;

  Array array;
  Expr start;
};

/// A tile on its way from global to shared memory, by all threads of a block.
///
/// It is in place after `complete`, `Emitter::closeCopies` and
/// `Emitter::awaitCopies`. What cannot be copied asynchronously waits in
/// registers until `complete`, so work in between hides its latency too.
class TileCopy {
public:
  /// Rows past the end repeat the last, and depths past the end are zeros.
  /// The tile is number `across` along the rows, and `along` along the depth.
  /// Nothing is copied if `isWanted` is negative, and else the tile must hold
  /// some of the depth.
  TileCopy(Emitter &e, const Factor &factor, const Point &base,
           const Expr &across, const Expr &along, const Tile &tile,
           const Expr &isWanted = 0);
  void complete();

private:
  struct Held {
    Value value;
    Expr offset;
    /// Negative in a thread that has nothing to write.
    Expr guard;
  };

  Emitter &e;
  Array array;
  SmallVector<Held> held;
};

} // namespace lapidary::cuda

#endif // LAPIDARY_CODEGEN_CUDA_TILE_H
