// Which tiles fit the GPU. ProductCosts.cpp says how long they take.

#include "codegen_cuda/ProductTiles.h"

#include "codegen/LongSum.h"
#include "codegen_cuda/Epilogue.h"

#include "llvm/ADT/SetVector.h"

#include <cmath>

namespace lapidary::cuda {

using llvm::divideCeilSigned;

ProductProblem::Source::Source(const Factor &factor, const Gpu &gpu)
    : shape(TileShape::of(factor, 1, 1)), lanes(countLanes(factor, shape)),
      isAsync(gpu.variant.getCopiesAsync() && factor.getLoad() &&
              lanes * getStorageSize(shape.element) >= fewestAsyncBytes) {
  llvm::SmallSetVector<Operation *, 8> makers;
  if (!factor.getLoad())
    makers.insert(factor.value.getDefiningOp());
  for (size_t i = 0; i < makers.size(); ++i)
    for (Value operand : makers[i]->getOperands())
      if (Operation *maker = operand.getDefiningOp())
        makers.insert(maker);
  ops = std::ssize(makers);
}

ProductProblem::ProductProblem(exec::KernelOp kernel, const ProductForm &form,
                               const Gpu &gpu)
    : gpu(gpu), lhs(form.lhs, gpu), rhs(form.rhs, gpu),
      type(form.dot.getType()), isWindow(form.lhs.depth.loops.size() > 1),
      epilogueOps(std::ssize(kernel.getBody()->getOperations())) {
  Shape loops = form.getLoops();
  auto typical = [&](size_t loop) {
    return std::clamp<int64_t>(kernel.getTypical(loops[loop]), 1, maxSize);
  };
  batches = typical(0);
  rows = typical(1);
  columns = typical(2);
  depth = typical(3);
  isFixed = loops[3] == depth;
}

int64_t ProductProblem::countSteps(const ProductTiles &t) const {
  return divideCeilSigned(depth, t.getStepDepth() * t.parts);
}

bool ProductProblem::isLong(const ProductTiles &t) const {
  return type.isF32() &&
         (!isFixed ||
          countSteps(t) * countRoundings(t.row, t.warpDepth) > mostRoundings);
}

std::array<int64_t, 2>
ProductProblem::countCopies(const ProductTiles &t) const {
  auto count = [&](const Source &source, int64_t length) {
    return divideCeilSigned(length * t.getStepDepth(),
                            source.lanes * t.countThreads());
  };
  return {count(lhs, t.rows), count(rhs, t.columns)};
}

int64_t ProductProblem::countSharedBytes(const ProductTiles &t) const {
  auto count = [&](TileShape tile, int64_t length) {
    tile.rows = length;
    tile.depth = t.getStepDepth();
    return tile.countBytes();
  };
  return std::max(
      t.slots * (count(lhs.shape, t.rows) + count(rhs.shape, t.columns)),
      t.layers * t.rows * getSumsPitch(t.columns) * getStorageSize(type));
}

int64_t ProductProblem::countRegisters(const ProductTiles &t) const {
  constexpr int64_t forLoops = 36, wordBytes = 4;
  int64_t values = t.warpRows * t.warpColumns / warpSize * (isLong(t) ? 2 : 1);
  if (t.row.isPlain())
    values += t.warpRows / 4 + t.warpColumns;
  else if (!isForGroups(t.row))
    values += (t.warpRows + t.warpColumns) * 3 / 8;
  int64_t registers =
      forLoops + values * divideCeilSigned(getStorageSize(type), wordBytes);
  // A copy has an address, a window's has guards, and the others wait in
  // registers.
  for (auto [source, copies] :
       llvm::zip_equal(std::array{&lhs, &rhs}, countCopies(t)))
    registers += copies * (!source->isAsync ? 5 : isWindow ? 3 : 1);
  return registers;
}

int64_t ProductProblem::countResident(const ProductTiles &t) const {
  // The system keeps some shared memory for each block.
  constexpr int64_t reserved = 1024, allRegisters = 64 << 10,
                    mostThreads = 1024;
  int64_t threads = t.countThreads(), registers = countRegisters(t);
  if (registers > gpu.variant.getRegisters())
    return 0;
  return std::min(
      {(gpu.variant.getSharedBytes() + reserved) /
           (countSharedBytes(t) + reserved),
       allRegisters / (divideCeilSigned(registers, int64_t{8}) * 8 * threads),
       mostThreads / threads});
}

void ProductProblem::forEachPipeline(ProductTiles t, Visit visit) const {
  // Both bound the length of a step's code.
  constexpr int64_t mostCopies = 24, deepestWarp = 64;
  int64_t bytes = std::max(getStorageSize(lhs.shape.element),
                           getStorageSize(rhs.shape.element));
  int64_t least = t.row.isPlain() ? scalarSteps : fragmentBytes / bytes;
  bool inGroups = isForGroups(t.row);
  for (int64_t line :
       {bankBytes / 2, bankBytes, 2 * bankBytes, 4 * bankBytes}) {
    t.warpDepth = line / bytes / t.layers;
    if (t.warpDepth < least || t.warpDepth > deepestWarp ||
        (countCopies(t)[0] + countCopies(t)[1]) > mostCopies ||
        (inGroups && line != bankBytes))
      continue;
    for (int64_t parts : {1, 2, 3, 4, 6, 8}) {
      t.parts = parts;
      int64_t steps = countSteps(t);
      bool hasIdlePart = (parts - 1) * steps * t.getStepDepth() >= depth;
      if ((parts > 1 && !isFixed) || parts > gpu.variant.getCluster() ||
          hasIdlePart || (inGroups && isLong(t)))
        continue;
      for (int64_t slots : {2, 3, 4, 5, 6, 8, 12}) {
        t.slots = isFixed ? std::min(slots, steps) : slots;
        t.resident = countResident(t);
        if (t.resident == 0)
          break;
        visit(t);
        if (!lhs.isAsync || !rhs.isAsync || (isFixed && slots >= steps))
          break;
      }
    }
    if (t.getStepDepth() >= depth)
      return;
  }
}

/// The sides of tiles for single warps, as far as `size` needs.
static SmallVector<int64_t> listSides(int64_t size, int64_t most) {
  SmallVector<int64_t> sides = {fragmentSide};
  while (sides.back() < std::min(size, most))
    sides.push_back(2 * sides.back());
  return sides;
}

void ProductProblem::forEachTiling(Visit visit) const {
  constexpr int64_t widest = 256, widestWarp = 64;
  auto fits = [&](target::DotAttr row) {
    return takes(row, lhs.shape.element, rhs.shape.element);
  };
  bool hasCores = llvm::count_if(gpu.variant.getDots(), fits) > 1;
  for (target::DotAttr row : gpu.variant.getDots()) {
    if (!fits(row) || (row.isPlain() && hasCores))
      continue;
    if (isForGroups(row)) {
      if (!lhs.shape.isDenseInDepth || !rhs.shape.isDenseInDepth)
        continue;
      for (int64_t height : {64, 128, 192, 256})
        for (int64_t width : {16, 32, 48, 64, 96, 128, 192, 256})
          if (height < 2 * rows && width < 2 * columns)
            forEachPipeline({row, height, width, fragmentSide, width}, visit);
      continue;
    }
    for (int64_t height : listSides(rows, widest))
      for (int64_t width : listSides(columns, widest))
        for (int64_t down : listSides(height, widestWarp))
          for (int64_t across : listSides(width, widestWarp))
            for (int64_t warps : {4, 8})
              if (int64_t layers = warps * down * across / (height * width);
                  layers > 0 && down <= 2 * across && across <= 2 * down)
                forEachPipeline({row, height, width, down, across, 0, layers},
                                visit);
  }
}

ProductTiles ProductProblem::choose() const {
  ProductTiles best;
  double least = INFINITY;
  forEachTiling([&](const ProductTiles &tiles) {
    double cycles = estimate(tiles);
    if (cycles < least) {
      best = tiles;
      least = cycles;
    }
  });
  assert(best.row && "the smallest tiles fit any product");
  return best;
}

} // namespace lapidary::cuda
