#include "passes/optimize/Chain.h"

#include "dialects/nn/State.h"

namespace lapidary {

using namespace nn;

/// Attention has tiles of its own, which share all the keys, and a carry may
/// not run at all.
static bool isCuttable(Operation *op) {
  return isa<MapOp, RoutineOp>(op) && op->getNumResults() == 1 &&
         op->getNumOperands() == 0 && collect<ReadOp>(op).empty() &&
         collect<VariableOp>(op).empty() &&
         !findReduction(op, Combiner::Attend) && !isCarry(op);
}

/// How many rows along `dim` each step of `loop` gives, if a step of `routine`
/// writes only its own.
static std::optional<int64_t> findHeight(Operation *routine, unsigned dim,
                                         unsigned loop) {
  std::optional<int64_t> height;
  for (WriteOp write : collect<WriteOp>(routine)) {
    const Expr &row = write.getIndices()[dim];
    std::optional<Expr> stride = row.getStride(loop);
    if (!height && stride)
      height = stride->getConstant();
    if (!height)
      return std::nullopt;
    std::optional<int64_t> within =
        (row - Expr::loop(loop) * *height).getConstant();
    if (!within || *within < 0 || *within >= *height)
      return std::nullopt;
  }
  return height;
}

/// The loop that runs along `dim` of the result, unless that is the one that is
/// vectorized.
static std::optional<Chain::Link> findLoop(Operation *op, unsigned dim) {
  for (unsigned loop : llvm::seq(getColumnLoop(op).value_or(0))) {
    if (isa<MapOp>(op) && loop == dim)
      return Chain::Link{dim, loop, 1};
    if (std::optional<int64_t> height = findHeight(op, dim, loop))
      return Chain::Link{dim, loop, *height};
  }
  return std::nullopt;
}

/// What `load` reads along `dim` in a step of `loop`, if neighbouring steps
/// have a fixed number of rows in common.
static std::optional<Chain::Reach> findReach(LoadOp load, unsigned dim,
                                             unsigned loop) {
  const Expr &index = load.getIndices()[dim];
  if (!index.usesLoop(loop) || index.contains([](const Atom &atom) {
        return atom.kind == Atom::Operand;
      }))
    return std::nullopt;
  Index first, last;
  for (auto [i, extent] : llvm::enumerate(getLoopExtents(load))) {
    if (!isAtMost(0, index.getStride(i).value_or(-1)))
      return std::nullopt;
    first.emplace_back(0);
    last.push_back(i == loop ? 0 : extent - 1);
  }
  Chain::Reach reach{getFormulaOwner(load), index.getStride(loop).value_or(0),
                     index.at(first), index.at(last)};
  // A stride that another loop multiplies is not the same for every step.
  bool isRegular = !reach.stride.contains(
      [](const Atom &atom) { return atom.kind == Atom::Loop; });
  Expr span = reach.last - reach.first;
  if (!isRegular || !(span - reach.stride).getConstant())
    return std::nullopt;
  return reach;
}

Chain::Range
Chain::Link::findSteps(function_ref<Range(Operation *)> ofUser) const {
  std::optional<Range> all;
  for (const Reach &reach : reaches) {
    auto [begin, end] = ofUser(reach.user);
    Range rows{begin * reach.stride + reach.first,
               (end - 1) * reach.stride + reach.last + 1};
    all = all ? Range{min(all->begin, rows.begin), max(all->end, rows.end)}
              : rows;
  }
  assert(all && "the last op has no users to follow");
  return {floorDiv(all->begin, height), ceilDiv(all->end, height)};
}

/// The cut of `op` along `dim` that gives each band of its users what it reads.
std::optional<Chain::Link> Chain::followUsers(Operation *op, unsigned dim,
                                              const TrialRun &run) const {
  std::optional<Link> link = findLoop(op, dim);
  if (!link)
    return std::nullopt;
  for (Operation *user : op->getUsers()) {
    auto load = dyn_cast<LoadOp>(user);
    const auto *found = links.find(load ? getFormulaOwner(load) : nullptr);
    std::optional<Reach> reach = found == links.end()
                                     ? std::nullopt
                                     : findReach(load, dim, found->second.loop);
    if (!reach)
      return std::nullopt;
    Reach *alike = llvm::find_if(link->reaches, [&](const Reach &other) {
      return other.user == reach->user && other.stride == reach->stride;
    });
    if (alike == link->reaches.end()) {
      link->reaches.push_back(*reach);
    } else {
      alike->first = min(alike->first, reach->first);
      alike->last = max(alike->last, reach->last);
    }
  }
  auto [begin, end] = link->findSteps(
      [&](Operation *user) { return links.find(user)->second.seam; });
  link->seam = {run.evaluate(begin), run.evaluate(end)};
  return link;
}

Chain::Limits Chain::findLimits(Operation *op, const Link &link,
                                const Terms &terms) {
  constexpr int64_t fewestRows = 96;
  ArrayRef<Expr> extents = getOwnExtents(op);
  Limits own{extents[link.loop]};
  if (Expr repeated = link.seam.end - link.seam.begin; !isAtMost(repeated, 0))
    own.bySteps = floorDiv(own.bySteps, repeated * terms.stepsPerRepeat) + 1;
  for (LoadOp load : collect<LoadOp>(op)) {
    if (!isa<MapOp>(op) || !load->getParentOfType<ReduceOp>() ||
        usesLoop(load, link.loop))
      continue;
    Expr rows = 1;
    for (auto [loop, extent] : llvm::enumerate(extents))
      rows *= usesLoop(load, loop) ? 1 : extent;
    own.byWeights =
        std::min(own.byWeights, floorDiv(rows, fewestRows),
                 [&](const Expr &lhs, const Expr &rhs) {
                   return terms.run.evaluate(lhs) < terms.run.evaluate(rhs);
                 });
  }
  return own;
}

void Chain::add(Operation *op, const Link &link, const Limits &own,
                const TrialRun &run) {
  links[op] = link;
  for (Expr Limits::*limit : {&Limits::bySteps, &Limits::byWeights})
    if (run.evaluate(own.*limit) < run.evaluate(limits.*limit))
      limits.*limit = own.*limit;
}

Expr Chain::getMostBands() const {
  return limits.byWeights == maxSize ? limits.bySteps
                                     : min(limits.bySteps, limits.byWeights);
}

std::optional<Chain> Chain::grow(Operation *last, unsigned dim,
                                 const Terms &terms) {
  std::optional<Link> end =
      isCuttable(last) ? findLoop(last, dim) : std::nullopt;
  if (!end)
    return std::nullopt;
  const TrialRun &run = terms.run;
  // A band may end at any step, and the first is the least likely to suit
  // tiles.
  end->seam = {1, 1};

  // Going backward, all the users of an op are decided before it is.
  Chain chain;
  DenseSet<Operation *> wanted;
  auto tryAdd = [&](Operation *op, const Link &link) {
    Limits own = findLimits(op, link, terms);
    if (int64_t most =
            std::min(run.evaluate(own.bySteps), run.evaluate(own.byWeights));
        most < terms.bands) {
      chain.bandsToGrow = std::max(chain.bandsToGrow, most);
      return false;
    }
    chain.add(op, link, own, run);
    for (LoadOp load : collect<LoadOp>(op))
      if (Operation *source = load.getSource().getDefiningOp();
          source && source->getBlock() == op->getBlock())
        wanted.insert(source);
    return true;
  };
  if (!tryAdd(last, *end))
    chain.add(last, *end, findLimits(last, *end, terms), run);
  // Each op is tried as the last, so a deep model would take quadratic time.
  constexpr size_t longest = 128;
  for (Operation *op = last; !wanted.empty() && chain.links.size() < longest;
       op = op->getPrevNode()) {
    if (!wanted.erase(op) || !isCuttable(op))
      continue;
    for (unsigned along : llvm::seq(getShape(op->getResult(0)).size()))
      if (std::optional<Link> link = chain.followUsers(op, along, run);
          link &&
          terms.isWanted(op, !isAtMost(link->seam.end, link->seam.begin)) &&
          tryAdd(op, *link))
        break;
  }
  return chain;
}

} // namespace lapidary
