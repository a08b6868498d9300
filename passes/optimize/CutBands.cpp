// Which ops form a chain is decided here, in a trial run. How many bands it has
// is an expression, so each run decides that for itself.

#include "passes/Passes.h"
#include "passes/optimize/BandLoop.h"
#include "passes/plan/Placement.h"

namespace lapidary {

#define GEN_PASS_DEF_CUTBANDS
#include "passes/Passes.h.inc"

using namespace nn;

namespace {

/// What one sweep over the ops cuts them for.
struct Goal {
  /// The size to which a tensor is cut.
  int64_t bandBytes;
  /// Bands may repeat one of so many steps.
  int64_t stepsPerRepeat;
  /// Whether the trial run is large for its batch, and not with just one item.
  bool growsBatch = false;
  /// If this is set, the point is to save memory, which these ops' results will
  /// not take in any case.
  const DenseSet<Operation *> *cutLater = nullptr;
  unsigned firstDim = 0;
};

struct Choice {
  Chain chain;
  TrialRun run;
  /// The tensor whose size sets the number of bands.
  Value largest;
};

class Cutter {
public:
  Cutter(func::FuncOp function, int64_t cacheBytes);
  void cutAll();

private:
  /// The maps and routines within `scope` that are still to be cut.
  SmallVector<Operation *> findOps(Operation *scope) const;
  /// Among those that could be in a chain with `op`; null if there is none.
  Value findLargestSource(Operation *op) const;
  std::optional<TrialRun> findTrialRun(Operation *last, const Goal &goal) const;
  /// The largest tensor that `chain` reads or writes whole.
  int64_t countOuterBytes(const Chain &chain, const TrialRun &run) const;
  /// What the bands are worth, in bytes. Notes the largest tensor.
  int64_t weigh(Choice &choice, const Goal &goal) const;
  std::optional<Choice> chooseChain(Operation *last, const Goal &goal) const;
  SmallVector<Choice, 0> chooseChains(Operation *scope, const Goal &goal) const;
  /// Returns the loop if it runs over a batch, whose items may need bands too.
  LoopOp cut(const Choice &choice, const Goal &goal);
  void cutForMemory(Operation *scope, unsigned firstDim);
  void cutForCache(Operation *scope, Goal goal);

  func::FuncOp function;
  Goal forCache;
  DenseSet<Value> constants;
  Sizes sizes;
  unsigned symbolCount;
  /// The loops whose bands suit the cache.
  DenseSet<Operation *> finished;
};

struct CutBands : impl::CutBandsBase<CutBands> {
  using Base::Base;
  void runOnOperation() override {
    int64_t bytes = givenBytes != 0
                        ? givenBytes.getValue()
                        : target::getMachine(getOperation()).getCacheBytes();
    if (bytes == 0)
      return markAllAnalysesPreserved();
    for (auto function : getOperation().getOps<func::FuncOp>())
      Cutter(function, bytes).cutAll();
  }
};

} // namespace

/// The first dimension, where there are rows and columns besides.
static Expr getBatch(Operation *op) {
  ArrayRef<Expr> shape = getShape(op->getResult(0));
  return shape.size() > 2 ? shape.front() : 1;
}

static Expr countBands(const Chain &chain, Value largest, const Goal &goal) {
  Expr wanted =
      floorDiv(countBytes(largest) + goal.bandBytes / 2, goal.bandBytes);
  return max(min(wanted, chain.getMostBands()), 1);
}

Cutter::Cutter(func::FuncOp function, int64_t cacheBytes)
    : function(function), forCache{cacheBytes, /*stepsPerRepeat=*/16},
      constants(findConstants(function)), sizes(function),
      symbolCount(countSymbols(function)) {}

SmallVector<Operation *> Cutter::findOps(Operation *scope) const {
  SmallVector<Operation *> ops;
  scope->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isa<MapOp, RoutineOp>(op))
      return finished.contains(op) ? WalkResult::skip() : WalkResult::advance();
    if (op->getNumResults() == 1 && !constants.contains(op->getResult(0)))
      ops.push_back(op);
    return WalkResult::skip();
  });
  return ops;
}

