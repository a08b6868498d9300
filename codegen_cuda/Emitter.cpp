// Threads, and how they work together. Global memory is in Accesses.cpp.

#include "codegen_cuda/Emitter.h"

#include "codegen/LongSum.h"
#include "dialects/nn/Formula.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace lapidary::cuda {

static bool hasChecks(exec::KernelOp kernel) {
  return !nn::collect<nn::CheckIndexOp>(kernel).empty();
}

static Block *addFunction(exec::KernelOp kernel, StringRef name,
                          gpu::GPUModuleOp module) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), module.getBody());
  Type pointer = b.getType<LLVM::LLVMPointerType>(NVVM::kGlobalMemorySpace);
  SmallVector<Type> parameters(kernel.getBody()->getNumArguments(), pointer);
  parameters.append(kernel.getSizes().size(), b.getI64Type());
  if (hasChecks(kernel))
    parameters.push_back(pointer);
  auto function =
      gpu::GPUFuncOp::create(b, name, b.getFunctionType(parameters, {}));
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
  return &function.front();
}

Emitter::Emitter(exec::KernelOp kernel, const Gpu &gpu,
                 exec::ScheduleOp schedule, ArrayRef<Argument> arguments,
                 StringRef name, gpu::GPUModuleOp module)
    : FormulaEmitter(kernel, addFunction(kernel, name, module), /*sizes=*/{},
                     {.hasHalfConversions = true}),
      gpu(gpu), threads(static_cast<int64_t>(schedule.getThreads())),
      function(getBlock()->getParentOp()), arguments(arguments) {
  preferNarrowIndices();
  if (std::optional<uint64_t> resident = schedule.getResident())
    function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                      getI32IntegerAttr(static_cast<int32_t>(*resident)));
  ValueRange parameters = getBlock()->getArguments();
  buffers = parameters.take_front(arguments.size());
  for (auto [symbol, value] :
       llvm::zip(kernel.getSymbols(), parameters.drop_front(buffers.size())))
    assign(symbol, value);
}

Index Emitter::launch(ArrayRef<Expr> grid) {
  Index block = launchEarly(grid);
  awaitEarlier();
  return block;
}

Index Emitter::launchEarly(ArrayRef<Expr> grid, int64_t together) {
  cluster = together;
  blocks = product(grid);
  if (cluster > 1)
    function->setAttr(
        NVVM::NVVMDialect::getClusterDimAttrName(),
        getDenseI32ArrayAttr({static_cast<int32_t>(cluster), 1, 1}));
  function.setKnownBlockSize({{static_cast<int32_t>(threads), 1, 1}});
  auto name = [&](Value index, const Expr &extent) {
    return bind(arith::IndexCastOp::create(*this, getI64Type(), index), extent);
  };
  thread = name(gpu::ThreadIdOp::create(*this, gpu::Dimension::x), threads);
  // No grid is larger, and so the index is split in 32 bits where it can be.
  return split(name(gpu::BlockIdOp::create(*this, gpu::Dimension::x),
                    blocks.getConstant() ? blocks : INT32_MAX),
               grid);
}

void Emitter::awaitEarlier() {
  if (!gpu.variant.getOverlaps())
    return;
  NVVM::GriddepcontrolWaitOp::create(*this);
  NVVM::GriddepcontrolLaunchDependentsOp::create(*this);
}

Emitter::Values Emitter::emitAssembly(const Twine &text, ValueRange operands,
                                      ValueRange inputs) {
  SmallVector<std::string> constraints(operands.size(), "=f");
  constraints.append(inputs.size(), "l");
  for (size_t tied : llvm::seq(operands.size()))
    constraints.push_back(std::to_string(tied));
  constraints.emplace_back("~{memory}");
  SmallVector<Type, 1> result;
  if (!operands.empty())
    result.push_back(LLVM::LLVMStructType::getLiteral(
        getContext(), llvm::to_vector(operands.getTypes())));
  Values all = inputs;
  llvm::append_range(all, operands);
  auto op = LLVM::InlineAsmOp::create(
      *this, result, all, text.str(), llvm::join(constraints, ","),
      /*has_side_effects=*/true, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, /*asm_dialect=*/nullptr,
      /*operand_attrs=*/nullptr);
  return llvm::map_to_vector(
      llvm::seq(std::ssize(operands)), [&](int64_t i) -> Value {
        return LLVM::ExtractValueOp::create(*this, op.getRes(), i);
      });
}

void Emitter::keepLoop() { emitAssembly(".pragma \"nounroll\";"); }

void Emitter::finish() { gpu::ReturnOp::create(*this); }

