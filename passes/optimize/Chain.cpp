#include "passes/optimize/Chain.h"

#include "dialects/nn/Labels.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/plan/Placement.h"

#include "mlir/IR/IRMapping.h"

namespace lapidary {

using namespace nn;
using Range = Chain::Range;

int64_t countLeastBytes(Value tensor, const Sizes &sizes) {
  return sizes.getSmallest(countBytes(tensor));
}

static int64_t getSize(Operation *op, unsigned dim) {
  return getShape(op->getResult(0))[dim].getOffset();
}

static bool isCuttable(Operation *op, const DenseSet<Value> &constants) {
  return isa<MapOp, RoutineOp>(op) && op->getNumResults() == 1 &&
         op->getNumOperands() == 0 && !constants.contains(op->getResult(0)) &&
         collect<ReadOp>(op).empty() && collect<VariableOp>(op).empty();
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

/// The loop of fixed extent that runs along `dim` of the result, unless that is
/// the one that is vectorized. Each band is a copy of the op with rows of its
/// own, so their number must be known.
std::optional<Chain::Link> Chain::findLoop(Operation *op, unsigned dim) {
  if (!getShape(op->getResult(0))[dim].getConstant())
    return std::nullopt;
  for (unsigned loop : llvm::seq(getColumnLoop(op).value_or(0))) {
    if (isa<MapOp>(op) && loop == dim)
      return Link{dim, loop, 1, {}};
    if (std::optional<int64_t> height = findHeight(op, dim, loop);
        height && getOwnExtents(op)[loop].getConstant())
      return Link{dim, loop, *height, {}};
  }
  return std::nullopt;
}

/// The values of index `dim` of `load`, while `loop` is within `steps`.
static std::optional<Range> getRowsRead(LoadOp load, unsigned dim,
                                        unsigned loop, Range steps) {
  const Expr &index = load.getIndices()[dim];
  Index first, last;
  for (auto [i, extent] : llvm::enumerate(getLoopExtents(load))) {
    if (!isAtMost(i == loop ? 1 : 0, index.getStride(i).value_or(-1)))
      return std::nullopt;
    first.emplace_back(i == loop ? steps.begin : 0);
    last.push_back((i == loop ? steps.end : extent) - 1);
  }
  std::optional<int64_t> low = index.at(first).getConstant(),
                         high = index.at(last).getConstant();
  return low && high ? std::optional(Range{*low, *high + 1}) : std::nullopt;
}

/// The cut of `op` along `dim` that gives each band of its users what it reads.
std::optional<Chain::Link> Chain::followUsers(Operation *op,
                                              unsigned dim) const {
  std::optional<Link> link = findLoop(op, dim);
  if (!link)
    return std::nullopt;
  link->steps.assign(links.front().second.steps.size(), {INT64_MAX, 0});
  for (Operation *user : op->getUsers()) {
    auto load = dyn_cast<LoadOp>(user);
    const auto *found = links.find(load ? getFormulaOwner(load) : nullptr);
    if (found == links.end())
      return std::nullopt;
    for (auto [own, theirs] :
         llvm::zip_equal(link->steps, found->second.steps)) {
      std::optional<Range> rows =
          getRowsRead(load, dim, found->second.loop, theirs);
      if (!rows)
        return std::nullopt;
      // What lies beyond the ends is padding.
      int64_t begin = std::max<int64_t>(rows->begin, 0);
      int64_t end = std::min(rows->end, getSize(op, dim));
      own = {std::min(own.begin, begin / link->height),
             std::max(own.end, (end + link->height - 1) / link->height)};
    }
  }
  return link;
}

/// Whether the bands repeat little work, and each has enough rows to pay for
/// reading a product's weights again.
bool Chain::isWorthCutting(Operation *op, const Link &link,
                           const Sizes &sizes) {
  constexpr int64_t stepsPerRepeat = 16, fewestRows = 96;
  Shape extents(getOwnExtents(op));
  int64_t whole = extents[link.loop].getOffset(), total = 0;
  for (Range steps : link.steps) {
    if (steps.end <= steps.begin)
      return false;
    total += steps.end - steps.begin;
  }
  if ((total - whole) * stepsPerRepeat > whole)
    return false;
  ReduceOp dot = isa<MapOp>(op) ? findDot(op) : nullptr;
  extents[link.loop] = total / std::ssize(link.steps);
  return !dot || llvm::all_of(collect<LoadOp>(dot), [&](LoadOp load) {
    Expr rows = 1;
    for (auto [loop, extent] : llvm::enumerate(extents))
      rows *= usesLoop(load, loop) ? 1 : extent;
    return usesLoop(load, link.loop) || sizes.getSmallest(rows) >= fewestRows;
  });
}

std::optional<Chain> Chain::grow(Operation *last, unsigned dim, int64_t bands,
                                 int64_t bandBytes,
                                 const DenseSet<Value> &constants,
                                 const Sizes &sizes) {
  std::optional<Link> end =
      isCuttable(last, constants) ? findLoop(last, dim) : std::nullopt;
  if (!end)
    return std::nullopt;
  int64_t steps = getOwnExtents(last)[end->loop].getOffset();
  int64_t each = (steps + bands - 1) / bands;
  for (int64_t begin = 0; begin < steps; begin += each)
    end->steps.push_back({begin, std::min(begin + each, steps)});
  if (std::ssize(end->steps) != bands || !isWorthCutting(last, *end, sizes))
    return std::nullopt;

  // Going backward, all the users of an op are decided before it is.
  Chain chain;
  DenseSet<Operation *> wanted;
  auto add = [&](Operation *op, const Link &link) {
    chain.links[op] = link;
    for (LoadOp load : collect<LoadOp>(op))
      if (Operation *source = load.getSource().getDefiningOp();
          source && source->getBlock() == op->getBlock() &&
          countLeastBytes(load.getSource(), sizes) > bandBytes)
        wanted.insert(source);
  };
  add(last, *end);
  for (Operation *op = last; !wanted.empty(); op = op->getPrevNode()) {
    if (!wanted.erase(op) || !isCuttable(op, constants))
      continue;
    for (unsigned along : llvm::seq(getShape(op->getResult(0)).size())) {
      std::optional<Link> link = chain.followUsers(op, along);
      if (!link || !isWorthCutting(op, *link, sizes))
        continue;
      add(op, *link);
      int64_t bytes = countLeastBytes(op->getResult(0), sizes);
      chain.saving += bytes - std::max(bytes / bands, bandBytes);
      break;
    }
  }
  return chain;
}

/// `index`, counted from the first row that the band of a tensor holds.
static Index shift(ArrayRef<Expr> index, unsigned dim, int64_t first) {
  Index shifted(index);
  shifted[dim] += -first;
  return shifted;
}

Value Chain::copy(Operation *op, size_t band, const IRMapping &made) {
  const Link &link = links[op];
  auto [begin, end] = link.steps[band];
  Operation *part = OpBuilder(links.front().first).clone(*op);
  part->setAttr(bandAttrName,
                Builder(op).getDenseI64ArrayAttr(
                    {static_cast<int64_t>(band), std::ssize(link.steps)}));
  Value result = part->getResult(0);
  Shape shape(getShape(result)), extents(getOwnExtents(op));
  shape[link.dim] =
      std::min(end * link.height, getSize(op, link.dim)) - begin * link.height;
  extents[link.loop] = end - begin;
  result.setType(nn::TensorType::get(shape, getElementType(result)));
  if (auto routine = dyn_cast<RoutineOp>(part)) {
    routine.setExtents(extents);
    routine.getBody()->getArgument(0).setType(result.getType());
  }
  part->getRegion(0).walk([&](Operation *nested) {
    Index index = loopIndices(getLoopExtents(nested).size());
    index[link.loop] += begin;
    reindex(nested, index);
    if (auto write = dyn_cast<WriteOp>(nested))
      write.setIndices(
          shift(llvm::map_to_vector(write.getIndices(),
                                    [&](const Expr &i) { return i.at(index); }),
                link.dim, begin * link.height));
    auto load = dyn_cast<LoadOp>(nested);
    if (!load || !made.contains(load.getSource()))
      return;
    const Link &source = links[load.getSource().getDefiningOp()];
    load.setIndices(shift(load.getIndices(), source.dim,
                          source.steps[band].begin * source.height));
    load.getSourceMutable().assign(made.lookup(load.getSource()));
  });
  return result;
}

void Chain::cut() {
  auto [last, link] = links.front();
  TensorBuilder b(last);
  SmallVector<Tensor> parts;
  for (size_t band = 0; band < link.steps.size(); ++band) {
    IRMapping made;
    for (Operation *op : llvm::reverse(llvm::make_first_range(links)))
      made.map(op->getResult(0), copy(op, band, made));
    parts.push_back(b.tensor(made.lookup(last->getResult(0))));
  }
  last->getResult(0).replaceAllUsesWith(b.concat(parts, link.dim).getValue());
}

} // namespace lapidary
