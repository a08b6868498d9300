#include "passes/plan/Work.h"

#include "dialects/nn/Demand.h"
#include "dialects/nn/State.h"
#include "dialects/nn/Storage.h"
#include "passes/plan/Footprint.h"
#include "passes/plan/Placement.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/CastInterfaces.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace lapidary {

using llvm::SmallBitVector;

namespace {

/// Where in a formula or a routine a block is.
struct Context {
  Shape extents;
  /// How often the statements round it run it, as far as that is known.
  Expr repeats = 1;
  bool hasOpenLoop = false;
  /// Whether its operations are arithmetic that is sure to be done.
  bool counts = true;
};

/// Goes once through a map or a routine.
class Tally {
public:
  explicit Tally(Operation *owner) : owner(owner) {
    visit(owner->getRegion(0).front(), {Shape(nn::getOwnExtents(owner))});
  }

  Expr getFlops() const { return isProduct ? products : products + others; }
  Location findChief() const;

  /// By the tensor that is loaded, or the argument that is written.
  llvm::MapVector<Value, SmallVector<Access>> loads, writes;
  DenseSet<Value> writtenInOpenLoops;

private:
  void visit(Block &block, const Context &context);
  void visitReduction(nn::ReduceOp reduce, const Context &context);
  void visitStatement(Operation *op, Context context);
  SmallBitVector getLoops(ValueRange values, const Context &context) const;

  Operation *owner;
  /// The loops on which a value depends. What is not here depends on all.
  DenseMap<Value, SmallBitVector> loopsUsed;
  Expr products, others;
  /// Whether each element of a map has a sum of products of its own.
  bool isProduct = false;
  llvm::MapVector<Location, int64_t> operationCounts;
};

} // namespace

static int64_t countFlops(Operation *op) {
  if (!isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
      isa<arith::ConstantOp, CastOpInterface>(op))
    return 0;
  return isa<math::FmaOp>(op) ? 2 : 1;
}

SmallBitVector Tally::getLoops(ValueRange values,
                               const Context &context) const {
  SmallBitVector loops(context.extents.size());
  for (Value value : values) {
    auto found = loopsUsed.find(value);
    if (found != loopsUsed.end())
      loops |= found->second;
    else if (!isa<nn::TensorType>(value.getType()))
      loops.set();
  }
  return loops;
}

void Tally::visitReduction(nn::ReduceOp reduce, const Context &context) {
  if (nn::getDemand(reduce))
    return;
  bool multiplies = reduce.isDot() || reduce.isAttend();
  Context inner = context;
  llvm::append_range(inner.extents, reduce.getExtents());
  inner.counts &= !multiplies;
  visit(*reduce.getBody(), inner);

  SmallBitVector loops = getLoops(reduce.getYielded(), inner);
  loops.resize(context.extents.size());
  loopsUsed[reduce] = loops;
  Expr results = countSteps(loops, context.extents);
  Expr terms = results * product(reduce.getExtents()) * context.repeats;
  // Scaling the sums of blocks is part of dequantizing, and does not count.
  if (reduce.isAttend() || (reduce.isDot() && !nn::findDot(reduce)))
    products += terms * 2;
  else if (context.counts && !multiplies)
    others += terms;
  isProduct |= multiplies && isa<nn::MapOp>(owner) &&
               results == product(nn::getOwnExtents(owner));
}

/// A bound of a loop, if it is the same in every task.
static std::optional<Expr> findBound(Value bound) {
  if (APInt number; matchPattern(bound, m_ConstantInt(&number)))
    return number.getSExtValue();
  auto index = bound.getDefiningOp<nn::IndexOp>();
  if (!index || findLoops(index.getValue(), nn::getLoopExtents(index)).any())
    return std::nullopt;
  return index.getValue();
}

void Tally::visitStatement(Operation *op, Context context) {
  auto loop = dyn_cast<scf::ForOp>(op);
  std::optional<Expr> begin, end;
  if (loop) {
    begin = findBound(loop.getLowerBound());
    end = findBound(loop.getUpperBound());
  }
  if (begin && end)
    context.repeats *= max(*end - *begin, 0);
  else if (isa<scf::IfOp>(op))
    context.counts = false;
  else
    context.hasOpenLoop = true;
  for (Region &region : op->getRegions())
    for (Block &block : region)
      visit(block, context);
}