Value Cutter::findLargestSource(Operation *op) const {
  Value largest;
  for (LoadOp load : collect<LoadOp>(op))
    if (Value source = load.getSource();
        isa_and_present<MapOp, RoutineOp>(source.getDefiningOp()) &&
        source.getParentBlock() == op->getBlock() &&
        !constants.contains(source) && source != largest &&
        (!largest || sizes.getTypical(countBytes(source)) >
                         sizes.getTypical(countBytes(largest))))
      largest = source;
  return largest;
}

std::optional<TrialRun> Cutter::findTrialRun(Operation *last,
                                             const Goal &goal) const {
  constexpr int64_t usualBands = 4;
  if (goal.growsBatch && getBatch(last).getConstant())
    return std::nullopt;
  Value largest = findLargestSource(last);
  if (!largest)
    return std::nullopt;
  TrialRun run(sizes, countBytes(largest), usualBands * goal.bandBytes,
               goal.growsBatch ? 1 : getBatch(last));
  return run.countBytes(largest) > goal.bandBytes ? std::optional(run)
                                                  : std::nullopt;
}

int64_t Cutter::countOuterBytes(const Chain &chain, const TrialRun &run) const {
  int64_t most = run.countBytes(chain.getLast()->getResult(0));
  Operation *loop = chain.getLast()->getParentOp();
  for (Operation *op : llvm::make_first_range(chain.getLinks()))
    for (LoadOp load : collect<LoadOp>(op)) {
      Value source = load.getSource();
      if (constants.contains(source) ||
          chain.getLinks().contains(source.getDefiningOp()))
        continue;
      // In a loop over a batch, only one item counts of what lies outside it.
      bool isBatch = isLoopOverBands(loop) && getShape(source).size() > 2 &&
                     source.getParentBlock() != op->getBlock() &&
                     !getShape(source).front().getConstant();
      int64_t items = isBatch ? run.evaluate(getShape(source).front()) : 1;
      most =
          std::max(most, run.countBytes(source) / std::max<int64_t>(items, 1));
    }
  return most;
}

int64_t Cutter::weigh(Choice &choice, const Goal &goal) const {
  // Memory is saved only where the chain is far wider than its ends.
  constexpr int64_t leastWidening = 4;
  const auto &[chain, run, largest] = choice;
  SmallVector<int64_t> inner;
  for (Operation *op : chain.getInnerOps()) {
    if (goal.cutLater && goal.cutLater->contains(op))
      continue;
    inner.push_back(run.countBytes(op->getResult(0)));
    if (!largest || inner.back() > run.countBytes(largest))
      choice.largest = op->getResult(0);
  }
  if (!largest ||
      (goal.cutLater &&
       run.countBytes(largest) < leastWidening * countOuterBytes(chain, run)))
    return 0;
  // A band counts for as much of it as fits, and so would the whole tensor.
  int64_t bands = run.evaluate(countBands(chain, largest, goal)), worth = 0;
  for (int64_t bytes : inner)
    worth += (std::min(bytes / bands, goal.bandBytes) * bands) - goal.bandBytes;
  return bands > 1 ? worth : 0;
}

