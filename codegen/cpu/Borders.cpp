#include "codegen/cpu/Borders.h"

#include "dialects/nn/Formula.h"

namespace lapidary::cpu {

/// The least that `guard` is over the steps and over all the taps of `load`.
static std::optional<Expr> findLeast(nn::LoadOp load, const Expr &guard,
                                     ArrayRef<Expr> first, unsigned loop,
                                     int64_t count) {
  unsigned column = nn::getOwnExtents(nn::getFormulaOwner(load)).size() - 1;
  if (!guard.usesLoop(loop) || (loop != column && guard.usesLoop(column)))
    return std::nullopt;
  Shape spans = nn::getLoopExtents(load);
  std::fill_n(spans.begin(), column + 1, 1);
  spans[loop] = count;
  Index worst(first);
  worst.resize(spans.size());
  for (auto [i, span] : llvm::enumerate(spans)) {
    std::optional<Expr> stride = guard.getStride(i);
    if (!stride || !stride->getConstant())
      return std::nullopt;
    if (stride->getOffset() < 0)
      worst[i] += span - 1;
  }
  return guard.at(worst);
}

Index findBorders(const Emitter &e, ArrayRef<nn::LoadOp> loads,
                  ArrayRef<Expr> first, unsigned loop, int64_t count) {
  Index borders;
  for (nn::LoadOp load : loads) {
    for (const Expr &guard : load.getGuards()) {
      std::optional<Expr> least = findLeast(load, guard, first, loop, count);
      if (!least || isAtMost(0, *least, e.getExtents()))
        continue;
      Expr *parallel = llvm::find_if(borders, [&](const Expr &border) {
        return (border - *least).getConstant();
      });
      if (parallel == borders.end())
        borders.push_back(*least);
      else
        *parallel = min(*parallel, *least);
    }
  }
  return borders;
}

void splitAtBorders(Emitter &e, ArrayRef<Expr> borders,
                    function_ref<void()> inside, function_ref<void()> outside) {
  if (borders.empty())
    return inside();
  Expr isInside = e.bind(e.holds(borders).to(e.getI64Type()), 2);
  e.when(isInside - 1, inside);
  e.when(-isInside, outside);
}

} // namespace lapidary::cpu