void Emitter::reportFailure(Scalar failed) {
  auto op = scf::IfOp::create(*this, failed.getValue());
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.thenBlock());
  LLVM::StoreOp::create(*this, Scalar::integer(*this, getI32Type(), 1),
                        function.getArguments().back());
}

Emitter::Values
Emitter::deal(const Expr &count, int64_t workers, const Expr &worker,
              ValueRange initial,
              function_ref<Values(const Expr &, ValueRange)> body) {
  // With no loop, what one pass over a row has loaded serves the next.
  constexpr int64_t longestUnrolled = 4;
  Expr rounds = ceilDiv(count, workers);
  if (!rounds.getConstant() || rounds.getOffset() > longestUnrolled)
    return loop(0,
                floorDiv(count - worker + workers - 1, workers, getExtents()),
                rounds, initial, [&](const Expr &round, ValueRange carried) {
                  return body(round * workers + worker, carried);
                });
  Values values = initial;
  for (int64_t round : llvm::seq(rounds.getOffset())) {
    Expr i = round * workers + worker;
    values = when(count - 1 - i, values, [&] { return body(i, values); });
  }
  return values;
}

void Emitter::deal(const Expr &count, int64_t workers, const Expr &worker,
                   function_ref<void(const Expr &)> body) {
  deal(count, workers, worker, {}, [&](const Expr &i, ValueRange) {
    body(i);
    return Values();
  });
}

Value Emitter::emitReduction(nn::ReduceOp reduce, Point &point) {
  reduceInOrder(*this, reduce, point);
  return point.values[reduce];
}

Array Emitter::allocateShared(Value scratch) {
  // A swizzled tile repeats its pattern every so many bytes.
  constexpr int64_t alignment = 1024;
  constexpr StringLiteral name = "shared";
  auto module = function->getParentOfType<gpu::GPUModuleOp>();
  auto shared = module.lookupSymbol<LLVM::GlobalOp>(name);
  if (!shared) {
    auto b = ImplicitLocOpBuilder::atBlockBegin(getLoc(), module.getBody());
    shared = LLVM::GlobalOp::create(b, LLVM::LLVMArrayType::get(getI8Type(), 0),
                                    /*isConstant=*/false,
                                    LLVM::Linkage::External, name, Attribute(),
                                    alignment, NVVM::kSharedMemorySpace);
  }
  auto op = scratch.getDefiningOp<exec::ScratchOp>();
  int64_t start = sharedInUse;
  sharedInUse +=
      static_cast<int64_t>(llvm::alignTo(op.countBytes(), vectorBytes));
  sharedBytes = std::max(sharedBytes, sharedInUse);
  return {advance(LLVM::AddressOfOp::create(*this, shared), getI8Type(), start),
          op.getType().getElementType()};
}

Array Emitter::inBlock(const Array &array, int64_t rank) {
  Type pointer =
      getType<LLVM::LLVMPointerType>(NVVM::kSharedClusterMemorySpace);
  auto mapped = LLVM::CallIntrinsicOp::create(
      *this, pointer, getStringAttr("llvm.nvvm.mapa.shared.cluster"),
      ValueRange{array.base, Scalar::integer(*this, getI32Type(), rank)});
  return {mapped.getResult(0), array.type};
}

void Emitter::closeCopies() {
  if (gpu.variant.getCopiesAsync())
    NVVM::CpAsyncCommitGroupOp::create(*this);
}

void Emitter::awaitCopies(int64_t pending, bool forGroups) {
  if (gpu.variant.getCopiesAsync())
    NVVM::CpAsyncWaitGroupOp::create(*this, pending);
  if (forGroups)
    emitAssembly("fence.proxy.async.shared::cta;");
  barrier();
}

Scalar Emitter::exchange(Scalar value, int64_t mask) {
  auto shuffle = [&](Value word) {
    return Scalar(*this, gpu::ShuffleOp::create(*this, word,
                                                static_cast<int32_t>(mask),
                                                warpSize, gpu::ShuffleMode::XOR)
                             .getShuffleResult());
  };
  Type type = value.getType(), word = getIntegerType(32, /*isSigned=*/false);
  if (type.isF32())
    return shuffle(value);
  if (value.getWidth() <= 32)
    return shuffle(value.to(word)).to(type);
  Scalar bits = value.bitsAs(getI64Type());
  auto half = [&](int shift) {
    return shuffle((bits >> shift).to(word)).to(word).to(getI64Type()) << shift;
  };
  Scalar low = half(0);
  return (low | half(32)).bitsAs(type);
}

} // namespace lapidary::cuda
