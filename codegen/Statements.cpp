#include "codegen/Statements.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

namespace lapidary {

static void emitBlock(FormulaEmitter &e, Block &block, Point &point);

/// A loop or a branch carries no values, so its copy differs only in what its
/// blocks hold.
static void emitControlFlow(FormulaEmitter &e, Operation *op, Point &point) {
  auto getOperands = [&](Operation *user) {
    return llvm::map_to_vector(user->getOperands(), [&](Value operand) {
      return e.get(operand, point).getValue();
    });
  };
  Operation *copy = op->cloneWithoutRegions();
  copy->setOperands(getOperands(op));
  e.insert(copy);
  OpBuilder::InsertionGuard guard(e);
  for (auto [from, to] :
       llvm::zip_equal(op->getRegions(), copy->getRegions())) {
    if (from.empty())
      continue;
    Block *block = e.createBlock(&to);
    for (BlockArgument index : from.getArguments())
      point.values[index] = block->addArgument(index.getType(), index.getLoc());
    e.inScope([&] { emitBlock(e, from.front(), point); });
    Operation *terminator = from.front().getTerminator();
    e.clone(*terminator)->setOperands(getOperands(terminator));
  }
}

static void emitBlock(FormulaEmitter &e, Block &block, Point &point) {
  for (Operation &statement : block.without_terminator()) {
    TypeSwitch<Operation *>(&statement)
        .Case([&](nn::VariableOp op) {
          Type type = getMemoryType(nn::getElementType(op));
          if (point.lanes > 1)
            type = VectorType::get(point.lanes, type);
          point.values[op] = e.allocateStack(type, 1);
        })
        .Case([&](nn::WriteOp op) {
          Value stored = e.codec.encode(e.get(op.getValue(), point),
                                        nn::getElementType(op.getBuffer()));
          // A vector may start at any element.
          LLVM::StoreOp::create(e, e.splat({e, stored}, point),
                                e.locate(op, point),
                                /*alignment=*/point.lanes == 1 ? 0 : 1);
        })
        .Case<scf::ForOp, scf::IfOp, scf::WhileOp>(
            [&](Operation *op) { emitControlFlow(e, op, point); })
        .Default([&](Operation *op) { e.get(op->getResult(0), point); });
  }
}

void emitTask(FormulaEmitter &e, Point task) {
  emitBlock(e, *e.kernel.getBody(), task);
}

} // namespace lapidary
