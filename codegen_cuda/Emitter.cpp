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

Emitter::Emitter(exec::KernelOp kernel, const Gpu &gpu, int64_t threads,
                 ArrayRef<int64_t> alignments, StringRef name,
                 gpu::GPUModuleOp module)
    : FormulaEmitter(kernel, addFunction(kernel, name, module), /*sizes=*/{},
                     {.hasHalfConversions = true}, /*libraryPrefix=*/"__nv_"),
      gpu(gpu), threads(threads), function(getBlock()->getParentOp()),
      alignments(alignments) {
  preferNarrowIndices();
  ValueRange parameters = getBlock()->getArguments();
  buffers = parameters.take_front(alignments.size());
  for (auto [symbol, value] :
       llvm::zip(kernel.getSymbols(), parameters.drop_front(buffers.size())))
    assign(symbol, value);
}

Index Emitter::launch(ArrayRef<Expr> grid) {
  blocks = product(grid);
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
  auto op = scratch.getDefiningOp<exec::ScratchOp>();
  int64_t start = sharedInUse;
  sharedInUse +=
      static_cast<int64_t>(llvm::alignTo(op.countBytes(), vectorBytes));
  auto bytes = LLVM::LLVMArrayType::get(getI8Type(), sharedInUse);
  if (!shared) {
    ImplicitLocOpBuilder b(getLoc(), function);
    shared = LLVM::GlobalOp::create(
        b, bytes, /*isConstant=*/false, LLVM::Linkage::Internal,
        (function.getName() + "_shared").str(), Attribute(), vectorBytes,
        NVVM::kSharedMemorySpace);
  }
  if (cast<LLVM::LLVMArrayType>(shared.getGlobalType()).getNumElements() <
      bytes.getNumElements())
    shared.setGlobalType(bytes);
  return {advance(LLVM::AddressOfOp::create(*this, shared), getI8Type(), start),
          op.getType().getElementType()};
}

void Emitter::closeCopies() {
  if (gpu.variant.getCopiesAsync())
    NVVM::CpAsyncCommitGroupOp::create(*this);
}

void Emitter::awaitCopies(int64_t pending) {
  if (gpu.variant.getCopiesAsync())
    NVVM::CpAsyncWaitGroupOp::create(*this, pending);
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
