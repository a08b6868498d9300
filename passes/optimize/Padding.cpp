#include "passes/optimize/Padding.h"

#include "dialects/nn/Factor.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Locate.h"
#include "dialects/nn/TensorBuilder.h"

namespace lapidary {

using namespace nn;

void padInMemory(MapOp map, LoadOp load, Type element) {
  Operation *filler = load.getPadding().getDefiningOp();
  auto stored = dyn_cast<LoadOp>(filler);
  if (stored ? stored.getNumOperands() > 1 : !isa<arith::ConstantOp>(filler))
    return;
  // The padding may be one for each channel, or for each image.
  Index ofFiller;
  for (const Expr &i : stored ? stored.getIndices() : ArrayRef<Expr>()) {
    const Expr *same = llvm::find(load.getIndices(), i);
    if (!i.getConstant() && same == load.getIndices().end())
      return;
    ofFiller.push_back(
        i.getConstant() ? i : Expr::loop(same - load.getIndices().begin()));
  }
  Shape extents = getLoopExtents(load), shape;
  Index last, first(extents.size(), 0), lowest, shifted;
  for (const Expr &extent : extents)
    last.push_back(extent - 1);
  for (const Expr &i : load.getIndices()) {
    for (size_t loop = 0; loop < extents.size(); ++loop)
      if (!isAtMost(0, i.getStride(loop).value_or(-1)))
        return;
    lowest.push_back(i.at(first));
    shifted.push_back(i - lowest.back());
    shape.push_back(max(shifted.back().at(last) + 1, 0));
  }
  // Each guard bounds one index, and becomes a guard of the copy.
  TensorBuilder b(map);
  b.setLoc(load->getParentOp()->getLoc());
  Tensor source = b.tensor(load.getSource());
  Index guards;
  for (auto [done, guard] : llvm::enumerate(load.getGuards())) {
    for (auto [dim, i] : llvm::enumerate(shifted))
      for (int64_t sign : {1, -1})
        if (Expr rest = guard - sign * i;
            !i.getConstant() && rest == rest.at(first))
          guards.push_back(rest + sign * Expr::loop(dim));
    if (guards.size() != done + 1)
      return;
  }
  Tensor padded = b.map(shape, element, [&](const Index &i) {
    Index at, bounds;
    for (auto [k, offset] : llvm::zip_equal(i, lowest))
      at.push_back(k + offset);
    for (const Expr &guard : guards)
      bounds.push_back(guard.at(i));
    Operation *padding = b.clone(*filler);
    if (stored)
      cast<LoadOp>(padding).setIndices(locate(ofFiller, at));
    return b.load(source.getValue(), at, bounds, padding->getResult(0));
  });
  load.getSourceMutable().assign(padded.getValue());
  load.setIndices(shifted);
  load.setGuards({});
  load.getPaddingMutable().clear();
}

/// The dimension of `load` that is the innermost loop and all that uses it. A
/// loop of one step is in no index, and gets a new dimension, after the last.
static std::optional<size_t> findDepth(LoadOp load) {
  Shape extents = getLoopExtents(load);
  ArrayRef<Expr> indices = load.getIndices();
  unsigned loop = extents.size() - 1;
  auto uses = [&](const Expr &i) { return i.usesLoop(loop); };
  size_t dim = llvm::find(indices, Expr::loop(loop)) - indices.begin();
  if (extents.back() == 1
          ? usesLoop(load, loop)
          : dim == indices.size() || llvm::count_if(indices, uses) != 1 ||
                llvm::any_of(load.getGuards(), uses))
    return std::nullopt;
  return dim;
}

bool fillDepth(MapOp map, ReduceOp dot, int64_t length) {
  auto factors = getStoredFactors(dot);
  if (!factors)
    return false;
  std::array loads = {factors->first.load, factors->second.load};
  auto suits = [&](LoadOp load) {
    Value padding = load.getPadding();
    return load->getParentOp() == dot && findDepth(load) &&
           (!padding || padding.getDefiningOp<arith::ConstantOp>());
  };
  if (loads[0] == loads[1] || !llvm::all_of(loads, suits))
    return false;

  TensorBuilder b(map);
  b.setLoc(dot.getLoc());
  Shape extents(dot.getExtents());
  for (LoadOp load : loads) {
    size_t dim = *findDepth(load);
    Value source = load.getSource();
    Shape shape(getShape(source));
    Index index(load.getIndices());
    bool isNew = dim == shape.size();
    if (!isNew) {
      shape.erase(shape.begin() + dim);
      index.erase(index.begin() + dim);
    }
    shape.emplace_back(length);
    index.push_back(Expr::loop(getLoopExtents(load).size() - 1));
    Type element = getElementType(source);
    Tensor copy = b.map(shape, element, [&](Index i) {
      Expr last = i.pop_back_val();
      if (!isNew)
        i.insert(i.begin() + dim, last);
      return b.load(source, i, extents.back() - 1 - last,
                    Scalar::integer(b, element, 0));
    });
    load.getSourceMutable().assign(copy.getValue());
    load.setIndices(index);
  }
  extents.back() = length;
  dot.setExtents(extents);
  return true;
}

void groupAlongLines(MapOp map, ReduceOp dot, int64_t group) {
  auto [pixels, weights] = *getStoredFactors(dot);
  LoadOp image = pixels.load, filter = weights.load;
  Shape extents(dot.getExtents());
  size_t rank = extents.size();
  if (rank < 2 || !product(extents).getConstant() || image.getIndices().empty())
    return;
  unsigned channel = map.getShape().size() + rank - 1, tap = channel - 1;
  int64_t taps = extents[rank - 2].getOffset(),
          channels = extents.back().getOffset();
  auto fill = [&](int64_t count) {
    return llvm::divideCeilSigned(count, group) * group;
  };
  Expr tapIndex = Expr::loop(tap), along = image.getIndices().back();
  auto usesTap = [&](const Expr &i) { return i.usesLoop(tap); };
  if (along.getStride(tap) != 1 || along.usesLoop(channel) ||
      llvm::count_if(image.getIndices(), usesTap) != 1 ||
      fill(taps) * channels > taps * fill(channels) || channels >= group ||
      !llvm::is_contained(filter.getIndices(), tapIndex) ||
      llvm::count_if(filter.getIndices(), usesTap) != 1)
    return;

  TensorBuilder b(map);
  b.setLoc(dot.getLoc());
  Tensor given = b.tensor(filter.getSource());
  size_t dim =
      llvm::find(filter.getIndices(), tapIndex) - filter.getIndices().begin();
  Shape shape(given.shape());
  shape[dim] = fill(taps);
  Type byte = given.getElementType();
  filter.getSourceMutable().assign(
      b.map(shape, byte, [&](const Index &i) {
         return b.load(given.getValue(), i, taps - 1 - i[dim],
                       Scalar::integer(b, byte, 0));
       }).getValue());
  // The further taps may lie past the end of a line.
  b.setInsertionPoint(image);
  if (!image.getPadding())
    image.getPaddingMutable().assign(
        Scalar::integer(b, getElementType(image.getSource()), 0).getValue());
  Expr inside = getShape(image.getSource()).back() - 1 - along;
  if (!llvm::is_contained(image.getGuards(), inside))
    image.setGuards(join({image.getGuards(), inside}));

  extents[rank - 2] = channels;
  extents.back() = fill(taps);
  dot.setExtents(extents);
  Index index = loopIndices(channel + 1);
  std::swap(index[tap], index[channel]);
  for (Operation &op : *dot.getBody())
    reindex(&op, index);
  if (image.getPadding())
    padInMemory(map, image, getElementType(image.getSource()));
}

} // namespace lapidary
