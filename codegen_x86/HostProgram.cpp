#include "codegen_x86/HostProgram.h"

#include "codegen/CodeBuilder.h"

#include "llvm/ADT/TypeSwitch.h"

#include "runtime/program.h"

#include <cstddef>

namespace lapidary::x86 {
namespace {

/// Emits a program as straight-line calls into the runtime, each of which may
/// end the run.
class ProgramEmitter : public CodeBuilder {
public:
  ProgramEmitter(LLVM::LLVMFuncOp function, Value sizes,
                 const HostLinkage &linkage);
  void emit(Operation *op);

private:
  Value getBuffer(Operation *op);
  void launch(exec::LaunchOp op);
  void require(nn::RequireOp op);
  void read(nn::ReadSizeOp op);
  void define(const Expr &symbol, Value value);

  /// Calls the function in the field of `lapidary_host` at `offset`.
  Value call(size_t offset, Type result, ValueRange arguments);
  /// Goes on only if `succeeded`; else runs `onFailure` and returns.
  void continueIf(Value succeeded, function_ref<void()> onFailure = {});
  Value callForMemory(size_t offset, ValueRange arguments);
  void callForStatus(size_t offset, ValueRange arguments);
  /// An array of `values`, which lasts until the next one is made.
  Value makeArray(ArrayRef<Value> values);

  LLVM::LLVMFuncOp function;
  const HostLinkage &linkage;
  Value sizes;
  LLVM::AllocaOp scratch;
  DenseMap<Value, Value> buffers;
  int64_t scratchSize = 1, steps = 0, messages = 0;
};

} // namespace

static Value loadField(ImplicitLocOpBuilder &b, Value host, size_t offset) {
  Type pointer = host.getType();
  return LLVM::LoadOp::create(
      b, pointer,
      LLVM::GEPOp::create(
          b, pointer, b.getI8Type(), host,
          ArrayRef<LLVM::GEPArg>(static_cast<int32_t>(offset))));
}

ProgramEmitter::ProgramEmitter(LLVM::LLVMFuncOp function, Value sizes,
                               const HostLinkage &linkage)
    : CodeBuilder(function.getLoc(), &function.front(), sizes),
      function(function), linkage(linkage), sizes(sizes),
      scratch(allocateStack(getI64Type(), 1).getDefiningOp<LLVM::AllocaOp>()) {
  saturate();
}

Value ProgramEmitter::call(size_t offset, Type result, ValueRange arguments) {
  Value host = function.getArgument(0);
  SmallVector<Value> operands = {loadField(*this, host, offset), host};
  llvm::append_range(operands, arguments);
  auto type = LLVM::LLVMFunctionType::get(
      result, llvm::to_vector(ValueRange(operands).drop_front().getTypes()));
  return LLVM::CallOp::create(*this, type, operands).getResult();
}

void ProgramEmitter::continueIf(Value succeeded,
                                function_ref<void()> onFailure) {
  Block *failure = function.addBlock(), *next = function.addBlock();
  LLVM::CondBrOp::create(*this, succeeded, next, failure);
  setInsertionPointToEnd(failure);
  if (onFailure)
    onFailure();
  LLVM::ReturnOp::create(*this, ValueRange());
  setInsertionPointToEnd(next);
}

Value ProgramEmitter::callForMemory(size_t offset, ValueRange arguments) {
  Value memory = call(offset, getPointerType(), arguments);
  continueIf(
      LLVM::ICmpOp::create(*this, LLVM::ICmpPredicate::ne, memory,
                           LLVM::ZeroOp::create(*this, getPointerType())));
  return memory;
}

void ProgramEmitter::callForStatus(size_t offset, ValueRange arguments) {
  continueIf(Scalar(*this, call(offset, getI32Type(), arguments)) == 0);
}

Value ProgramEmitter::makeArray(ArrayRef<Value> values) {
  scratchSize = std::max(scratchSize, std::ssize(values));
  scratch.getArraySize().getDefiningOp<arith::ConstantOp>().setValueAttr(
      getI64IntegerAttr(scratchSize));
  for (auto [i, value] : llvm::enumerate(values))
    LLVM::StoreOp::create(
        *this, value, advance(scratch, getI64Type(), static_cast<int64_t>(i)));
  return scratch;
}

Value ProgramEmitter::getBuffer(Operation *op) {
  Value host = function.getArgument(0);
  auto index = [&](uint64_t position) {
    return number(static_cast<int64_t>(position));
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](exec::InputOp input) {
        return loadField(
            *this, loadField(*this, host, offsetof(lapidary_host, inputs)),
            input.getIndex() * sizeof(void *));
      })
      .Case([&](exec::ConstantOp constant) {
        return advance(loadField(*this, host, offsetof(lapidary_host, weights)),
                       getI8Type(),
                       linkage.getWeightOffset(constant.getValue()));
      })
      .Case([&](exec::ViewOp view) {
        return advance(buffers[view.getSource()], getI8Type(),
                       view.getOffset());
      })
      .Case([&](exec::ArenaOp arena) {
        return callForMemory(
            offsetof(lapidary_host, arena),
            {index(arena.getIndex()), evaluate(arena.getBytes())});
      })
      .Case([&](exec::OutputOp output) {
        auto shape = llvm::map_to_vector(
            output.getShape(),
            [&](const Expr &size) -> Value { return evaluate(size); });
        return callForMemory(offsetof(lapidary_host, output),
                             {index(output.getIndex()), makeArray(shape)});
      });
}

