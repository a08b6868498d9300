#include "codegen_cuda/Tile.h"

namespace lapidary::cuda {

TileShape TileShape::of(const Factor &factor, int64_t rows, int64_t depth) {
  return {factor.getElementType(), rows, depth,
          factor.isDenseAlong(factor.depth)};
}

int64_t TileShape::getPitch() const {
  int64_t lanes = vectorBytes / getStorageSize(element);
  return (llvm::divideCeilSigned(isDenseInDepth ? depth : rows, lanes) | 1) *
         lanes;
}

int64_t TileShape::countElements() const {
  return (isDenseInDepth ? rows : depth) * getPitch();
}

MemRefType TileShape::getType(int64_t slots) const {
  return MemRefType::get({slots, isDenseInDepth ? rows : depth, getPitch()},
                         getMemoryType(element));
}

int64_t TileShape::countSlots(exec::ScratchOp scratch) const {
  if (!scratch || scratch.getType().getRank() == 0)
    return 0;
  int64_t slots = scratch.getType().getDimSize(0);
  return scratch.getType() == getType(slots) ? slots : 0;
}

Tile Tile::inSlot(const Expr &slot) const {
  Tile other = *this;
  other.start = slot * countElements();
  return other;
}

Expr Tile::locate(const Expr &row, const Expr &k) const {
  return start + (isDenseInDepth ? row * getPitch() + k : k * getPitch() + row);
}

TileCopy::TileCopy(Emitter &e, const Factor &factor, const Point &base,
                   const Expr &firstRow, const Expr &firstDepth,
                   const Tile &tile)
    : e(e), array(tile.array) {
  const Axis &dense = tile.isDenseInDepth ? factor.depth : factor.rows;
  int64_t lanes =
      factor.isDenseAlong(dense)
          ? dense.getLanes(vectorBytes / getStorageSize(tile.element))
          : 1;
  int64_t rowLanes = tile.isDenseInDepth ? 1 : lanes,
          depthLanes = lanes / rowLanes;
  int64_t width = (tile.isDenseInDepth ? tile.depth : tile.rows) / lanes,
          vectors = tile.rows * tile.depth / lanes;
  nn::LoadOp load = factor.getLoad();

  for (int64_t done = 0; done < vectors; done += e.threads) {
    Index cell =
        delinearize(done + e.thread, {vectors / width, width}, e.getExtents());
    const Expr &i = cell[tile.isDenseInDepth ? 0 : 1],
               &k = cell[tile.isDenseInDepth ? 1 : 0];
    Expr depth = floorDiv(firstDepth, depthLanes) + k;
    Point point = factor.depth.place(
        e,
        factor.rows.placeWithin(e, base, floorDiv(firstRow, rowLanes) + i,
                                rowLanes),
        depth, depthLanes);
    Expr offset = tile.locate(i * rowLanes, k * depthLanes);
    Expr isInTile = vectors - 1 - done - e.thread;
    Index bounds = {factor.depth.countVectors(depthLanes) - 1 - depth};

    if (load && e.canCopy(load, point)) {
      e.when(isInTile, [&] {
        e.startCopy(load, point, bounds,
                    e.advance(array.base, array.type, offset));
      });
      continue;
    }
    bounds.push_back(isInTile);
    Value value =
        load ? e.fetch(load, point, bounds)
             : e.when(bounds, Scalar::integer(e, array.type, 0).getValue(),
                      [&]() -> Emitter::Values {
                        return {e.codec.encode(e.get(factor.value, point),
                                               tile.element)};
                      })
                   .front();
    held.push_back({value, offset, isInTile});
  }
}

void TileCopy::complete() {
  for (const Held &part : held)
    e.when(part.guard, [&] { e.write(array, part.offset, part.value); });
}

} // namespace lapidary::cuda
