#include "codegen/cpu/ProductForm.h"

#include "codegen/FormulaEmitter.h"
#include "codegen/LongSum.h"
#include "dialects/nn/Demand.h"
#include "dialects/nn/Factor.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Precision.h"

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
  if (row.getGroup() > 1 && !block)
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

bool DotUse::widensRows() const {
  if (!(splitsPairs() || fallback) || steps.empty() ||
      steps.back().getConstant().value_or(0) == 0)
    return false;
  // The innermost steps are read as vectors. They may be a window's taps, if a
  // pair is all its channels.
  nn::LoadOp rows = lhs;
  unsigned pair = nn::getLoopExtents(rows).size() - 1;
  return nn::getElementType(rows.getSource()).isBF16() &&
         readsRun(rows, {pair, pair - 1}, /*group=*/2,
                  /*column=*/pair - steps.size() - 1);
}

static bool hasTypes(nn::ReduceOp dot, Type lhs, Type rhs, Type sum) {
  auto factors = nn::getStoredFactors(dot);
  return factors && dot.getType() == sum && factors->first.type == lhs &&
         factors->second.type == rhs;
}

/// For stored factors. A group is the innermost loop, and the groups of
/// neighbouring columns lie side by side.
static std::optional<DotUse> matchGroups(const ProductForm &form,
                                         target::DotAttr row, int64_t lanes) {
  auto factors = nn::getStoredFactors(form.dot);
  if (!form.columns.getConstant())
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

/// The plain row of `variant`, as it takes a pair in a step.
static target::DotAttr getPairRow(target::VariantAttr variant) {
  target::DotAttr plain =
      *llvm::find_if(variant.getDots(), std::mem_fn(&target::DotAttr::isPlain));
  return target::DotAttr::get(
      plain.getContext(), plain.getName(), plain.getFeature(), /*lhs=*/{},
      /*rhs=*/{}, /*sum=*/{}, /*rows=*/1, plain.getColumns(), /*depth=*/2,
      /*group=*/2, plain.getRate(), plain.getTiles(),
      llvm::divideCeilSigned(plain.getUnroll(), 2), /*flushes=*/false);
}

/// A matrix unit reads the lines of a panel as one run. It checks only the
/// rows, and keeps each sum in one accumulator.
static bool suitsUnit(const ProductForm &form, const DotUse &use) {
  nn::LoadOp rhs = use.rhs;
  ArrayRef<Expr> loops = form.dot.getExtents();
  int64_t steps = product(use.steps).getConstant().value_or(0);
  for (size_t loop : llvm::seq(use.steps.size()))
    if (rhs.getIndices()[0].getStride(form.kernel.getExtents().size() + loop) !=
        product(loops.drop_front(loop + 1)) * use.row.getColumns())
      return false;
  // An instruction sums each half of its pairs apart, and then adds the two.
  return steps > 0 && form.columns != 0 &&
         (!use.isGuarded || (form.dot->hasAttr(nn::noTinyWeightsAttrName) &&
                             use.getStride() + 1 + steps <= mostRoundings));
}

/// The factors must have the row's types.
static std::optional<DotUse> matchInstruction(const ProductForm &form,
                                              target::DotAttr row,
                                              target::VariantAttr variant) {
  bool takesSmallPairs = DotUse{row}.takesSmallPairs();
  Type rhs = takesSmallPairs ? Builder(form.dot).getI8Type() : row.getRhs();
  if (!hasTypes(form.dot, row.getLhs(), rhs, row.getSum()))
    return std::nullopt;
  int64_t lanes = variant.getLanes(row.getSum());
  std::optional<DotUse> use = matchGroups(form, row, lanes);
  if (!use)
    return std::nullopt;
  use->isInUnit = row.getRows() > 1 && row.getRows() * row.getColumns() > lanes;
  use->isGuarded =
      row.getFlushes() && !form.dot->hasAttr(nn::approximateAttrName);
  use->isPacked =
      use->isMatrix() ||
      (takesSmallPairs && !form.dot->hasAttr(nn::smallPairsAttrName));
  if (use->isInUnit)
    return suitsUnit(form, *use) ? use : std::nullopt;
  // A quantizer scales each filter to the whole byte, so a short one usually
  // has an excess in most steps. To widen its bytes is then faster, and also
  // where the runs are too short to pay for a loop over each one's excess.
  constexpr int64_t mostWidenedSteps = 24, longestWidenedRun = 4;
  if (use->splitsExcess() && (isAtMost(product(use->steps), mostWidenedSteps) ||
                              isAtMost(use->steps.back(), longestWidenedRun)))
    return std::nullopt;
  if (!use->isGuarded || use->isMatrix())
    return use;
  use->fallback = getPairRow(variant);
  use->checksColumns = !form.dot->hasAttr(nn::noTinyWeightsAttrName);
  return use->widensRows() ? use : std::nullopt;
}

/// The same for the sum of a `block`, whose codes need only fit the row's
/// types, in either order.
static std::optional<DotUse> matchBlock(const ProductForm &form,
                                        nn::ReduceOp block, target::DotAttr row,
                                        int64_t lanes) {
  auto lhs = nn::StoredCode::match(block.getYielded()[0]),
       rhs = nn::StoredCode::match(block.getYielded()[1]);
  Shape steps(block.getExtents());
  int64_t group = row.getGroup();
  if (!lhs || !rhs || lhs->bits != 8 || row.isPlain() || row.getRows() > 1 ||
      row.getDepth() != group || !product(steps).getConstant() ||
      steps.empty() || steps.pop_back_val() != group ||
      !form.columns.getConstant())
    return std::nullopt;
  bool swaps = !lhs->fits(row.getLhs()) || !rhs->fits(row.getRhs());
  if (swaps && (!lhs->fits(row.getRhs()) || !rhs->fits(row.getLhs())))
    return std::nullopt;

  unsigned column = form.kernel.getExtents().size() - 1;
  unsigned last = nn::getLoopExtents(block).size() + steps.size();
  if (!readsRun(lhs->load, last, group, column) ||
      !readsRun(rhs->load, last, group, column) ||
      nn::usesLoop(lhs->load, column) ||
      getVectorStride(rhs->load, column, lanes) != group ||
      rhs->shift.contains([&](const Atom &atom) {
        return atom.kind == Atom::Loop &&
               (atom.id <= column || atom.id == last);
      }))
    return std::nullopt;
  return DotUse{row, Shape(form.dot.getExtents()), rhs->load, lhs->load,
                BlockUse{block, steps, *rhs, swaps}};
}

/// The plain row takes columns that are made of vectors, and of elements that a
/// whole vector shares; or else pairs of bfloat16.
static std::optional<DotUse> matchPlain(const ProductForm &form,
                                        target::DotAttr row,
                                        target::VariantAttr variant) {
  int64_t lanes = variant.getLanes(form.dot.getType());
  Builder b(form.dot);
  for (Type lhs : {b.getBF16Type(), b.getF32Type()})
    if (hasTypes(form.dot, lhs, b.getBF16Type(), b.getF32Type()))
      if (auto use = matchGroups(form, getPairRow(variant), lanes))
        return use;
  unsigned column = form.kernel.getExtents().size() - 1;
  for (nn::LoadOp load : form.columnLoads)
    if (std::optional<Expr> stride = getVectorStride(load, column, lanes);
        stride != 1 && (stride != 0 || load == form.columnOperand))
      return std::nullopt;
  return DotUse{row, Shape(form.dot.getExtents()), form.columnOperand};
}

/// Whether one widened copy of the columns can serve all rows.
static bool canWidenOnce(const ProductForm &form) {
  if (!form.widensColumns() || form.dot.getExtents().empty())
    return false;
  if (nn::findDot(form.dot))
    return true;
  llvm::SmallBitVector used = nn::getLoopsUsed(form.getColumnFactor());
  return llvm::all_of(
      llvm::seq(form.kernel.getExtents().size() - 1),
      [&](unsigned loop) { return form.isBatch(loop) || !used.test(loop); });
}

std::optional<ProductForm> ProductForm::match(exec::KernelOp kernel,
                                              target::VariantAttr variant) {
  nn::ReduceOp dot = kernel.isRoutine() ? nullptr : nn::findDot(kernel);
  ArrayRef<Expr> extents = kernel.getExtents();
  nn::ReduceOp block = dot ? nn::findDot(dot) : nullptr;
  if (!dot || extents.empty() || (dot.getExtents().empty() && !block) ||
      nn::collect<nn::ReduceOp>(kernel).size() != (block ? 2 : 1))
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

  auto countLoops = [](nn::LoadOp load) {
    return nn::getLoopsUsed(load).count();
  };
  ProductForm form{kernel, dot};
  form.columnLoads.assign(loads.begin(), loads.end());
  form.columnOperand =
      *llvm::max_element(loads, [&](nn::LoadOp lhs, nn::LoadOp rhs) {
        return countLoops(lhs) < countLoops(rhs);
      });
  form.columns = extents.back();
  for (auto [loop, extent] : llvm::enumerate(extents.drop_back()))
    (form.isBatch(loop) ? form.batches : form.rows).push_back(extent);
  int64_t lanes = variant.getLanes(dot.getType());
  for (target::DotAttr row : variant.getDots()) {
    std::optional<DotUse> use = block ? matchBlock(form, block, row, lanes)
                                : row.isPlain()
                                    ? matchPlain(form, row, variant)
                                    : matchInstruction(form, row, variant);
    if (!use)
      continue;
    if ((block || row.isPlain()) && !use->splitsPairs() && canWidenOnce(form))
      form.uses.emplace_back(*use).isPacked = true;
    form.uses.push_back(*use);
  }
  llvm::stable_sort(form.uses, [](const DotUse &lhs, const DotUse &rhs) {
    return lhs.row.getRate() > rhs.row.getRate();
  });
  return form.uses.empty() ? std::nullopt : std::optional(form);
}

bool ProductForm::isBatch(unsigned loop) const {
  return nn::usesLoop(columnOperand, loop);
}

Index ProductForm::merge(ArrayRef<Expr> batch, ArrayRef<Expr> within) const {
  Index index;
  const Expr *nextRow = within.begin(), *nextBatch = batch.begin();
  for (size_t loop = 0; loop + 1 < kernel.getExtents().size(); ++loop)
    index.push_back(isBatch(loop) ? *nextBatch++ : *nextRow++);
  return index;
}

int64_t ProductForm::getStepBytes(const DotUse &use) const {
  if (use.block)
    return getPackedBytes(use) * use.block->weights.bits / 8;
  return use.row.getDepth() *
         getStorageSize(nn::getElementType(columnOperand.getSource()));
}

int64_t ProductForm::getPackedBytes(const DotUse &use) const {
  if (use.block)
    return use.block->countSteps() * use.row.getDepth();
  return use.row.isPlain() ? getStorageSize(dot.getType()) : getStepBytes(use);
}

Value ProductForm::getColumnFactor() const {
  Value first = dot.getYielded()[0];
  return nn::getLoopsUsed(first).test(kernel.getExtents().size() - 1)
             ? first
             : dot.getYielded()[1];
}

bool ProductForm::widensColumns() const {
  auto stored = nn::StoredFactor::match(getColumnFactor());
  return !stored ||
         (isHalf(stored->type) && dot.getExtents().size() == 1 &&
          dot.getExtents()[0].getConstant() && columns.getConstant());
}

} // namespace lapidary::cpu
