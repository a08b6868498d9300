#include "codegen_cuda/Forms.h"

#include "codegen_cuda/Gpu.h"
#include "dialects/nn/Attention.h"

namespace lapidary::cuda {

nn::LoadOp Factor::getLoad() const {
  auto load = value.getDefiningOp<nn::LoadOp>();
  return load && padsWithZeros(load) ? load : nullptr;
}

Type Factor::getElementType() const {
  nn::LoadOp load = getLoad();
  return load ? nn::getElementType(load.getSource()) : value.getType();
}

bool Factor::isDenseAlong(const Axis &axis) const {
  nn::LoadOp load = getLoad();
  return load && axis.isDenseIn(load.getIndices()[0]);
}

std::optional<ProductForm> ProductForm::match(exec::KernelOp kernel) {
  nn::ReduceOp dot = kernel.isRoutine() ? nullptr : nn::findDot(kernel);
  Axis batches = Axis::of(kernel);
  if (!dot || batches.loops.empty())
    return std::nullopt;
  Value lhs = dot.getYielded()[0], rhs = dot.getYielded()[1];
  auto isOnlyIn = [](Value factor, Value other) {
    return [=](unsigned loop) {
      return nn::getLoopsUsed(factor).test(loop) &&
             !nn::getLoopsUsed(other).test(loop);
    };
  };
  if (isOnlyIn(lhs, rhs)(batches.loops.back()))
    std::swap(lhs, rhs);
  if (!isOnlyIn(rhs, lhs)(batches.loops.back()))
    return std::nullopt;
  Axis rows = batches.take(isOnlyIn(lhs, rhs));
  Axis columns = batches.take(isOnlyIn(rhs, lhs)), depth = Axis::of(dot);
  return ProductForm{dot, batches, {lhs, rows, depth}, {rhs, columns, depth}};
}

bool ProductForm::isWorthVersions() const {
  constexpr int64_t fewestWeights = 64 * 64;
  return !lhs.rows.size().getConstant() &&
         (rhs.rows.size() * rhs.depth.size()).getConstant() >= fewestWeights;
}

std::optional<AttentionForm> AttentionForm::match(exec::KernelOp kernel) {
  nn::ReduceOp attend = nn::findReduction(kernel, nn::Combiner::Attend);
  if (!attend)
    return std::nullopt;
  nn::Attention parts(attend);
  Axis batches = Axis::of(kernel), positions = Axis::of(attend),
       depth = Axis::of(parts.dot);
  Axis columns = batches.takeLast();
  Axis rows =
      batches.take([&](unsigned loop) { return parts.isQueryLoop(loop); });
  return AttentionForm{attend,
                       parts.dot,
                       batches,
                       {parts.query, rows, depth},
                       {parts.key, positions, depth},
                       {parts.value, columns, positions}};
}

Type AttentionForm::getWeightType() const {
  Type element = values.getElementType();
  return attend.getWeightType() == element ? element : attend.getType();
}

/// The loads that run along memory with `loop`, and jump with the last loop.
static SmallVector<nn::LoadOp> findCrossing(exec::KernelOp kernel,
                                            unsigned loop) {
  constexpr int64_t shortestSide = 8;
  constexpr size_t mostTiles = 4;
  // Tiles of wider elements could overflow the shared memory.
  constexpr int64_t widestElement = 8;
  ArrayRef<Expr> extents = kernel.getExtents();
  SmallVector<nn::LoadOp> loads;
  if (std::min(kernel.getTypical(extents[loop]),
               kernel.getTypical(extents.back())) < shortestSide)
    return loads;
  for (auto load : kernel.getOps<nn::LoadOp>()) {
    const Expr &offset = load.getIndices()[0];
    std::optional<Expr> jump = offset.getStride(extents.size() - 1);
    if (load.getNumOperands() == 1 && offset.getStride(loop) == 1 && jump &&
        !isAtMost(*jump, 1) && loads.size() < mostTiles &&
        getStorageSize(nn::getElementType(load.getSource())) <= widestElement)
      loads.push_back(load);
  }
  return loads;
}

std::optional<TransposeForm> TransposeForm::match(exec::KernelOp kernel) {
  TransposeForm form{Axis::of(kernel)};
  form.columns = form.others.takeLast();
  form.rows = form.others.take([&](unsigned loop) {
    if (!form.loads.empty())
      return false;
    form.loads = findCrossing(kernel, loop);
    return !form.loads.empty();
  });
  return form.loads.empty() ? std::nullopt : std::optional(form);
}

int64_t getLaneLimit(Operation *owner) {
  // More lanes than this only make the code longer.
  constexpr int64_t mostLanes = 8;
  int64_t widest = vectorBytes / mostLanes;
  auto note = [&](Value buffer, const Expr &offset, Operation *op) {
    if (size_t loops = nn::getLoopExtents(op).size();
        loops > 0 && offset.usesLoop(loops - 1))
      widest = std::max(widest, getStorageSize(nn::getElementType(buffer)));
  };
  for (auto load : owner->getRegion(0).getOps<nn::LoadOp>())
    note(load.getSource(), load.getIndices()[0], load);
  for (auto store : owner->getRegion(0).getOps<exec::StoreOp>())
    note(store.getBuffer(), store.getOffset(), store);
  return vectorBytes / widest;
}

int64_t countLanesInside(nn::ReduceOp reduce) {
  Axis axis = Axis::of(reduce);
  return axis.loops.empty() || countGathers(reduce, axis.loops.back()) > 0
             ? 1
             : axis.getLanes(getLaneLimit(reduce));
}

} // namespace lapidary::cuda
