#include "codegen/cpu/ProductForm.h"

#include "codegen/FormulaEmitter.h"
#include "dialects/nn/Factor.h"
#include "dialects/nn/Formula.h"

namespace lapidary::cpu {

std::optional<Expr> getVectorStride(nn::LoadOp load, unsigned column,
                                    int64_t lanes) {
  Shape extents = nn::getLoopExtents(load);
  Index index = loopIndices(extents.size());
  unsigned lane = extents.size();
  extents.emplace_back(lanes);
  index[column] = index[column] * lanes + Expr::loop(lane);
  return load.getIndices()[0].at(index, extents).getStride(lane);
}

Index DotUse::locate(ArrayRef<Expr> taps) const {
  Index index(taps);
  index.resize(steps.size());
  if (!index.empty())
    index.back() *= getStride();
  if (row.getGroup() > 1)
    index.emplace_back(0);
  return index;
}

/// Whether `load` reads neighbours over `loops`, the innermost of which has
/// `group` iterations, and zeros for all of them or for none.
static bool readsRun(nn::LoadOp load, ArrayRef<unsigned> loops, int64_t group,
                     unsigned column) {
  int64_t stride = 1;
  for (unsigned loop : loops)
    if (load.getIndices()[0].getStride(loop) != std::exchange(stride, group))
      return false;
  return padsWithZeros(load) &&
         llvm::none_of(load.getGuards(), [&](const Expr &guard) {
           return guard.usesLoop(column) ||
                  llvm::any_of(loops, [&](unsigned loop) {
                    return guard.usesLoop(loop);
                  });
         });
}

/// The factors must have the row's types. A group is the innermost loop, and
/// the groups of neighbouring columns lie side by side.
static std::optional<DotUse>
matchInstruction(const ProductForm &form, target::DotAttr row, int64_t lanes) {
  auto factors = nn::getStoredFactors(form.dot);
  if (!factors || form.dot.getType() != row.getSum() ||
      factors->first.type != row.getLhs() ||
      factors->second.type != row.getRhs() || !form.columns.getConstant())
    return std::nullopt;
  DotUse use{row, Shape(form.dot.getExtents()), factors->second.load,
             factors->first.load};
  unsigned column = form.kernel.getExtents().size() - 1;
  int64_t group = row.getGroup();
  SmallVector<unsigned, 2> run;
  if (group > 1) {
    run.push_back(column + use.steps.size());
    if (use.steps.pop_back_val() != group)
      return std::nullopt;
  }
  if (!readsRun(use.rhs, run, group, column) ||
      getVectorStride(use.rhs, column, lanes) != group)
    return std::nullopt;
  if (use.getStride() > 1) {
    if (use.steps.empty() || mod(use.steps.back(), use.getStride()) != 0 ||
        use.rhs.getPadding())
      return std::nullopt;
    run.push_back(column + use.steps.size());
    use.steps.back() = floorDiv(use.steps.back(), use.getStride());
  }
  if (!readsRun(use.lhs, run, group, column) || nn::usesLoop(use.lhs, column))
    return std::nullopt;
  return use;
}

std::optional<ProductForm> ProductForm::match(exec::KernelOp kernel,
                                              target::VariantAttr variant) {
  nn::ReduceOp dot = kernel.isRoutine() ? nullptr : nn::findDot(kernel);
  ArrayRef<Expr> extents = kernel.getExtents();
  if (!dot || extents.empty() || dot.getExtents().empty() ||
      nn::collect<nn::ReduceOp>(kernel).size() != 1)
    return std::nullopt;
  unsigned column = extents.size() - 1;
  // One factor may be made of several loads, as a weight and its scale are.
  auto loads = llvm::filter_to_vector(
      nn::collect<nn::LoadOp>(dot),
      [&](nn::LoadOp load) { return nn::usesLoop(load, column); });
  if (loads.empty() || llvm::all_of(dot.getYielded(), [&](Value factor) {
        return nn::getLoopsUsed(factor).test(column);
      }))
    return std::nullopt;

  ProductForm form{kernel, dot, loads.front()};
  form.columns = extents.back();
  for (auto [loop, extent] : llvm::enumerate(extents.drop_back()))
    (form.isBatch(loop) ? form.batches : form.rows).push_back(extent);
  int64_t lanes = variant.getLanes(dot.getType());
  for (target::DotAttr row : variant.getDots()) {
    if (!row.isPlain()) {
      if (std::optional<DotUse> use = matchInstruction(form, row, lanes))
        form.uses.push_back(*use);
    } else if (llvm::all_of(loads, [&](nn::LoadOp load) {
                 return getVectorStride(load, column, lanes) == 1;
               })) {
      form.uses.push_back({row, Shape(dot.getExtents()), loads.front()});
    }
  }
  llvm::stable_sort(form.uses, [](const DotUse &lhs, const DotUse &rhs) {
    return lhs.row.getRate() > rhs.row.getRate();
  });
  return form.uses.empty() ? std::nullopt : std::optional(form);
}

bool ProductForm::isBatch(unsigned loop) const {
  return nn::usesLoop(columnOperand, loop);
}

int64_t ProductForm::getStepBytes(const DotUse &use) const {
  return use.row.getDepth() *
         getStorageSize(nn::getElementType(columnOperand.getSource()));
}

} // namespace lapidary::cpu
