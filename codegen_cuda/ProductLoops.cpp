// A block computes one tile of a product. A convolution needs nothing of its
// own: its axes have several loops, and the copy into shared memory finds each
// pixel, or its padding, as it goes.

#include "codegen/LongSum.h"
#include "codegen_cuda/Loops.h"
#include "codegen_cuda/WarpProduct.h"

namespace lapidary::cuda {

bool emitProduct(Emitter &e, exec::StageOp stage, exec::StageOp finish) {
  std::optional<ProductForm> form = ProductForm::match(e.kernel);
  if (!form || !stage.hasLoops(form->getLoops()))
    return false;
  auto &[dot, batches, lhs, rhs] = *form;
  int64_t rows = stage.getBlock()[1].getOffset(),
          columns = stage.getBlock()[2].getOffset(),
          stepDepth = stage.getTile()[3];
  TileShape lhsShape = TileShape::of(lhs, rows, stepDepth),
            rhsShape = TileShape::of(rhs, columns, stepDepth);
  int64_t slots = lhsShape.countSlots(stage.findScratch("lhs"));
  Expr steps = ceilDiv(lhs.depth.size(), stepDepth);
  bool fitsWhole = steps.getConstant() && steps.getOffset() <= slots;
  if (slots < (fitsWhole ? 1 : 2) ||
      rhsShape.countSlots(stage.findScratch("rhs")) != slots ||
      !WarpProduct::suits(e, stage, lhsShape, rhsShape) ||
      !WarpProduct::suitsFinish(finish, stage, dot.getType(), rhs.rows))
    return false;

  Index block = e.launch({batches.size(), ceilDiv(lhs.rows.size(), rows),
                          ceilDiv(rhs.rows.size(), columns)});
  Point base =
      batches.place(e, {Index(e.kernel.getExtents().size())}, block[0]);
  Expr firstRow = block[1] * rows, firstColumn = block[2] * columns;
  // The tiles of `ahead` steps are on their way while one is multiplied.
  int64_t ahead = fitsWhole ? slots : slots - 1;
  Tile lhsTile(e, lhsShape, stage.findScratch("lhs")),
      rhsTile(e, rhsShape, stage.findScratch("rhs"));
  auto getSlot = [&](const Expr &step) {
    return mod(step, slots, e.getExtents());
  };
  auto copyDuring = [&](const Expr &step, function_ref<void()> work) {
    Expr depth = step * stepDepth;
    TileCopy left(e, lhs, base, firstRow, depth, lhsTile.inSlot(getSlot(step)));
    TileCopy right(e, rhs, base, firstColumn, depth,
                   rhsTile.inSlot(getSlot(step)));
    e.closeCopies();
    work();
    left.complete();
    right.complete();
  };

  WarpProduct product(e, stage, dot.getType());
  e.loop(ahead, [&](const Expr &step) { copyDuring(step, [] {}); });
  if (fitsWhole)
    e.awaitCopies(0);
  Emitter::Values zeros = product.getZeros();
  int64_t additions = product.countAdditions();
  LongSum total(e, nn::Combiner::Dot, zeros, steps * additions);
  Emitter::Values sums = total.loop(
      steps, additions, zeros, [&](const Expr &step, ValueRange carried) {
        Emitter::Values next;
        auto multiply = [&] {
          next = product.multiply(lhsTile.inSlot(getSlot(step)),
                                  rhsTile.inSlot(getSlot(step)), carried);
        };
        if (fitsWhole) {
          multiply();
        } else {
          // After this, all threads are done with the slot that is refilled.
          e.awaitCopies(ahead - 1);
          copyDuring(step + ahead, multiply);
        }
        return next;
      });
  product.store(finish, total.finish(sums), dot, base, lhs.rows, firstRow,
                rhs.rows, firstColumn);
  return true;
}

} // namespace lapidary::cuda
