#include "dialects/exec/ExecOps.h"

#include "dialects/nn/Formula.h"
#include "dialects/nn/Sizes.h"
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
  addScheduleOps();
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

SmallVector<SizeSymbol> KernelOp::getDefinedSizes() {
  return SmallVector<SizeSymbol>(getSizes());
}

int64_t KernelOp::getTypical(const Expr &expr) {
  return Sizes(getSizes()).getTypical(expr);
}

SizeRange KernelOp::getRange(const Expr &expr) {
  return Sizes(getSizes()).getRange(expr);
}

LogicalResult KernelOp::verifyRegions() {
  if (failed(verifySizes(*this)))
    return failure();
  if (isRoutine())
    return success();
  auto store = dyn_cast<StoreOp>(getBody()->back());
  if (!store || store.getBuffer() != getBody()->getArguments().back() ||
      !store.getBuffer().hasOneUse())
    return emitOpError() << "must end with the only use of its last buffer, an "
                            "'exec.store'";
  Type expected = getComputeType(nn::getElementType(store.getBuffer()));
  if (store.getValue().getType() != expected)
    return store.emitOpError() << "must be given " << expected << ", not "
                               << store.getValue().getType();
  return success();
}

LogicalResult ProgramOp::verifyRegions() {
  for (Operation *op : collect<Operation *>(*this))
    if (!isa_and_present<ExecDialect>(op->getDialect()) &&
        (!isa<SizeDefiner, RequireOp, PassOp>(op) || op->getNumResults() != 0))
      return op->emitOpError() << "cannot run on the host";
  return verifySizes(*this);
}

/// Checks that no launch takes a kernel beyond the sizes that it is made for.
LogicalResult ProgramOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  Sizes sizes(getOperation());
  for (LaunchOp launch : collect<LaunchOp>(*this)) {
    auto kernel = symbolTable.lookupNearestSymbolFrom<KernelOp>(
        *this, launch.getKernelAttr());
    if (!kernel)
      continue;
    for (auto [taken, value] : llvm::zip(kernel.getSizes(), launch.getSizes()))
      if (SizeRange range = sizes.getRange(value); !taken.range.contains(range))
        return launch.emitOpError()
               << "gives '" << value.str() << "', from " << range.min << " to "
               << range.max << ", for '" << taken.getExpr().str() << "', from "
               << taken.range.min << " to " << taken.range.max;
  }
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  auto kernel =
      symbolTable.lookupNearestSymbolFrom<KernelOp>(*this, getKernelAttr());
  if (!kernel)
    return emitOpError() << "launches " << getKernelAttr()
                         << ", which is no kernel";
  TypeRange given = getBuffers().getTypes(),
            taken = kernel.getBody()->getArgumentTypes();
  if (given != taken)
    return emitOpError() << "has the buffers (" << given << "), but "
                         << getKernelAttr() << " takes (" << taken << ")";
  if (getSizes().size() != kernel.getSizes().size())
    return emitOpError() << "has " << getSizes().size() << " sizes, but "
                         << getKernelAttr() << " takes "
                         << kernel.getSizes().size();
  return success();
}

} // namespace lapidary::exec
