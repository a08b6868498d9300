#include "dialects/exec/ExecOps.h"

#include "dialects/nn/Formula.h"
#include "dialects/nn/Storage.h"

// The generated parsers and printers use the `custom<Expr>` directive of `nn`.
using namespace lapidary::nn;

#include "dialects/exec/ExecDialect.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/exec/ExecOps.cpp.inc"

namespace lapidary::exec {

void ExecDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialects/exec/ExecOps.cpp.inc"
      >();
}

MemRefType getBufferType(Type element) {
  return MemRefType::get({ShapedType::kDynamic}, element);
}

Value getRoot(Value buffer) {
  while (auto view = buffer.getDefiningOp<ViewOp>())
    buffer = view.getSource();
  return buffer;
}

ProgramOp getProgram(ModuleOp module) {
  return *module.getOps<ProgramOp>().begin();
}

SmallVector<LaunchOp> getLaunches(ModuleOp module) {
  return collect<LaunchOp>(getProgram(module));
}

bool KernelOp::isRoutine() { return isa<YieldOp>(getBody()->back()); }

StoreOp KernelOp::getStore() { return cast<StoreOp>(getBody()->back()); }

LogicalResult KernelOp::verifyRegions() {
  if (isRoutine())
    return success();
  auto store = dyn_cast<StoreOp>(getBody()->back());
  if (!store || store.getBuffer() != getBody()->getArguments().back() ||
      !store.getBuffer().hasOneUse())
    return emitOpError() << "must end with the only use of its last buffer, an "
                            "'exec.store'";
  Type expected = getComputeType(nn::getElementType(store.getBuffer()));
  if (store.getValue().getType() != expected)
    return store.emitOpError() << "must be given " << expected;
  return success();
}

LogicalResult ProgramOp::verifyRegions() {
  for (Operation *op : collect<Operation *>(*this))
    if (!isa_and_present<ExecDialect>(op->getDialect()) &&
        (!isa<RequireOp, DefineSizeOp, ReadSizeOp, DrawOp, IfOp, LoopOp,
              PassOp>(op) ||
         op->getNumResults() != 0))
      return op->emitOpError() << "cannot run on the host";
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  auto kernel =
      symbolTable.lookupNearestSymbolFrom<KernelOp>(*this, getKernelAttr());
  if (!kernel)
    return emitOpError() << "launches " << getKernelAttr()
                         << ", which is no kernel";
  if (!llvm::equal(getBuffers().getTypes(),
                   kernel.getBody()->getArgumentTypes()))
    return emitOpError() << "has buffers that " << getKernelAttr()
                         << " does not take";
  if (getSymbols().value_or(ArrayRef<Expr>()).size() !=
      getValues().value_or(ArrayRef<Expr>()).size())
    return emitOpError() << "must have a value for each of its symbols";
  return success();
}

} // namespace lapidary::exec
