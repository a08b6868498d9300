#include "codegen/host/HostProgram.h"

#include "codegen/CodeBuilder.h"
#include "dialects/exec/Estimates.h"
#include "dialects/exec/Updates.h"
#include "dialects/nn/Storage.h"
#include "runtime/program.h"

#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cstddef>

namespace lapidary::host {
namespace {

/// Emits a program as calls into the runtime, each of which may end the run.
class ProgramEmitter : public CodeBuilder {
public:
  ProgramEmitter(LLVM::LLVMFuncOp function, Value sizes,
                 const HostLinkage &linkage);
  void emit(Block &block);

private:
  void emit(Operation *op);
  void branch(nn::IfOp op);
  void repeat(nn::LoopOp op);
  /// Emits a region, up to where its `nn.pass` has defined the `symbols`.
  void enter(Region &region, ArrayRef<Expr> symbols);
  void draw(nn::DrawOp op);
  void callFunction(exec::CallOp op);
  Value makeString(const Twine &text);
  /// Gives all the `symbols` their `values` at once.
  void define(ArrayRef<Expr> symbols, ArrayRef<Expr> values);
  Value getBuffer(Operation *op);
  Value getInput(uint64_t index);
  Value getOutput(exec::OutputOp op);
  void launch(exec::LaunchOp op);
  void launchUnlessInPlace(exec::LaunchOp op);
  void require(nn::RequireOp op);
  void read(nn::ReadSizeOp op);
  /// The symbol's place in the table of sizes.
  Value locate(const Expr &symbol);
  /// What is there now, which `evaluate` takes never to change.
  Scalar fetch(const Expr &symbol);
  void store(const Expr &symbol, Value value);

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
  SymbolTableCollection kernels;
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

Value ProgramEmitter::getInput(uint64_t index) {
  Value inputs = loadField(*this, function.getArgument(0),
                           offsetof(lapidary_host, inputs));
  return loadField(*this, inputs, index * sizeof(void *));
}

Value ProgramEmitter::getOutput(exec::OutputOp op) {
  auto shape = llvm::map_to_vector(
      op.getShape(), [&](const Expr &size) -> Value { return evaluate(size); });
  Values arguments = {number(static_cast<int64_t>(op.getIndex())),
                      makeArray(shape)};
  auto input = op->getAttrOfType<IntegerAttr>(exec::updatesAttrName);
  if (!input)
    return callForMemory(offsetof(lapidary_host, output), arguments);
  arguments.push_back(number(input.getInt()));
  auto bytes = op->getAttrOfType<nn::ExprListAttr>(exec::overwritesAttrName);
  for (size_t bound : {0, 1})
    arguments.push_back(evaluate(bytes ? bytes.getValue()[bound] : 0));
  return callForMemory(offsetof(lapidary_host, update), arguments);
}

Value ProgramEmitter::getBuffer(Operation *op) {
  Value host = function.getArgument(0);
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](exec::InputOp input) { return getInput(input.getIndex()); })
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
        return callForMemory(offsetof(lapidary_host, arena),
                             {evaluate(arena.getIndex()),
                              evaluate(arena.getBytes()),
                              evaluate(arena.getKept())});
      })
      .Case([&](exec::OutputOp output) { return getOutput(output); });
}

void ProgramEmitter::launch(exec::LaunchOp op) {
  auto operands = llvm::map_to_vector(
      op.getBuffers(), [&](Value buffer) { return buffers[buffer]; });
  auto kernel =
      kernels.lookupNearestSymbolFrom<exec::KernelOp>(op, op.getKernelAttr());
  Index symbols, values;
  for (auto [symbol, value] :
       llvm::zip_equal(kernel.getSymbols(), op.getSizes())) {
    if (symbol != value) {
      symbols.push_back(symbol);
      values.push_back(value);
    }
  }
  auto rename = [&](const Atom &atom) -> std::optional<Expr> {
    const Expr *found = llvm::find(symbols, Expr(atom));
    if (found == symbols.end())
      return std::nullopt;
    return values[found - symbols.begin()];
  };
  // A GPU's kernel is given its sizes, and a CPU's reads them in the table.
  if (linkage.getParameters) {
    for (const Expr &parameter : linkage.getParameters(steps))
      operands.push_back(
          evaluate(symbols.empty() ? parameter : parameter.substitute(rename)));
    symbols.clear();
    values.clear();
  }
  Values arguments = {number(steps++), makeArray(operands),
                      evaluate(exec::getEffort(op)), evaluate(op.getFlops()),
                      evaluate(op.getBytes())};
  auto saved = llvm::map_to_vector(
      symbols, [&](const Expr &symbol) { return fetch(symbol); });
  define(symbols, values);
  Value status = call(offsetof(lapidary_host, launch), getI32Type(), arguments);
  for (auto [symbol, value] : llvm::zip_equal(symbols, saved))
    store(symbol, value);
  continueIf(Scalar(*this, status) == 0);
}