std::optional<Choice> Cutter::chooseChain(Operation *last,
                                          const Goal &goal) const {
  std::optional<TrialRun> run = findTrialRun(last, goal);
  if (!run)
    return std::nullopt;
  auto isWanted = [&](Operation *op, bool overlaps) {
    int64_t bytes = run->countBytes(op->getResult(0));
    if (constants.contains(op->getResult(0)) || bytes <= goal.bandBytes)
      return false;
    // An op that narrows had better end a chain of its own, with thinner bands.
    Value source = findLargestSource(op);
    return !overlaps || goal.cutLater || !source ||
           2 * run->countBytes(source) < 3 * bytes;
  };
  std::optional<Choice> best;
  int64_t toBeat = goal.bandBytes / 4;
  for (unsigned dim = goal.firstDim; dim < getShape(last->getResult(0)).size();
       ++dim) {
    // The fewer the bands, the more ops can bear them.
    for (int64_t bands = maxSize; bands > 1;) {
      std::optional<Chain> chain =
          Chain::grow(last, dim, {*run, bands, goal.stepsPerRepeat, isWanted});
      if (!chain)
        break;
      bands = std::min(chain->getBandsToGrow(), bands * 3 / 4);
      Choice choice{std::move(*chain), *run};
      if (int64_t worth = weigh(choice, goal); worth > toBeat) {
        toBeat = worth + goal.bandBytes / 4;
        best = std::move(choice);
      }
    }
  }
  return best;
}

SmallVector<Choice, 0> Cutter::chooseChains(Operation *scope,
                                            const Goal &goal) const {
  SmallVector<Choice, 0> choices;
  DenseSet<Operation *> taken;
  SmallVector<Operation *> ops = findOps(scope);
  for (Operation *last : llvm::reverse(ops)) {
    if (taken.contains(last))
      continue;
    if (std::optional<Choice> choice = chooseChain(last, goal)) {
      taken.insert_range(choice->chain.getInnerOps());
      choices.push_back(std::move(*choice));
    }
  }
  return choices;
}

LoopOp Cutter::cut(const Choice &choice, const Goal &goal) {
  Chain chain = choice.chain;
  Operation *last = chain.getLast();
  // What suits one item is done for a few items at a time.
  if (goal.firstDim == 0 && chain.getDim() > 0 &&
      !getBatch(last).getConstant()) {
    auto isMember = [&](Operation *op, bool) {
      return choice.chain.getLinks().contains(op);
    };
    if (std::optional<Chain> items = Chain::grow(
            last, 0, {choice.run, 0, goal.stepsPerRepeat, isMember});
        items && items->getLinks().size() == chain.getLinks().size())
      chain = *items;
  }
  LoopOp loop = writeBandLoop(chain, countBands(chain, choice.largest, goal),
                              sizes, symbolCount);
  bool isOverBatch = chain.getDim() == 0 && getBatch(last) != 1;
  if (!goal.cutLater && !isOverBatch)
    finished.insert(loop);
  return isOverBatch ? loop : nullptr;
}

/// The cache's bands are thin, so their chains end at nearly every window. Far
/// taller ones can bear the overlap of many.
void Cutter::cutForMemory(Operation *scope, unsigned firstDim) {
  constexpr int64_t cachesPerBand = 64;
  DenseSet<Operation *> cutLater;
  for (const Choice &choice : chooseChains(scope, forCache))
    cutLater.insert_range(choice.chain.getInnerOps());
  Goal goal{.bandBytes = forCache.bandBytes * cachesPerBand,
            .stepsPerRepeat = 4,
            .cutLater = &cutLater,
            .firstDim = firstDim};
  for (const Choice &choice : chooseChains(scope, goal))
    if (LoopOp batch = cut(choice, goal))
      cutForMemory(batch, 1);
}

void Cutter::cutForCache(Operation *scope, Goal goal) {
  for (const Choice &choice : chooseChains(scope, goal)) {
    if (LoopOp batch = cut(choice, goal)) {
      Goal within = forCache;
      within.firstDim = 1;
      cutForCache(batch, within);
      finished.insert(batch);
    }
  }
}

void Cutter::cutAll() {
  cutForMemory(function, 0);
  tidyFunction(function);
  Goal goal = forCache;
  for (bool growsBatch : {false, true}) {
    goal.growsBatch = growsBatch;
    cutForCache(function, goal);
    tidyFunction(function);
  }
}

} // namespace lapidary
