#include "codegen_cuda/Axis.h"

#include "dialects/nn/Formula.h"

namespace lapidary::cuda {

static Axis makeAxis(unsigned first, ArrayRef<Expr> extents) {
  return {llvm::to_vector(llvm::seq<unsigned>(first, first + extents.size())),
          Shape(extents)};
}

Axis Axis::of(exec::KernelOp kernel) {
  return makeAxis(0, kernel.getExtents());
}

Axis Axis::of(nn::ReduceOp reduce) {
  return makeAxis(nn::getLoopExtents(reduce).size(), reduce.getExtents());
}

Axis Axis::take(function_ref<bool(unsigned)> predicate) {
  Axis taken, left;
  for (auto [loop, extent] : llvm::zip_equal(loops, extents)) {
    Axis &axis = predicate(loop) ? taken : left;
    axis.loops.push_back(loop);
    axis.extents.push_back(extent);
  }
  *this = left;
  return taken;
}

Axis Axis::takeLast() {
  return take([&](unsigned loop) { return loop == loops.back(); });
}

int64_t Axis::getLanes(int64_t limit) const {
  return extents.empty() ? 1 : extents.back().getAlignment(limit);
}

static Shape inVectors(Shape extents, int64_t lanes) {
  if (lanes > 1)
    extents.back() = floorDiv(extents.back(), lanes);
  return extents;
}

Expr Axis::countVectors(int64_t lanes) const {
  return product(inVectors(extents, lanes));
}

bool Axis::isDenseIn(const Expr &offset) const {
  return !loops.empty() && offset.getStride(loops.back()) == 1;
}

std::optional<Expr> Axis::getStride(const Expr &offset) const {
  std::optional<Expr> stride =
      loops.empty() ? Expr(0) : offset.getStride(loops.back());
  for (auto [i, loop] : llvm::enumerate(loops))
    if (!stride || stride->contains([](const Atom &atom) {
          return atom.kind == Atom::Loop;
        }) ||
        offset.getStride(loop) !=
            *stride * product(ArrayRef(extents).drop_front(i + 1)))
      return std::nullopt;
  return stride;
}

Point Axis::place(FormulaEmitter &e, Point point, const Expr &position,
                  int64_t lanes) const {
  if (loops.empty())
    return point;
  point.index.resize(std::max<size_t>(point.index.size(), loops.back() + 1));
  for (auto [loop, i] :
       llvm::zip_equal(loops, delinearize(position, inVectors(extents, lanes),
                                          e.getExtents())))
    point.index[loop] = i;
  point.index[loops.back()] *= lanes;
  return lanes > 1 ? e.spread(point, lanes, loops.back()) : point;
}

Point Axis::placeWithin(FormulaEmitter &e, const Point &point,
                        const Expr &position, int64_t lanes) const {
  Expr count = countVectors(lanes);
  if (isAtMost(position + 1, count, e.getExtents()))
    return place(e, point, position, lanes);
  return place(e, point, e.bind(e.evaluate(min(position, count - 1)), count),
               lanes);
}

} // namespace lapidary::cuda