void ProgramEmitter::launchUnlessInPlace(exec::LaunchOp op) {
  Value output = exec::getRoot(op.getBuffers().back());
  auto input =
      output.getDefiningOp()->getAttrOfType<IntegerAttr>(exec::updatesAttrName);
  Block *apart = function.addBlock(), *end = function.addBlock();
  LLVM::CondBrOp::create(*this,
                         LLVM::ICmpOp::create(*this, LLVM::ICmpPredicate::ne,
                                              buffers[output],
                                              getInput(input.getInt())),
                         apart, end);
  setInsertionPointToEnd(apart);
  inScope([&] { launch(op); });
  LLVM::BrOp::create(*this, end);
  setInsertionPointToEnd(end);
}

Value ProgramEmitter::makeString(const Twine &text) {
  return LLVM::createGlobalString(getLoc(), *this,
                                  "message" + std::to_string(messages++),
                                  text.str() + '\0', LLVM::Linkage::Private);
}

void ProgramEmitter::require(nn::RequireOp op) {
  Value lhs = evaluate(op.getLhs()), rhs = evaluate(op.getRhs());
  continueIf(holds(op.getCondition()), [&] {
    call(offsetof(lapidary_host, reject), getType<LLVM::LLVMVoidType>(),
         {makeString(linkage.describe(op.getLoc()) + ": " + op.getMessage()),
          lhs, rhs});
  });
}

void ProgramEmitter::callFunction(exec::CallOp op) {
  auto callee =
      LLVM::lookupOrCreateFn(*this, function->getParentOp(), op.getCallee(), {},
                             getType<LLVM::LLVMVoidType>());
  // One array holds the `lapidary_host_call`, its operands, and their shapes.
  constexpr int64_t callWords = sizeof(lapidary_host_call) / sizeof(int64_t),
                    operandWords = sizeof(lapidary_operand) / sizeof(int64_t);
  auto addressOf = [&](int64_t word) {
    return advance(scratch, getI64Type(), word);
  };
  int64_t count = std::ssize(op.getBuffers());
  auto written = static_cast<int64_t>(op.getWritten());
  Values words = {LLVM::AddressOfOp::create(*this, *callee),
                  makeString(linkage.describe(op.getLoc())),
                  makeString(op.getPayload()),
                  number(std::ssize(op.getPayload())),
                  number(count - written),
                  number(written),
                  addressOf(callWords)};
  Values shapes;
  for (auto [buffer, attr, dtype] :
       llvm::zip_equal(op.getBuffers(), op.getShapes(), op.getDtypes())) {
    ArrayRef<Expr> shape = cast<nn::ExprListAttr>(attr).getValue();
    words.append(
        {buffers[buffer],
         evaluate(product(shape) * getStorageSize(nn::getElementType(buffer))),
         number(dtype), number(std::ssize(shape)),
         addressOf(callWords + count * operandWords + std::ssize(shapes))});
    for (const Expr &size : shape)
      shapes.push_back(evaluate(size));
  }
  words.append(shapes);
  callForStatus(offsetof(lapidary_host, call), makeArray(words));
}

Value ProgramEmitter::locate(const Expr &symbol) {
  return advance(sizes, getI64Type(), symbol.getAtom()->id);
}

Scalar ProgramEmitter::fetch(const Expr &symbol) {
  return {*this, LLVM::LoadOp::create(*this, getI64Type(), locate(symbol))};
}

void ProgramEmitter::store(const Expr &symbol, Value value) {
  LLVM::StoreOp::create(*this, value, locate(symbol));
}

