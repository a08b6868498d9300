#include "codegen_x86/Kernels.h"

#include "codegen/Lowering.h"
#include "codegen_x86/Schedules.h"

namespace lapidary::x86 {

void emitKernel(exec::KernelOp kernel, const Cpu &cpu, StringRef name,
                ModuleOp module) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), module.getBody());
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  auto function = LLVM::LLVMFuncOp::create(
      b, name,
      LLVM::LLVMFunctionType::get(
          b.getI32Type(), {pointer, pointer, b.getI64Type(), b.getI64Type()}));
  function.setVisibility_(LLVM::Visibility::Hidden);
  function.addEntryBlock(b);
  // The two tables are the kernel's to read alone, so loads from them can leave
  // loops.
  for (unsigned table : {0, 1})
    function.setArgAttr(table, LLVM::LLVMDialect::getNoAliasAttrName(),
                        b.getUnitAttr());

  Emitter e(kernel, cpu, function);
  if (!scheduleProduct(e) && !scheduleWindow(e))
    scheduleRows(e);
  e.finish();
}

namespace {

struct ConvertExecToX86
    : PassWrapper<ConvertExecToX86, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ConvertExecToX86)

  ConvertExecToX86() = default;
  ConvertExecToX86(const ConvertExecToX86 &other) : PassWrapper(other) {}
  StringRef getArgument() const override { return "convert-exec-to-x86"; }
  StringRef getDescription() const override {
    return "Generates vector code for each kernel";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    addCodeDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    for (Operation *op :
         llvm::to_vector(llvm::make_pointer_range(*module.getBody()))) {
      if (auto kernel = dyn_cast<exec::KernelOp>(op))
        emitKernel(kernel, Cpu::atLevel(std::clamp(level.getValue(), 2, 4)),
                   kernel.getSymName(), module);
      op->erase();
    }
  }

  Option<int> level{*this, "level",
                    llvm::cl::desc("The x86-64 level: 2, 3 or 4"),
                    llvm::cl::init(3)};
};

} // namespace

std::unique_ptr<Pass> createConvertExecToX86() {
  return std::make_unique<ConvertExecToX86>();
}

} // namespace lapidary::x86
