#ifndef LAPIDARY_CODEGEN_CUDA_TILE_H
#define LAPIDARY_CODEGEN_CUDA_TILE_H

#include "codegen_cuda/Emitter.h"
#include "codegen_cuda/Forms.h"

namespace lapidary::cuda {

/// How some rows of a factor, to some depth, lie in shared memory.
struct TileShape {
  Type element;
  int64_t rows, depth;
  /// Whether steps in depth are adjacent, rather than rows.
  bool isDenseInDepth = true;

  /// A tile lies as its factor does, so that it is copied in whole vectors.
  static TileShape of(const Factor &factor, int64_t rows, int64_t depth);

  /// The distance between lines, in elements. It is an odd number of vectors,
  /// so that eight lines start in different banks.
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
  Expr locate(const Expr &row, const Expr &k) const;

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
  TileCopy(Emitter &e, const Factor &factor, const Point &base,
           const Expr &firstRow, const Expr &firstDepth, const Tile &tile);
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
