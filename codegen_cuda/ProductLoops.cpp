// A block computes one tile of a product. A convolution needs nothing of its
// own: its axes have several loops, and the copy into shared memory finds each
// pixel, or its padding, as it goes.

#include "codegen/LongSum.h"
#include "codegen_cuda/Schedules.h"
#include "codegen_cuda/WarpProduct.h"

#include "llvm/ADT/bit.h"

namespace lapidary::cuda {
namespace {

struct Tiling {
  int64_t rows, columns, depth;
  int64_t warpsDown, warpsAcross;
};

} // namespace

/// Takes the largest tile that still leaves a block for each multiprocessor.
static Tiling chooseTiling(exec::KernelOp kernel, ProductForm &form) {
  constexpr int64_t widest = 64, smallestWorthwhile = 32 * 32;
  Expr height = form.lhs.rows.size(), width = form.rhs.rows.size();
  auto cover = [&](const Expr &size, int64_t limit) {
    return static_cast<int64_t>(llvm::bit_ceil<uint64_t>(
        std::clamp(kernel.getTypical(size), fragmentSide, limit)));
  };
  // A dynamic size may be small, where the tallest tile would be mostly empty.
  bool mayBeTall = height.getConstant() &&
                   WarpProduct::countStoreBytes(form.dot.getType(), 2 * widest,
                                                widest) <= sharedBytesLimit;
  int64_t rows = cover(height, mayBeTall ? 2 * widest : widest),
          columns = cover(width, widest);
  auto countBlocks = [&] {
    return kernel.getTypical(form.batches.size() * ceilDiv(height, rows) *
                             ceilDiv(width, columns));
  };
  while (rows * columns > smallestWorthwhile && countBlocks() < multiprocessors)
    (rows >= columns ? rows : columns) /= 2;

  // A small tile goes deeper, so that a step still has bytes enough in flight.
  int64_t bytes = std::max(getStorageSize(form.lhs.getElementType()),
                           getStorageSize(form.rhs.getElementType()));
  int64_t depth = (rows + columns <= widest ? 128 : 64) / bytes;
  if (form.lhs.depth.size().getConstant())
    depth = std::min(depth, cover(form.lhs.depth.size(), 2 * widest));
  int64_t across = columns > fragmentSide ? 2 : 1;
  return {rows, columns, depth, std::min(4 / across, rows / fragmentSide),
          across};
}

bool scheduleProduct(Emitter &e) {
  // With fewer rows or columns, no tile gains from sharing its loads.
  constexpr int64_t shortestSide = 8;
  std::optional<ProductForm> form = ProductForm::match(e.kernel);
  if (!form || isAtMost(form->lhs.rows.size(), shortestSide - 1) ||
      isAtMost(form->rhs.rows.size(), shortestSide - 1))
    return false;
  auto &[dot, batches, lhs, rhs] = *form;
  Tiling tiling = chooseTiling(e.kernel, *form);
  Index block = e.launch({batches.size(), ceilDiv(lhs.rows.size(), tiling.rows),
                          ceilDiv(rhs.rows.size(), tiling.columns)},
                         tiling.warpsDown * tiling.warpsAcross * warpSize);
  Point base =
      batches.place(e, {Index(e.kernel.getExtents().size())}, block[0]);
  Expr firstRow = block[1] * tiling.rows,
       firstColumn = block[2] * tiling.columns;

  // The tiles of `ahead` steps are on their way while one is multiplied.
  constexpr int64_t mostSlots = 4;
  TileShape lhsShape = TileShape::of(lhs, tiling.rows, tiling.depth),
            rhsShape = TileShape::of(rhs, tiling.columns, tiling.depth);
  Expr steps = ceilDiv(lhs.depth.size(), tiling.depth);
  int64_t slots = std::min(e.gpu.hasAmpereFeatures() ? mostSlots : 2,
                           sharedBytesLimit /
                               (lhsShape.countBytes() + rhsShape.countBytes()));
  bool fitsWhole = steps.getConstant() && steps.getOffset() <= slots;
  if (fitsWhole)
    slots = std::max<int64_t>(steps.getOffset(), 1);
  int64_t ahead = fitsWhole ? slots : slots - 1;
  Tile lhsTile(e, lhsShape, slots), rhsTile(e, rhsShape, slots);
  auto getSlot = [&](const Expr &step) {
    return mod(step, slots, e.getExtents());
  };
  auto copyDuring = [&](const Expr &step, function_ref<void()> work) {
    Expr depth = step * tiling.depth;
    TileCopy left(e, lhs, base, firstRow, depth, lhsTile.inSlot(getSlot(step)));
    TileCopy right(e, rhs, base, firstColumn, depth,
                   rhsTile.inSlot(getSlot(step)));
    e.closeCopies();
    work();
    left.complete();
    right.complete();
  };

  WarpProduct product(e, dot.getType(), tiling.rows, tiling.columns,
                      tiling.warpsAcross);
  e.loop(ahead, [&](const Expr &step) { copyDuring(step, [] {}); });
  if (fitsWhole)
    e.awaitCopies(0);
  Emitter::Values zeros = product.getZeros();
  int64_t additions = product.countAdditions(lhsTile, rhsTile);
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
  product.store(total.finish(sums), dot, base, lhs.rows, firstRow, rhs.rows,
                firstColumn);
  return true;
}

} // namespace lapidary::cuda
