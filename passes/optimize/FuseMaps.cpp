#include "dialects/nn/Formula.h"
#include "dialects/nn/Storage.h"
#include "passes/Passes.h"
#include "passes/optimize/Contiguous.h"

namespace lapidary {

#define GEN_PASS_DEF_FUSEMAPS
#include "passes/Passes.h.inc"

using namespace nn;

/// A fused formula stays below this many ops, which bounds the compile time.
constexpr size_t maxFormulaSize = 200;

static bool hasReduction(MapOp map) { return !map.getOps<ReduceOp>().empty(); }

/// Whether `site` is in a reduction, and varies along it.
static bool variesInReduction(LoadOp site) {
  size_t first = getOwnExtents(getFormulaOwner(site)).size();
  return llvm::any_of(llvm::seq(first, getLoopExtents(site).size()),
                      [&](size_t loop) { return usesLoop(site, loop); });
}

/// How often the user of `site` would compute the value. A back end computes
/// what does not vary along a row once for the row.
static Expr countEvaluations(LoadOp site) {
  Operation *user = getFormulaOwner(site);
  bool inReduction = variesInReduction(site);
  Shape extents =
      inReduction ? getLoopExtents(site) : Shape(getOwnExtents(user));
  if (std::optional<unsigned> column = getColumnLoop(user)) {
    bool varies =
        inReduction
            ? getLoopsUsed(site->getParentOp()->getResult(0)).test(*column)
            : usesLoop(site, *column) || findDot(user);
    if (!varies)
      extents[*column] = 1;
  }
  return product(extents);
}

/// Whether `op` makes a float of a clamped or divided index, which few vector
/// units can.
static bool isIrregularCount(Operation &op) {
  auto index = isa<arith::SIToFPOp>(op)
                   ? op.getOperand(0).getDefiningOp<IndexOp>()
                   : nullptr;
  return index && !index.getValue().isLinear();
}

/// Whether computing an element of `map` again is no dearer than loading it.
static bool isCheap(MapOp map) {
  int operations = 0, streams = 0;
  for (Operation &op : map.getBody()->without_terminator()) {
    if (auto load = dyn_cast<LoadOp>(op))
      streams += product(getShape(load.getSource())) == product(map.getShape());
    else if (isa<ReduceOp, arith::DivFOp>(op) || isIrregularCount(op) ||
             isa<math::MathDialect>(op.getDialect()))
      return false;
    else if (!isa<arith::ConstantOp>(op))
      ++operations;
  }
  return operations <= 2 && streams <= 1;
}

/// Whether `map` is a cheap formula of its indices alone, which every user may
/// compute for itself.
static bool readsNothing(MapOp map) {
  return collect<LoadOp>(map).empty() && isCheap(map);
}

static size_t countOps(MapOp map) { return collect<Operation *>(map).size(); }

/// Whether what `producer` reduces once for each row would still be reduced
/// only that often at `site`. It would not in a transposing or packing copy.
static bool keepsRows(MapOp producer, MapOp user, LoadOp site) {
  std::optional<unsigned> from = getColumnLoop(producer),
                          to = getColumnLoop(user);
  if (!from || !to ||
      llvm::all_of(producer.getOps<ReduceOp>(), [&](ReduceOp reduce) {
        return getLoopsUsed(reduce).test(*from);
      }))
    return true;
  for (auto [dim, i] : llvm::enumerate(site.getIndices()))
    if (dim != *from && i.usesLoop(*to))
      return false;
  return isAtMost(product(user.getShape().take_front(*to)),
                  product(producer.getShape().take_front(*from)));
}

/// Whether `site` would have the long vectors of a reduction in `producer` run
/// the other way, and so gather each term.
static bool turnsVectors(MapOp producer, MapOp user, LoadOp site) {
  constexpr int64_t longestShortRow = 4;
  std::optional<unsigned> from = getColumnLoop(producer),
                          to = getColumnLoop(user);
  if (!from || !to || site.getIndices()[*from].usesLoop(*to) ||
      !usesLoop(site, *to) ||
      isAtMost(producer.getShape()[*from], longestShortRow))
    return false;
  return llvm::any_of(collect<LoadOp>(producer), [&](LoadOp load) {
    return isa<ReduceOp>(load->getParentOp()) && isDenseAlong(load, *from);
  });
}

/// Whether `user` can be the epilogue of the `dot` in `producer`: it must read
/// each element once, and in rows that still fill the register tiles.
static bool canBeEpilogue(MapOp producer, MapOp user, LoadOp site) {
  constexpr int64_t widestTile = 64;
  if (hasReduction(user) ||
      product(user.getShape()) != product(producer.getShape()) ||
      !hasLinearIndices(site))
    return false;
  std::optional<unsigned> from = getColumnLoop(producer),
                          to = getColumnLoop(user);
  if (!from || !to)
    return true;
  const Expr &width = user.getShape()[*to];
  return site.getIndices()[*from].getStride(*to) == 1 &&
         (width == producer.getShape()[*from] || mod(width, widestTile) == 0);
}

/// Whether to compute `producer` at `sites`, which are all its uses in `user`.
static bool shouldFuse(MapOp producer, MapOp user, ArrayRef<LoadOp> sites) {
  if (countOps(producer) + countOps(user) > maxFormulaSize ||
      findReduction(producer, Combiner::Attend) ||
      findReduction(user, Combiner::Attend))
    return false;
  bool oneIndex = true;
  for (LoadOp site : sites) {
    auto reduce = dyn_cast<ReduceOp>(site->getParentOp());
    if (site.getNumOperands() > 1 || (reduce && reduce.isDot()) ||
        (hasReduction(producer) && (variesInReduction(site) || findDot(user))))
      return false;
    if (!readsNothing(producer) &&
        !isAtMost(countEvaluations(site), product(producer.getShape())))
      return false;
    if (!keepsRows(producer, user, site) || turnsVectors(producer, user, site))
      return false;
    // Indices that are not linear would multiply each other's length.
    if (!hasLinearIndices(site) &&
        !llvm::all_of(collect<LoadOp>(producer), hasLinearIndices))
      return false;
    LoadOp first = sites.front();
    oneIndex &=
        site.getIndices() == first.getIndices() &&
        (!variesInReduction(site) || site->getBlock() == first->getBlock());
  }
  if (findDot(producer))
    return oneIndex && canBeEpilogue(producer, user, sites.front());
  return oneIndex || isCheap(producer);
}

/// An integer that fitted the type that it was stored in needs no narrowing and
/// widening again. LLVM would narrow what computes it, and then forget that.
static void skipRoundTrips(MapOp map) {
  for (arith::TruncIOp narrow : collect<arith::TruncIOp>(map))
    for (Operation *user : narrow->getUsers())
      if (((isa<arith::ExtUIOp>(user) && narrow.hasNoUnsignedWrap()) ||
           (isa<arith::ExtSIOp>(user) && narrow.hasNoSignedWrap())) &&
          user->getResult(0).getType() == narrow.getIn().getType())
        user->getResult(0).replaceAllUsesWith(narrow.getIn());
}

static void fuse(MapOp producer, MapOp user, ArrayRef<LoadOp> sites) {
  // The copies at equal indices are merged afterwards.
  for (LoadOp site : sites)
    inlineLoad(producer, site,
               variesInReduction(site)
                   ? site
                   : user.getBody()->findAncestorOpInBlock(*site));
  skipRoundTrips(user);
  tidyFormula(user);
}

/// Stores a float32 `map` in 16 bits, if all who read it start by rounding to
/// those. Fusion leaves such maps where it gave a node's rounding to the next.
static void storeRounded(MapOp map) {
  Type storage;
  SmallVector<RoundOp> roundings;
  if (!getElementType(map).isF32())
    return;
  for (Operation *user : map->getUsers()) {
    if (!isa<LoadOp>(user) || cast<LoadOp>(user).getPadding())
      return;
    for (Operation *reader : user->getUsers()) {
      auto round = dyn_cast<RoundOp>(reader);
      auto copy = isa<YieldOp>(reader) ? dyn_cast<MapOp>(reader->getParentOp())
                                       : nullptr;
      Type type = round  ? round.getStorage()
                  : copy ? getElementType(copy)
                         : nullptr;
      if (!type || !isHalf(type) || (storage && storage != type))
        return;
      storage = type;
      if (round)
        roundings.push_back(round);
    }
  }
  if (!storage)
    return;
  map.getResult().setType(nn::TensorType::get(map.getShape(), storage));
  for (RoundOp round : roundings) {
    round.replaceAllUsesWith(round.getValue());
    round.erase();
  }
}

/// Goes from the last map to the first, so that each user is already as large
/// as it will be: the two readers of `x * sigmoid(x)` are one by the time that
/// `x` is decided.
static void fuseFunction(func::FuncOp function) {
  DenseSet<Value> constants = findConstants(function);
  auto maps = collect<MapOp>(function);
  for (MapOp producer : llvm::reverse(maps)) {
    llvm::MapVector<Operation *, SmallVector<LoadOp>> users;
    for (Operation *user : producer->getUsers()) {
      auto load = dyn_cast<LoadOp>(user);
      users[load ? getFormulaOwner(load) : nullptr].push_back(load);
    }
    bool isFree = readsNothing(producer);
    if (users.size() != 1 && !isFree)
      continue;
    for (auto &[op, sites] : users) {
      auto user = dyn_cast_if_present<MapOp>(op);
      if (!user)
        continue;
      // What is constant is better computed once, at compile time, and what is
      // outside a loop is better left there.
      bool runsAsOften =
          user->getBlock() == producer->getBlock() &&
          (!constants.contains(producer) || constants.contains(user));
      if ((isFree || runsAsOften) && shouldFuse(producer, user, sites))
        fuse(producer, user, sites);
    }
    if (producer->use_empty())
      producer.erase();
  }
  tidyFunction(function);
  llvm::for_each(collect<MapOp>(function), storeRounded);
}

namespace {

struct FuseMaps : impl::FuseMapsBase<FuseMaps> {
  void runOnOperation() override {
    llvm::for_each(getOperation().getOps<func::FuncOp>(), fuseFunction);
  }
};

} // namespace
} // namespace lapidary
