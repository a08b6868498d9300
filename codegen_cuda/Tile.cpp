#include "codegen_cuda/Tile.h"

namespace lapidary::cuda {

TileShape TileShape::of(const Factor &factor, int64_t rows, int64_t depth) {
  return {factor.getElementType(), rows, depth,
          factor.isDenseAlong(factor.depth)};
}

bool TileShape::isSwizzled() const {
  int64_t size = getStorageSize(element),
          bytes = (isDenseInDepth ? depth : rows) * size;
  // What a thread reads at once must stay together.
  return size * scalarSteps <= vectorBytes &&
         (bytes % bankBytes == 0 || bytes == bankBytes / 2 ||
          bytes == bankBytes / 4);
}

int64_t TileShape::getPitch() const {
  if (isSwizzled())
    return isDenseInDepth ? depth : rows;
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

Expr Tile::locate(Emitter &e, const Expr &row, const Expr &k) const {
  const Expr &line = isDenseInDepth ? row : k,
             &place = isDenseInDepth ? k : row;
  int64_t pitch = getPitch();
  if (!isSwizzled())
    return start + line * pitch + place;
  int64_t size = getStorageSize(element), lanes = vectorBytes / size,
          span = std::min(pitch, bankBytes / size), vectors = span / lanes;
  auto digit = [&](const Expr &number, int64_t unit) {
    return mod(floorDiv(number, unit, e.getExtents()), vectors, e.getExtents());
  };
  Scalar vector = e.evaluate(digit(place, lanes)) ^
                  e.evaluate(digit(line, bankBytes / size / span));
  return start + line * pitch + floorDiv(place, span, e.getExtents()) * span +
         e.bind(vector, vectors) * lanes + mod(place, lanes, e.getExtents());
}

int64_t countLanes(const Factor &factor, const TileShape &tile) {
  const Axis &dense = tile.isDenseInDepth ? factor.depth : factor.rows;
  return factor.isDenseAlong(dense)
             ? dense.getLanes(vectorBytes / getStorageSize(tile.element))
             : 1;
}

TileCopy::TileCopy(Emitter &e, const Factor &factor, const Point &base,
                   const Expr &across, const Expr &along, const Tile &tile,
                   const Expr &isWanted)
    : e(e), array(tile.array) {
  int64_t lanes = countLanes(factor, tile);
  int64_t rowLanes = tile.isDenseInDepth ? 1 : lanes,
          depthLanes = lanes / rowLanes;
  int64_t width = (tile.isDenseInDepth ? tile.depth : tile.rows) / lanes,
          vectors = tile.rows * tile.depth / lanes;
  nn::LoadOp load = factor.getLoad();

  struct Piece {
    Point point;
    Expr offset, isInTile, isInDepth;
  };
  auto findPiece = [&](const Expr &done, const Expr &step) -> Piece {
    Index cell =
        delinearize(done + e.thread, {vectors / width, width}, e.getExtents());
    const Expr &i = cell[tile.isDenseInDepth ? 0 : 1],
               &k = cell[tile.isDenseInDepth ? 1 : 0];
    Expr depth = step * (tile.depth / depthLanes) + k;
    Point row = factor.rows.placeWithin(
        e, base, across * (tile.rows / rowLanes) + i, rowLanes);
    return {factor.depth.place(e, row, depth, depthLanes),
            tile.locate(e, i * rowLanes, k * depthLanes),
            vectors - 1 - done - e.thread,
            factor.depth.countVectors(depthLanes) - 1 - depth};
  };
  int64_t rounds = llvm::divideCeilSigned(vectors, e.threads);
  auto starts = llvm::map_range(
      llvm::seq(rounds), [&](int64_t round) { return round * e.threads; });

  Piece any = findPiece(e.bind(e.number(0), rounds) * e.threads,
                        e.bind(e.number(0), maxSize));
  if (load && e.canCopy(load, any.point)) {
    e.when(isWanted, [&] {
      Expr step = along.getConstant()
                      ? along
                      : e.bind(e.evaluate(along),
                               ceilDiv(factor.depth.size(), tile.depth));
      for (int64_t done : starts) {
        Piece piece = findPiece(done, step);
        e.when(piece.isInTile, [&] {
          e.startCopy(load, piece.point, piece.isInDepth,
                      e.advance(array.base, array.type, piece.offset));
        });
      }
    });
    return;
  }
  for (int64_t done : starts) {
    Piece piece = findPiece(done, along);
    Index bounds = {piece.isInDepth, piece.isInTile, isWanted};
    Value value =
        load ? e.fetch(load, piece.point, bounds)
             : e.when(bounds, Scalar::integer(e, array.type, 0).getValue(),
                      [&]() -> Emitter::Values {
                        return {e.codec.encode(e.get(factor.value, piece.point),
                                               tile.element)};
                      })
                   .front();
    held.push_back({value, piece.offset, piece.isInTile});
  }
}

void TileCopy::complete() {
  for (const Held &part : held)
    e.when(part.guard, [&] { e.write(array, part.offset, part.value); });
}

} // namespace lapidary::cuda