void ProgramEmitter::launch(exec::LaunchOp op) {
  auto operands = llvm::map_to_vector(
      op.getBuffers(), [&](Value buffer) { return buffers[buffer]; });
  if (linkage.getParameters)
    for (const Expr &parameter : linkage.getParameters(steps))
      operands.push_back(evaluate(parameter));
  callForStatus(offsetof(lapidary_host, launch),
                {number(steps++), makeArray(operands), evaluate(op.getFlops()),
                 evaluate(op.getBytes())});
}

void ProgramEmitter::require(nn::RequireOp op) {
  Value lhs = evaluate(op.getLhs()), rhs = evaluate(op.getRhs());
  continueIf(holds(op.getCondition()), [&] {
    std::string text =
        linkage.describe(op.getLoc()) + ": " + op.getMessage().str() + '\0';
    Value message = LLVM::createGlobalString(
        getLoc(), *this, "message" + std::to_string(messages++), text,
        LLVM::Linkage::Private);
    call(offsetof(lapidary_host, reject), getType<LLVM::LLVMVoidType>(),
         {message, lhs, rhs});
  });
}

void ProgramEmitter::define(const Expr &symbol, Value value) {
  LLVM::StoreOp::create(*this, value,
                        advance(sizes, getI64Type(), symbol.getAtom()->id));
}

void ProgramEmitter::read(nn::ReadSizeOp op) {
  int64_t slot = op.getSymbol().getAtom()->id;
  callForStatus(
      offsetof(lapidary_host, readSize),
      {number(slot), advance(buffers[op.getSource()], getI64Type(),
                             static_cast<int64_t>(op.getPosition()))});
  Scalar value(*this, LLVM::LoadOp::create(*this, getI64Type(),
                                           advance(sizes, getI64Type(), slot)));
  define(op.getSymbol(), min(max(value, -maxSize), maxSize));
}

void ProgramEmitter::emit(Operation *op) {
  setLoc(op->getLoc());
  TypeSwitch<Operation *>(op)
      .Case([&](exec::LaunchOp step) { launch(step); })
      .Case([&](nn::RequireOp check) { require(check); })
      .Case([&](nn::DefineSizeOp size) {
        define(size.getSymbol(), evaluate(size.getValue()));
      })
      .Case([&](nn::ReadSizeOp size) { read(size); })
      .Default([&](Operation *) {
        Value address = getBuffer(op);
        buffers[op->getResult(0)] = address;
      });
}

void emitProgram(exec::ProgramOp program, const HostLinkage &linkage,
                 ModuleOp module) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(program.getLoc(), module.getBody());
  auto function = LLVM::LLVMFuncOp::create(
      b, linkage.symbol,
      LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(),
                                  {b.getType<LLVM::LLVMPointerType>()}));
  function.setVisibility_(LLVM::Visibility::Hidden);
  b.setInsertionPointToEnd(function.addEntryBlock(b));
  ProgramEmitter e(
      function,
      loadField(b, function.getArgument(0), offsetof(lapidary_host, sizes)),
      linkage);
  for (Operation &op : *program.getBody())
    e.emit(&op);
  LLVM::ReturnOp::create(e, ValueRange());
}

void emitKernelTable(StringRef symbol, ArrayRef<std::string> names,
                     ModuleOp module) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  for (const std::string &name : names)
    LLVM::LLVMFuncOp::create(b, name,
                             LLVM::LLVMFunctionType::get(b.getI32Type(), {}))
        .setVisibility_(LLVM::Visibility::Hidden);
  Type type = LLVM::LLVMArrayType::get(pointer, names.size());
  auto table =
      LLVM::GlobalOp::create(b, type, /*isConstant=*/true,
                             LLVM::Linkage::External, symbol, Attribute());
  table.setVisibility_(LLVM::Visibility::Hidden);
  b.createBlock(&table.getInitializerRegion());
  Value entries = LLVM::ZeroOp::create(b, type);
  for (auto [i, name] : llvm::enumerate(names))
    entries = LLVM::InsertValueOp::create(
        b, entries, LLVM::AddressOfOp::create(b, pointer, name),
        ArrayRef(static_cast<int64_t>(i)));
  LLVM::ReturnOp::create(b, entries);
}

} // namespace lapidary::x86
