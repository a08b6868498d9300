// A step of the loop names the rows that it takes of each op, computes them by
// a copy of that op, and joins those of the last one to the earlier bands.

#include "passes/optimize/BandLoop.h"

#include "dialects/nn/Labels.h"
#include "dialects/nn/TensorBuilder.h"

#include <map>

namespace lapidary {

using namespace nn;
using Range = Chain::Range;

namespace {

class LoopWriter {
public:
  LoopWriter(const Chain &chain, Sizes &sizes, unsigned &symbolCount)
      : chain(chain), sizes(sizes), symbolCount(symbolCount),
        b(chain.getLast()) {}
  LoopOp write(const Expr &bands);

private:
  SizeSymbol addSymbol(SizeRange range, int64_t typical);
  /// What `value` is in each band, if that is known.
  SmallVector<int64_t> tabulate(const Expr &value) const;
  /// A number or a symbol for `value`, which is sure to be at least `least`.
  Expr name(const Expr &value, int64_t least = 0);
  /// The steps of `op` that the band takes.
  Range findSteps(Operation *op, const Chain::Link &link);
  void copy(Operation *op, const Chain::Link &link);
  /// Fills the loop's body, and returns the band of the last op.
  Value writeStep(const Expr &first, const Expr &count);

  const Chain &chain;
  Sizes &sizes;
  unsigned &symbolCount;
  TensorBuilder b;
  std::map<Expr, Expr, ExprOrder> names;
  /// For fixed sizes: the value of each of the loop's symbols in each band.
  DenseMap<unsigned, SmallVector<int64_t>> tables;
  DenseMap<Operation *, Range> steps;
  IRMapping copies;
};

} // namespace

static const Expr &countSteps(Operation *op, const Chain::Link &link) {
  return getOwnExtents(op)[link.loop];
}

/// The rows of the result of `op` that its first `steps` steps give.
static Expr countRows(Operation *op, const Chain::Link &link,
                      const Expr &steps) {
  const Expr &all = getShape(op->getResult(0))[link.dim];
  Expr rows = steps * link.height;
  return countSteps(op, link) * link.height == all ? rows : min(rows, all);
}

static nn::TensorType withRows(Value tensor, unsigned dim, const Expr &rows) {
  Shape shape(getShape(tensor));
  shape[dim] = rows;
  return nn::TensorType::get(shape, getElementType(tensor));
}

SizeSymbol LoopWriter::addSymbol(SizeRange range, int64_t typical) {
  SizeSymbol symbol{Atom::Size, symbolCount++, range,
                    std::clamp(typical, range.min, range.max)};
  sizes.set(symbol);
  return symbol;
}

SmallVector<int64_t> LoopWriter::tabulate(const Expr &value) const {
  SmallVector<int64_t> table;
  if (tables.empty() || value.contains([&](const Atom &atom) {
        return atom.isSymbol() && !tables.contains(atom.id);
      }))
    return table;
  for (size_t band : llvm::seq(tables.begin()->second.size()))
    table.push_back(value
                        .substitute([&](const Atom &atom) {
                          return Expr(tables.at(atom.id)[band]);
                        })
                        .getOffset());
  return table;
}

Expr LoopWriter::name(const Expr &value, int64_t least) {
  if (const Atom *atom = value.getAtom();
      value.getConstant() || (atom && atom->kind == Atom::Size))
    return value;
  auto [entry, isNew] = names.try_emplace(value);
  if (!isNew)
    return entry->second;
  SmallVector<int64_t> table = tabulate(value);
  SizeRange range = sizes.getRange(value);
  int64_t typical = sizes.getTypical(value);
  if (!table.empty()) {
    auto [low, high] = std::ranges::minmax(table);
    if (low == high)
      return entry->second = low;
    range = {low, high};
    typical = high;
  }
  SizeSymbol symbol = addSymbol({std::clamp(range.min, least, maxSize),
                                 std::clamp(range.max, least, maxSize)},
                                typical);
  DefineSizeOp::create(b, symbol, value);
  if (!table.empty())
    tables[symbol.id] = table;
  return entry->second = symbol.getExpr();
}

Range LoopWriter::findSteps(Operation *op, const Chain::Link &link) {
  auto [begin, end] =
      link.findSteps([&](Operation *user) { return steps.at(user); });
  // What lies beyond the ends is padding.
  const Expr &all = countSteps(op, link);
  if (llvm::none_of(link.reaches, [&](const Chain::Reach &reach) {
        const Chain::Link &theirs = chain.getLinks().find(reach.user)->second;
        return steps.at(reach.user).end == end &&
               countSteps(reach.user, theirs) == all;
      }))
    end = min(end, all);
  begin = name(max(begin, 0));
  return {begin, begin + name(max(end - begin, 0))};
}

/// `index`, counted from the first row that the band of a tensor holds.
static Index shift(ArrayRef<Expr> index, const Chain::Link &link,
                   const Range &steps) {
  Index shifted(index);
  shifted[link.dim] += -steps.begin * link.height;
  return shifted;
}

void LoopWriter::copy(Operation *op, const Chain::Link &link) {
  const Range &own = steps.at(op);
  Expr rows =
      name(max(countRows(op, link, own.end) - own.begin * link.height, 0));
  Operation *part = b.clone(*op);
  Value result = part->getResult(0);
  result.setType(withRows(result, link.dim, rows));
  if (auto routine = dyn_cast<RoutineOp>(part)) {
    Shape extents(routine.getExtents());
    extents[link.loop] = own.end - own.begin;
    routine.setExtents(extents);
    routine.getBody()->getArgument(0).setType(result.getType());
  }
  part->getRegion(0).walk([&](Operation *nested) {
    Index index = loopIndices(getLoopExtents(nested).size());
    index[link.loop] += own.begin;
    reindex(nested, index);
    if (auto write = dyn_cast<WriteOp>(nested))
      write.setIndices(
          shift(llvm::map_to_vector(write.getIndices(),
                                    [&](const Expr &i) { return i.at(index); }),
                link, own));
    auto load = dyn_cast<LoadOp>(nested);
    if (!load || !copies.contains(load.getSource()))
      return;
    Operation *source = load.getSource().getDefiningOp();
    load.setIndices(shift(load.getIndices(),
                          chain.getLinks().find(source)->second,
                          steps.at(source)));
    load.getSourceMutable().assign(copies.lookup(load.getSource()));
  });
  copies.map(op->getResult(0), result);
}

Value LoopWriter::writeStep(const Expr &first, const Expr &count) {
  steps[chain.getLast()] = {first, first + count};
  for (const auto &[op, link] : llvm::drop_begin(chain.getLinks())) {
    Range own = findSteps(op, link);
    steps[op] = own;
  }
  for (const auto &[op, link] : llvm::reverse(chain.getLinks()))
    copy(op, link);
  return copies.lookup(chain.getLast()->getResult(0));
}

LoopOp LoopWriter::write(const Expr &bands) {
  constexpr int64_t longestTable = 1024;
  const auto &[last, link] = chain.getLinks().front();
  Value whole = last->getResult(0);
  Expr all = countSteps(last, link);
  Expr each = name(ceilDiv(all, name(bands, 1)));
  SizeRange range{0, std::clamp<int64_t>(sizes.getRange(all).max, 0, maxSize)};
  SizeSymbol counter = addSymbol(range, sizes.getTypical(bands)),
             done = addSymbol(range, 0);
  Expr first = done.getExpr();
  if (all.getConstant() && each.getConstant() && isAtMost(bands, longestTable))
    for (int64_t step = 0; step < all.getOffset(); step += each.getOffset())
      tables[done.id].push_back(step);

  Value none =
      b.zeros(withRows(whole, link.dim, 0).getShape(), getElementType(whole))
          .getValue();
  Type earlier = withRows(whole, link.dim, countRows(last, link, first));
  auto loop = LoopOp::create(b, earlier, counter, all - 1 - first,
                             ArrayRef(done), Index{0}, none);
  loop->setAttr(bandsAttrName, b.getUnitAttr());
  whole.replaceAllUsesWith(
      ReshapeOp::create(b, whole.getType(), loop.getResult(0)).getResult());

  Block *body = b.createBlock(&loop.getRegion(), {}, earlier, b.getLoc());
  Expr count = name(min(each, all - first), 1);
  Tensor band = b.tensor(writeStep(first, count));
  Tensor more = b.concat({b.tensor(body->getArgument(0)), band}, link.dim);
  PassOp::create(b, Index{first + count}, more.getValue());
  return loop;
}

LoopOp writeBandLoop(const Chain &chain, const Expr &bands, Sizes &sizes,
                     unsigned &symbolCount) {
  return LoopWriter(chain, sizes, symbolCount).write(bands);
}

} // namespace lapidary