void ProgramEmitter::define(ArrayRef<Expr> symbols, ArrayRef<Expr> values) {
  auto numbers = llvm::map_to_vector(
      values, [&](const Expr &value) { return evaluate(value); });
  for (auto [symbol, value] : llvm::zip_equal(symbols, numbers))
    store(symbol, value);
}

void ProgramEmitter::read(nn::ReadSizeOp op) {
  Expr symbol = op.getSize().getExpr();
  callForStatus(offsetof(lapidary_host, readSize),
                {number(symbol.getAtom()->id),
                 advance(buffers[op.getSource()], getI64Type(),
                         static_cast<int64_t>(op.getPosition()))});
  store(symbol, min(max(fetch(symbol), -maxSize), maxSize));
}

void ProgramEmitter::draw(nn::DrawOp op) {
  Expr tally = Expr::size(op.getStream()), count = op.getCount().getExpr();
  Scalar runs = fetch(tally) + 1;
  store(tally, runs);
  if (count != tally)
    store(count, runs);
  Value seed = advance(function.getArgument(0), getI8Type(),
                       offsetof(lapidary_host, seed));
  store(op.getSeed().getExpr(),
        LLVM::LoadOp::create(*this, getI64Type(), seed));
}

void ProgramEmitter::enter(Region &region, ArrayRef<Expr> symbols) {
  inScope([&] {
    emit(region.front());
    define(symbols, cast<nn::PassOp>(region.front().back()).getSizes());
  });
}

void ProgramEmitter::branch(nn::IfOp op) {
  std::array starts = {function.addBlock(), function.addBlock()};
  Block *end = function.addBlock();
  LLVM::CondBrOp::create(*this, holds(op.getCondition()).getValue(), starts[0],
                         starts[1]);
  for (auto [start, region] : llvm::zip_equal(starts, op->getRegions())) {
    setInsertionPointToEnd(start);
    enter(region, op.getSymbols());
    LLVM::BrOp::create(*this, end);
  }
  setInsertionPointToEnd(end);
}

void ProgramEmitter::repeat(nn::LoopOp op) {
  Expr counter = op.getCounter().getExpr();
  define(op.getSymbols(), op.getStarts());
  store(counter, number(0));
  Block *test = function.addBlock(), *step = function.addBlock(),
        *end = function.addBlock();
  LLVM::BrOp::create(*this, test);
  setInsertionPointToEnd(test);
  LLVM::CondBrOp::create(*this, holds(op.getCondition()).getValue(), step, end);
  setInsertionPointToEnd(step);
  callForStatus(offsetof(lapidary_host, poll), {});
  inScope([&] {
    enter(op.getRegion(), op.getSymbols());
    store(counter, fetch(counter) + 1);
  });
  LLVM::BrOp::create(*this, test);
  setInsertionPointToEnd(end);
}

void ProgramEmitter::emit(Operation *op) {
  setLoc(op->getLoc());
  TypeSwitch<Operation *>(op)
      .Case([&](exec::LaunchOp step) {
        if (step->hasAttr(exec::unlessInPlaceAttrName))
          launchUnlessInPlace(step);
        else
          launch(step);
      })
      .Case([&](exec::CallOp step) { callFunction(step); })
      .Case([&](nn::IfOp choice) { branch(choice); })
      .Case([&](nn::LoopOp loop) { repeat(loop); })
      .Case([&](nn::RequireOp check) { require(check); })
      .Case([&](nn::DefineSizeOp size) {
        define(size.getSize().getExpr(), size.getValue());
      })
      .Case([&](nn::ReadSizeOp size) { read(size); })
      .Case([&](nn::DrawOp random) { draw(random); })
      .Default([&](Operation *) {
        Value address = getBuffer(op);
        buffers[op->getResult(0)] = address;
      });
}

void ProgramEmitter::emit(Block &block) {
  for (Operation &op : block)
    if (!isa<nn::InputSizeOp, nn::PassOp>(op))
      emit(&op);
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
  e.emit(*program.getBody());
  LLVM::ReturnOp::create(e, ValueRange());
}

void emitKernelTable(StringRef symbol, ArrayRef<std::string> names,
                     ModuleOp module) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  // Tables may share kernels.
  SymbolTable declared(module);
  for (const std::string &name : names)
    if (!declared.lookup(name))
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

} // namespace lapidary::host
