#include "dialects/nn/Attention.h"
#include "dialects/nn/Sizes.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"
#include "passes/optimize/Contiguous.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/MapVector.h"

namespace lapidary {

#define GEN_PASS_DEF_TRANSPOSETABLES
#include "passes/Passes.h.inc"

using namespace nn;

namespace {

/// A load in `map` whose lanes follow `dim` of its source, and so jump.
struct Gather {
  MapOp map;
  LoadOp load;
  int64_t dim;
};

/// The gathers of one tensor, and how many elements they read in all.
struct Readers {
  SmallVector<Gather> gathers;
  int64_t reads = 0;
};

struct TransposeTables : impl::TransposeTablesBase<TransposeTables> {
  void runOnOperation() override;
};

} // namespace

/// The one dimension that `loop` goes through, unless `load` is dense along it.
static std::optional<int64_t> findGathered(LoadOp load, unsigned loop) {
  ArrayRef<Expr> index = load.getIndices();
  const Expr *found = llvm::find(index, Expr::loop(loop));
  auto uses = [&](const Expr &i) { return i.usesLoop(loop); };
  if (load.getNumOperands() > 1 || found == index.end() ||
      llvm::count_if(index, uses) > 1 || isDenseAlong(load, loop))
    return std::nullopt;
  return found - index.begin();
}

static llvm::MapVector<Value, Readers> findReaders(func::FuncOp function,
                                                   const Sizes &sizes) {
  llvm::MapVector<Value, Readers> tensors;
  for (MapOp map : collect<MapOp>(function)) {
    std::optional<unsigned> column = getColumnLoop(map);
    // A view has no loop of its own, and a product's epilogue is short work.
    if (!column || getViewLoad(map) || findDot(map))
      continue;
    auto note = [&](LoadOp load, unsigned loop) {
      std::optional<int64_t> dim = findGathered(load, loop);
      if (!dim)
        return;
      Readers &readers = tensors[load.getSource()];
      readers.gathers.push_back({map, load, *dim});
      readers.reads += sizes.getTypical(product(map.getShape()));
    };
    for (auto load : map.getOps<LoadOp>())
      note(load, *column);
    if (ReduceOp attend = findReduction(map, Combiner::Attend)) {
      Attention parts(attend);
      for (auto load : parts.dot.getOps<LoadOp>())
        if (!usesLoop(load, parts.position))
          note(load, getLoopExtents(load).size() - 1);
    }
  }
  return tensors;
}

static void shareCopies(ArrayRef<Gather> gathers) {
  DenseMap<std::pair<Block *, int64_t>, Value> copies;
  for (auto [map, load, dim] : gathers) {
    auto order = llvm::to_vector(llvm::seq(std::ssize(load.getIndices())));
    std::rotate(order.begin() + dim, order.begin() + dim + 1, order.end());
    Value &copy = copies[{map->getBlock(), dim}];
    if (!copy) {
      TensorBuilder b(map);
      b.setLoc(load.getSource().getLoc());
      copy = b.transpose(b.tensor(load.getSource()), order).getValue();
    }
    load.getSourceMutable().assign(copy);
    load.setIndices(applyPermutation(load.getIndices(), order));
  }
}

void TransposeTables::runOnOperation() {
  // The copy gathers each element once.
  constexpr int64_t leastReuse = 8;
  for (auto function : getOperation().getOps<func::FuncOp>()) {
    Sizes sizes(function);
    for (auto &[tensor, readers] : findReaders(function, sizes))
      if (readers.reads >=
          leastReuse * sizes.getTypical(product(getShape(tensor))))
        shareCopies(readers.gathers);
  }
}

} // namespace lapidary
