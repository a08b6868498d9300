// A block computes one tile of a product, or one part of that tile's depth. A
// convolution needs nothing of its own: its axes have several loops, and the
// copy into shared memory finds each pixel, or its padding, as it goes.

#include "codegen/LongSum.h"
#include "codegen_cuda/Epilogue.h"
#include "codegen_cuda/Loops.h"

namespace lapidary::cuda {

namespace {

/// One factor, and the block's tiles of it.
struct Side {
  const Factor &factor;
  Expr across;
  Tile tile;
  /// Whether its first copies start while the kernel before still runs.
  bool isEarly;
};

} // namespace

/// Into how many parts `stage` cuts the depth, or 0 if no cluster has as many.
static int64_t countParts(Emitter &e, exec::StageOp stage, int64_t stepDepth) {
  const Expr &depth = stage.getLoops()[3], &slice = stage.getBlock()[3];
  if (slice == depth)
    return 1;
  int64_t parts = ceilDiv(depth, slice).getConstant().value_or(0);
  return mod(slice, stepDepth) == 0 && parts <= e.gpu.variant.getCluster()
             ? parts
             : 0;
}

bool emitProduct(Emitter &e, exec::StageOp stage, exec::StageOp finish) {
  std::optional<ProductForm> form = ProductForm::match(e.kernel);
  if (!form || !stage.hasLoops(form->getLoops()))
    return false;
  auto &[dot, batches, lhs, rhs] = *form;
  target::DotAttr row = e.gpu.variant.findDot(stage.getDot().value_or(""));
  int64_t layers = WarpProduct::countLayers(e, stage);
  if (!row || layers == 0)
    return false;
  int64_t rows = stage.getBlock()[1].getOffset(),
          columns = stage.getBlock()[2].getOffset(),
          stepDepth = stage.getTile()[3] * layers,
          parts = countParts(e, stage, stepDepth);
  bool inGroups = isForGroups(row);
  TileShape lhsShape = TileShape::of(lhs, rows, stepDepth),
            rhsShape = TileShape::of(rhs, columns, stepDepth);
  int64_t slots = lhsShape.countSlots(stage.findScratch("lhs"));
  Expr most = ceilDiv(stage.getBlock()[3], stepDepth);
  bool fitsWhole = isAtMost(most, slots);
  int64_t ahead = countAhead(row, slots, fitsWhole);
  if (parts == 0 || ahead < 1 ||
      rhsShape.countSlots(stage.findScratch("rhs")) != slots ||
      (inGroups && !isAtMost(most, mostRoundings)) ||
      !WarpProduct::suits(e, stage, lhsShape, rhsShape) ||
      !Epilogue::suits(finish, stage, dot.getType(), rhs.rows, layers))
    return false;

  Index block = e.launchEarly({batches.size(), ceilDiv(lhs.rows.size(), rows),
                               ceilDiv(rhs.rows.size(), columns), parts},
                              parts);
  Point base =
      batches.place(e, {Index(e.kernel.getExtents().size())}, block[0]);
  Expr first = block[3] * most,
       steps = min(most, ceilDiv(lhs.depth.size(), stepDepth) - first,
                   e.getExtents());
  std::array sides = {Side{lhs,
                           block[1],
                           {e, lhsShape, stage.findScratch("lhs")},
                           e.isReady(lhs.getLoad())},
                      Side{rhs,
                           block[2],
                           {e, rhsShape, stage.findScratch("rhs")},
                           e.isReady(rhs.getLoad())}};
  auto getTile = [&](const Side &side, const Expr &step) {
    return side.tile.inSlot(mod(step, slots, e.getExtents()));
  };
  auto copy = [&](const Side &side, const Expr &step) {
    return TileCopy(e, side.factor, base, side.across, first + step,
                    getTile(side, step), steps - 1 - step);
  };

  // These copies join the first group.
  for (const Side &side : sides)
    if (side.isEarly)
      e.loop(ahead, [&](const Expr &step) { copy(side, step).complete(); });
  e.awaitEarlier();
  e.loop(ahead, [&](const Expr &step) {
    SmallVector<TileCopy, 2> copies;
    for (const Side &side : sides)
      if (!side.isEarly)
        copies.push_back(copy(side, step));
    e.closeCopies();
    llvm::for_each(copies, std::mem_fn(&TileCopy::complete));
  });
  Epilogue epilogue(e, finish,
                    {base, lhs.rows, rhs.rows, block[1] * rows,
                     block[2] * columns, parts, block[3]});

  WarpProduct product(e, stage, dot.getType(), row.isPlain());
  Emitter::Values zeros = product.getZeros();
  int64_t additions = countRoundings(row, stage.getTile()[3]);
  LongSum total(e, nn::Combiner::Dot, zeros, most * additions);
  Emitter::Values sums = total.loop(
      steps, additions, zeros, [&](const Expr &step, ValueRange carried) {
        // After this, all threads are done with the slot that is refilled.
        e.awaitCopies(ahead - 1, inGroups);
        Emitter::Values next;
        auto multiply = [&] {
          next = product.multiply(getTile(sides[0], step),
                                  getTile(sides[1], step), carried);
        };
        if (inGroups)
          multiply();
        SmallVector<TileCopy, 2> copies;
        if (!fitsWhole)
          for (const Side &side : sides)
            copies.push_back(copy(side, step + ahead));
        e.closeCopies();
        if (!inGroups)
          multiply();
        llvm::for_each(copies, std::mem_fn(&TileCopy::complete));
        return product.await(next,
                             /*pending=*/fitsWhole ? 1 : slots - 1 - ahead);
      });
  epilogue.store(product, total.finish(product.await(sums, 0)), dot);
  return true;
}

} // namespace lapidary::cuda