void Tally::visit(Block &block, const Context &context) {
  auto describe = [&](auto access) {
    return Access{Index(access.getIndices()), context.extents,
                  getLoops(access.getVariables(), context), context.repeats};
  };
  for (Operation &op : block) {
    if (auto reduce = dyn_cast<nn::ReduceOp>(op)) {
      visitReduction(reduce, context);
      continue;
    }
    if (op.getNumRegions() != 0) {
      visitStatement(&op, context);
      continue;
    }
    if (auto load = dyn_cast<nn::LoadOp>(op))
      loads[load.getSource()].push_back(describe(load));
    if (auto write = dyn_cast<nn::WriteOp>(op)) {
      writes[write.getBuffer()].push_back(describe(write));
      if (context.hasOpenLoop)
        writtenInOpenLoops.insert(write.getBuffer());
    }
    if (op.getNumResults() == 0 || isa<nn::ReadOp>(op))
      continue;
    SmallBitVector loops = getLoops(op.getOperands(), context);
    nn::forEachExpr(&op, [&](const Expr &expr) {
      loops |= findLoops(expr, context.extents);
    });
    for (Value result : op.getResults())
      loopsUsed[result] = loops;
    int64_t flops = countFlops(&op);
    if (flops != 0 && context.counts)
      others += countSteps(loops, context.extents) * context.repeats * flops;
    if (flops != 0)
      operationCounts[op.getLoc()] += flops;
  }
}

/// A product comes first, then a reduction, then the most operations.
Location Tally::findChief() const {
  SmallVector<nn::ReduceOp> reductions = nn::collect<nn::ReduceOp>(owner);
  for (nn::ReduceOp reduce : reductions)
    if (reduce.isDot() || reduce.isAttend())
      return reduce.getLoc();
  if (!reductions.empty())
    return reductions.front().getLoc();
  if (operationCounts.empty())
    return owner->getLoc();
  return llvm::max_element(operationCounts, llvm::less_second())->first;
}

static Expr countBytesTouched(Value tensor, ArrayRef<Access> accesses) {
  return countTouched(nn::getShape(tensor), accesses) *
         getStorageSize(nn::getElementType(tensor));
}

Work countWork(Operation *op) {
  Tally tally(op);
  Work work{tally.getFlops(), {}, 0, tally.findChief()};
  for (nn::LoadOp load : nn::collect<nn::LoadOp>(op)) {
    Value source = load.getSource();
    if (auto [entry, isNew] = work.reads.try_emplace(source); isNew) {
      entry->second = countBytesTouched(source, tally.loads[source]);
      work.bytes += entry->second;
    }
  }
  // A routine changes its operands where they lie, and perhaps only in part.
  for (OpResult result : op->getResults()) {
    unsigned number = result.getResultNumber();
    Value updated = number < op->getNumOperands()
                        ? op->getRegion(0).getArgument(number)
                        : Value();
    // The open loop over a cache's rows takes one step, but for padding.
    bool isBounded =
        !tally.writtenInOpenLoops.contains(updated) || nn::findCarry(result);
    work.bytes += updated && isBounded
                      ? countBytesTouched(result, tally.writes[updated])
                      : countBytes(result);
  }
  return work;
}

/// Every operation in a formula, with a multiply-add as two.
static Expr countOperations(Operation *op, ArrayRef<Expr> extents) {
  // Attention counts by its two products, as is the custom.
  bool isAttention = isa<nn::ReduceOp>(op) && nn::findDot(op);
  Expr count;
  for (Operation &nested : op->getRegion(0).front()) {
    if (auto reduce = dyn_cast<nn::ReduceOp>(nested)) {
      SmallBitVector used = nn::getLoopsUsed(reduce);
      Shape loops(reduce.getExtents());
      for (unsigned loop : used.set_bits())
        loops.push_back(nn::getLoopExtents(reduce)[loop]);
      count += countOperations(reduce, loops) +
               product(loops) * std::ssize(reduce.getYielded());
    } else if (!isa<nn::NNDialect>(nested.getDialect()) &&
               !isa<arith::ConstantOp, arith::ExtSIOp, arith::ExtUIOp>(
                   nested) &&
               !isAttention) {
      count += product(extents);
    }
  }
  return count;
}

/// A guess at the ops that one task of a routine runs, whose loops may be as
/// long as the data says.
static int64_t guessOperations(Operation *op) {
  constexpr int64_t usualSteps = 16;
  int64_t count = 1;
  if (auto reduce = dyn_cast<nn::ReduceOp>(op); reduce && nn::getDemand(reduce))
    return count;
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      count += guessOperations(&nested);
  return isa<LoopLikeOpInterface, nn::ReduceOp>(op) ? count * usualSteps
                                                    : count;
}

Expr guessEffort(Operation *op) {
  ArrayRef<Expr> extents = nn::getOwnExtents(op);
  return isa<nn::MapOp>(op) ? countOperations(op, extents)
                            : product(extents) * guessOperations(op);
}

} // namespace lapidary
