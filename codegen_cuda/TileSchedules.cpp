// The schedules whose tiles go through shared memory: products and attention.

#include "codegen_cuda/Schedules.h"
#include "codegen_cuda/Tile.h"
#include "dialects/nn/Attention.h"

#include "llvm/ADT/bit.h"

namespace lapidary::cuda {

using exec::StageKind;
using exec::StageOp;

static Value allocate(ImplicitLocOpBuilder &b, StringRef role,
                      const TileShape &shape, int64_t slots = 1) {
  return exec::ScratchOp::create(b, shape.getType(slots), role);
}

/// Adds a stage that multiplies `lhs` and `rhs` by the fastest row that fits.
static void multiply(ImplicitLocOpBuilder &b, StageKind kind,
                     const exec::Tiling &tiling, const TileShape &lhs,
                     const TileShape &rhs, ValueRange scratch, const Gpu &gpu) {
  target::DotAttr fastest;
  for (target::DotAttr row : gpu.variant.getDots())
    if ((row.isPlain() ||
         (row.getLhs() == lhs.element && row.getRhs() == rhs.element)) &&
        (!fastest || row.getRate() > fastest.getRate()))
      fastest = row;
  StageOp::create(b, kind, tiling, warpSize, scratch).setDot(fastest.getName());
}

/// A block's sums, with rows that start in different banks.
static MemRefType getSumsType(Type type, int64_t rows, int64_t columns) {
  return MemRefType::get({rows, columns + fragmentSide / 2}, type);
}

/// Adds the stage that gives the sums of `tiling` to the rest of the formula.
static void finish(ImplicitLocOpBuilder &b, exec::KernelOp kernel, Type type,
                   const exec::Tiling &tiling, const Axis &columns) {
  int64_t height = tiling.block[1].getOffset(),
          width = tiling.block[2].getOffset(),
          lanes = columns.getLanes(getLaneLimit(kernel));
  Value sums =
      exec::ScratchOp::create(b, getSumsType(type, height, width), "sums");
  StageOp::create(b, StageKind::Finish,
                  {Shape(ArrayRef(tiling.loops).drop_back()),
                   {1, height, width},
                   {1, 1, lanes}},
                  lanes, sums);
}

int64_t scheduleProduct(ImplicitLocOpBuilder &b, exec::KernelOp kernel,
                        const ProductForm &form, const Gpu &gpu) {
  constexpr int64_t widest = 64, smallestWorthwhile = 32 * 32;
  int64_t sharedBytes = gpu.machine.getSharedBytes();
  Type type = form.dot.getType();
  Expr height = form.lhs.rows.size(), width = form.rhs.rows.size(),
       length = form.lhs.depth.size();
  auto cover = [&](const Expr &size, int64_t limit) {
    return static_cast<int64_t>(llvm::bit_ceil<uint64_t>(
        std::clamp(kernel.getTypical(size), fragmentSide, limit)));
  };
  // A dynamic size may be small, where the tallest tile would be mostly empty.
  bool mayBeTall = height.getConstant() &&
                   getSumsType(type, 2 * widest, widest).getNumElements() *
                           getStorageSize(type) <=
                       sharedBytes;
  int64_t rows = cover(height, mayBeTall ? 2 * widest : widest),
          columns = cover(width, widest);
  // The largest tile that still leaves a block for each multiprocessor.
  while (rows * columns > smallestWorthwhile &&
         kernel.getTypical(form.batches.size() * ceilDiv(height, rows) *
                           ceilDiv(width, columns)) <
             gpu.machine.getMultiprocessors())
    (rows >= columns ? rows : columns) /= 2;
  int64_t across = columns > fragmentSide ? 2 : 1,
          down = std::min(4 / across, rows / fragmentSide);

  // A small tile goes deeper, so that a step still has bytes enough in flight.
  int64_t bytes = std::max(getStorageSize(form.lhs.getElementType()),
                           getStorageSize(form.rhs.getElementType()));
  int64_t depth = (rows + columns <= widest ? 128 : 64) / bytes;
  if (length.getConstant())
    depth = std::min(depth, cover(length, 2 * widest));

  // The tiles of the next steps are on their way while one is multiplied.
  TileShape lhs = TileShape::of(form.lhs, rows, depth),
            rhs = TileShape::of(form.rhs, columns, depth);
  int64_t slots =
      std::min<int64_t>(gpu.variant.getCopiesAsync() ? 4 : 2,
                        sharedBytes / (lhs.countBytes() + rhs.countBytes()));
  if (std::optional<int64_t> steps = ceilDiv(length, depth).getConstant())
    slots = std::clamp<int64_t>(*steps, 1, slots);

  exec::Tiling tiling{form.getLoops(),
                      {1, rows, columns, length},
                      {1, rows / down, columns / across, depth}};
  multiply(b, StageKind::Product, tiling, lhs, rhs,
           {allocate(b, "lhs", lhs, slots), allocate(b, "rhs", rhs, slots)},
           gpu);
  finish(b, kernel, type, tiling, form.rhs.rows);
  return down * across * warpSize;
}

/// Takes the most keys, and then the most queries, that fit in shared memory.
static AttentionTiles chooseTiles(exec::KernelOp kernel,
                                  const AttentionForm &form, const Gpu &gpu) {
  constexpr int64_t mostQueries = 64, mostColumns = 128;
  auto inFragments = [&](const Axis &axis, int64_t limit) {
    return static_cast<int64_t>(llvm::alignTo(
        std::clamp<int64_t>(kernel.getTypical(axis.size()), 1, limit),
        fragmentSide));
  };
  assert(form.keys.depth.size().getConstant() &&
         isAtMost(form.keys.depth.size(), nn::deepestAttention));
  int64_t depth = inFragments(form.keys.depth, nn::deepestAttention),
          columns = inFragments(form.values.rows, mostColumns);
  int64_t queries = inFragments(form.queries.rows, mostQueries),
          keys = inFragments(form.keys.rows,
                             isRounded(form.getWeightType()) ? 64 : 32);
  if (queries == mostQueries &&
      kernel.getTypical(form.batches.size() *
                        ceilDiv(form.queries.rows.size(), queries)) <
          gpu.machine.getMultiprocessors())
    queries /= 2;
  while (true) {
    AttentionTiles tiles(form, queries, keys, depth, columns);
    if (tiles.queries.countBytes() + tiles.keys.countBytes() +
            tiles.values.countBytes() + tiles.weights.countBytes() <=
        gpu.machine.getSharedBytes())
      return tiles;
    (keys >= queries ? keys : queries) -= fragmentSide;
    assert(keys > 0 && "the smallest tiles fit at any depth that is allowed");
  }
}

int64_t scheduleAttention(ImplicitLocOpBuilder &b, exec::KernelOp kernel,
                          const AttentionForm &form, const Gpu &gpu) {
  auto [queries, keys, values, weights] = chooseTiles(kernel, form, gpu);
  Expr batches = form.batches.size(), rows = form.queries.rows.size(),
       positions = form.keys.rows.size(), depth = form.keys.depth.size();
  // A warp has whole rows.
  multiply(b, StageKind::Scores,
           {{batches, rows, positions, depth},
            {1, queries.rows, keys.rows, depth},
            {1, fragmentSide, keys.rows, keys.depth}},
           queries, keys,
           {allocate(b, "queries", queries), allocate(b, "keys", keys)}, gpu);
  exec::Tiling sums{{batches, rows, form.values.rows.size(), positions},
                    {1, queries.rows, values.rows, positions},
                    {1, fragmentSide, values.rows, keys.rows}};
  multiply(b, StageKind::Product, sums, weights, values,
           {allocate(b, "values", values), allocate(b, "weights", weights)},
           gpu);
  finish(b, kernel, form.attend.getType(), sums, form.values.rows);
  return queries.rows / fragmentSide * warpSize;
}

} // namespace lapidary::cuda
