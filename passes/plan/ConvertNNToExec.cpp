#include "dialects/exec/Estimates.h"
#include "dialects/exec/Updates.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Labels.h"
#include "dialects/nn/Storage.h"
#include "passes/Passes.h"
#include "passes/plan/Outliner.h"
#include "passes/plan/ShareConstants.h"
#include "passes/plan/Updates.h"
#include "passes/plan/Work.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace lapidary {

#define GEN_PASS_DEF_CONVERTNNTOEXEC
#include "passes/Passes.h.inc"

namespace {

/// The arenas that hold a result of a branch or a loop.
///
/// A branch's has one, which both sides write. A loop's has two, so that a step
/// reads one and writes the other, unless the steps only append.
struct Slot {
  int64_t first = 0;
  bool alternates = false;

  /// The arena that holds the value after `steps` steps.
  Expr after(const Expr &steps) const {
    return alternates ? first + mod(steps, 2) : first;
  }
};

/// Writes the program for one function.
class ProgramWriter {
public:
  explicit ProgramWriter(func::FuncOp function);
  void write();

private:
  /// The buffer that starts `skipped` elements after the first of `tensor`.
  Value getBuffer(Value tensor, int64_t skipped = 0);
  SmallVector<Value> getBuffers(ValueRange tensors);
  Value allocate(Value owner);
  Value allocateFor(OpOperand &destination);
  Value askInput(BlockArgument input);
  Value askOutput(OpOperand &destination, OpOperand &output);
  /// The update that can do without `op`, if that is a carry.
  std::optional<Update> findUpdateBy(Operation *op);
  /// The buffer for `tensor` in an arena, of which `kept` bytes are in use.
  Value askArena(const Expr &arena, Value tensor, const Expr &kept);
  Slot getSlot(Value result);
  /// Finds `tensors`, the results of `op` or its arguments, in their slots.
  void receive(Operation *op, ValueRange tensors);

  void writeBlock(Block &block);
  void launch(Operation *op);
  void call(nn::CallOp op);
  /// Writes a branch or a loop, and returns it.
  Operation *writeControlFlow(Operation *op);

  func::FuncOp function;
  Placements placements;
  ImplicitLocOpBuilder host;
  exec::ProgramOp program;
  Outliner outliner;
  DenseMap<Value, Value> buffers;
  DenseMap<Value, Slot> slots;
  int64_t arenaCount = 0;
};

struct ConvertNNToExec : impl::ConvertNNToExecBase<ConvertNNToExec> {
  void runOnOperation() override {
    for (auto function :
         llvm::make_early_inc_range(getOperation().getOps<func::FuncOp>())) {
      shareConstants(function);
      ProgramWriter(function).write();
      function.erase();
    }
  }
};

} // namespace

static MemRefType getBufferTypeOf(Value tensor) {
  return exec::getBufferType(nn::getElementType(tensor));
}

/// How many steps of a branch or a loop are done.
static Expr getSteps(Operation *op) {
  auto loop = dyn_cast<nn::LoopOp>(op);
  return loop ? loop.getCounter().getExpr() : 0;
}

ProgramWriter::ProgramWriter(func::FuncOp function)
    : function(function), placements(function),
      host(function.getLoc(), function), program(exec::ProgramOp::create(host)),
      outliner(program, placements, function) {
  host.createBlock(&program.getRegion());
}

Slot ProgramWriter::getSlot(Value result) {
  auto [entry, isNew] = slots.try_emplace(result, Slot{arenaCount});
  if (!isNew)
    return entry->second;
  if (auto loop = result.getDefiningOp<nn::LoopOp>())
    entry->second.alternates = !appends(loop.getBody()->back().getOpOperand(
        cast<OpResult>(result).getResultNumber()));
  arenaCount += entry->second.alternates ? 2 : 1;
  return entry->second;
}

Value ProgramWriter::askArena(const Expr &arena, Value tensor,
                              const Expr &kept) {
  return exec::ArenaOp::create(host, getBufferTypeOf(tensor), arena,
                               countBytes(tensor), kept);
}

Value ProgramWriter::askInput(BlockArgument input) {
  unsigned index = input.getArgNumber();
  return exec::InputOp::create(host, getBufferTypeOf(input), index,
                               function.getArgAttrOfType<ElementsAttr>(
                                   index, nn::NNDialect::defaultAttrName));
}

Value ProgramWriter::askOutput(OpOperand &destination, OpOperand &output) {
  Value tensor = destination.get();
  unsigned number = output.getOperandNumber();
  auto unpacked = function.getResultAttrOfType<nn::ExprListAttr>(
      number, nn::NNDialect::shapeAttrName);
  auto op = exec::OutputOp::create(host, getBufferTypeOf(tensor), number,
                                   unpacked ? unpacked.getValue()
                                            : nn::getShape(tensor));
  std::optional<Update> update = findUpdate(destination, output);
  if (!update)
    return op;
  op->setAttr(exec::updatesAttrName,
              host.getI64IntegerAttr(update->input.getArgNumber()));
  if (update->carry && nn::isState(update->input))
    op->setAttr(exec::overwritesAttrName,
                host.getAttr<nn::ExprListAttr>(
                    ArrayRef<Expr>(update->findOverwritten())));
  return op;
}

std::optional<Update> ProgramWriter::findUpdateBy(Operation *op) {
  if (!nn::isCarry(op))
    return std::nullopt;
  OpOperand *destination =
      placements.getDestination(placements.get(op->getResult(0)).owner);
  OpOperand *output = destination ? findOutput(*destination) : nullptr;
  std::optional<Update> update =
      output ? findUpdate(*destination, *output) : std::nullopt;
  return update && update->carry == op ? update : std::nullopt;
}

Value ProgramWriter::allocateFor(OpOperand &destination) {
  Value tensor = destination.get();
  Operation *user = destination.getOwner();
  unsigned number = destination.getOperandNumber();
  if (OpOperand *output = findOutput(destination))
    return askOutput(destination, *output);
  if (isa<nn::LoopOp>(user))
    return askArena(getSlot(user->getResult(number)).after(0), tensor, 0);
  Operation *parent = user->getParentOp();
  Expr arena = getSlot(parent->getResult(number)).after(getSteps(parent) + 1);
  if (!appends(destination))
    return askArena(arena, tensor, 0);
  // The argument moves along if the arena does.
  Value argument = user->getBlock()->getArgument(number);
  return buffers[argument] = askArena(arena, tensor, countBytes(argument));
}

Value ProgramWriter::allocate(Value owner) {
  MemRefType type = getBufferTypeOf(owner);
  if (auto constant = owner.getDefiningOp<nn::ConstantOp>())
    return exec::ConstantOp::create(host, type, constant.getValue());
  if (OpOperand *destination = placements.getDestination(owner))
    return allocateFor(*destination);
  return exec::AllocOp::create(host, type, countBytes(owner));
}

Value ProgramWriter::getBuffer(Value tensor, int64_t skipped) {
  Placement placement = placements.get(tensor);
  placement.offset += skipped;
  // A state moves when it grows, so each use asks where it is.
  Value whole = nn::isState(placement.owner)
                    ? askInput(cast<BlockArgument>(placement.owner))
                    : buffers.lookup(placement.owner);
  if (!whole) {
    whole = allocate(placement.owner);
    buffers[placement.owner] = whole;
  }
  MemRefType type = getBufferTypeOf(tensor);
  if (placement.offset == 0 && whole.getType() == type)
    return whole;
  return exec::ViewOp::create(host, type, whole,
                              placement.offset *
                                  getStorageSize(nn::getElementType(tensor)));
}

SmallVector<Value> ProgramWriter::getBuffers(ValueRange tensors) {
  return llvm::map_to_vector(tensors,
                             [&](Value tensor) { return getBuffer(tensor); });
}

void ProgramWriter::receive(Operation *op, ValueRange tensors) {
  for (auto [tensor, result] : llvm::zip(tensors, op->getResults()))
    if (!isForwarded(result))
      buffers[tensor] = askArena(getSlot(result).after(getSteps(op)), tensor,
                                 countBytes(tensor));
}

/// Gives `launch` what the thread pool and the profile need to know of `op`.
static void annotate(exec::LaunchOp launch, Operation *op, const Work &work) {
  Builder b(launch);
  if (Expr effort = guessEffort(op); effort != work.flops)
    launch->setAttr(exec::effortAttrName, b.getAttr<nn::ExprAttr>(effort));
  if (work.chief != launch.getLoc())
    launch->setAttr(exec::chiefAttrName, LocationAttr(work.chief));
  SmallVector<int64_t> reads;
  for (const auto &[source, bytes] : work.reads)
    reads.push_back(bytes.getConstant().value_or(0));
  launch->setAttr(exec::readsAttrName, b.getDenseI64ArrayAttr(reads));
  for (StringRef name : {nn::roleAttrName, nn::worthStoringAttrName})
    if (Attribute label = op->getAttr(name))
      launch->setAttr(name, label);
}

void ProgramWriter::launch(Operation *op) {
  // The results come first, since making room for one may move an operand.
  SmallVector<Value> results = getBuffers(op->getResults());
  std::optional<Update> update = findUpdateBy(op);
  if (product(nn::getOwnExtents(op)) == 0 ||
      (update && nn::isState(update->input)))
    return;
  Work work = countWork(op);
  auto sources = llvm::to_vector(llvm::make_first_range(work.reads));
  Outliner::Outlined outlined = outliner.outline(op, sources);
  SmallVector<Value> operands;
  for (auto [source, skipped] : llvm::zip_equal(sources, outlined.skipped))
    operands.push_back(getBuffer(source, skipped));
  operands.append(results);
  auto checks =
      llvm::map_to_vector(nn::collect<nn::CheckIndexOp>(op),
                          [](Operation *check) { return check->getLoc(); });
  auto step = exec::LaunchOp::create(
      host, outlined.kernel.getSymName(), operands, outlined.sizes, work.flops,
      work.bytes,
      checks.empty() ? LocationAttr() : LocationAttr(host.getFusedLoc(checks)));
  annotate(step, op, work);
  if (update)
    step->setAttr(exec::unlessInPlaceAttrName, host.getUnitAttr());
}

void ProgramWriter::call(nn::CallOp op) {
  SmallVector<Value> tensors = op.getInputs();
  llvm::append_range(tensors, op.getResults());
  SmallVector<Attribute> shapes;
  for (Value tensor : tensors)
    shapes.push_back(host.getAttr<nn::ExprListAttr>(nn::getShape(tensor)));
  exec::CallOp::create(host, op.getCallee(), getBuffers(tensors),
                       op.getNumResults(), host.getArrayAttr(shapes),
                       op.getDtypes(), op.getPayload());
}

Operation *ProgramWriter::writeControlFlow(Operation *op) {
  // A buffer is made at its first use, which must not be within the regions.
  // Bands lie in that of their result, and need no slots.
  bool hasSlots = !isLoopOverBands(op);
  getBuffers(hasSlots ? ValueRange(op->getOperands()) : op->getResults());
  visitUsedValuesDefinedAbove(op->getRegions(),
                              [&](OpOperand *use) { getBuffer(use->get()); });
  OperationState state(op->getLoc(), op->getName());
  state.addAttributes(op->getAttrDictionary().getValue());
  for (unsigned region = 0; region < op->getNumRegions(); ++region)
    state.addRegion()->emplaceBlock();
  Operation *copy = host.create(state);
  for (auto [from, to] :
       llvm::zip_equal(op->getRegions(), copy->getRegions())) {
    host.setInsertionPointToEnd(&to.front());
    if (hasSlots)
      receive(op, from.getArguments());
    writeBlock(from.front());
    auto pass = cast<nn::PassOp>(from.front().back());
    for (Value tensor : pass.getTensors())
      if (hasSlots && !isForwarded(tensor))
        getBuffer(tensor);
    nn::PassOp::create(host, pass.getSizes(), ValueRange());
  }
  host.setInsertionPointAfter(copy);
  if (hasSlots)
    receive(op, op->getResults());
  return copy;
}

void ProgramWriter::writeBlock(Block &block) {
  // Checks and definitions of sizes go as early as the data allows. A tensor
  // that is computed in place may rely on one that the model states only after
  // it.
  Operation *lastOnSizes = nullptr;
  for (Operation &op : block) {
    host.setLoc(op.getLoc());
    TypeSwitch<Operation *>(&op)
        .Case<nn::MapOp, nn::RoutineOp>([&](Operation *) { launch(&op); })
        .Case([&](nn::CallOp function) { call(function); })
        .Case<nn::IfOp, nn::LoopOp>([&](Operation *) {
          if (Operation *copy = writeControlFlow(&op); decidesSizes(copy))
            lastOnSizes = copy;
        })
        .Case<nn::PassOp, func::ReturnOp>([&](Operation *) {
          // Nothing is computed of a state that is passed on as it is.
          for (OpOperand &use : op.getOpOperands())
            if (nn::isState(nn::skipReshapes(use.get())) && findOutput(use))
              allocateFor(use);
        })
        .Case([&](nn::DrawOp) { lastOnSizes = host.clone(op); })
        .Case([&](nn::ReadSizeOp read) {
          lastOnSizes = nn::ReadSizeOp::create(host, read.getSize(),
                                               getBuffer(read.getSource()),
                                               read.getPosition());
        })
        .Case<nn::InputSizeOp, nn::DefineSizeOp, nn::RequireOp>(
            [&](Operation *) {
              OpBuilder early = OpBuilder::atBlockBegin(host.getBlock());
              if (lastOnSizes)
                early.setInsertionPointAfter(lastOnSizes);
              lastOnSizes = early.clone(op);
            });
  }
}

/// Fails the runs whose inputs are not of the sizes that passes have relied on.
/// `names` has what users call each symbol, unless it is null.
static void requireRanges(exec::ProgramOp program, ArrayAttr names) {
  OpBuilder b(program);
  for (auto input : llvm::to_vector(program.getOps<nn::InputSizeOp>())) {
    b.setInsertionPointAfter(input);
    auto [min, max] = input.getSize().range;
    Expr size = input.getSize().getExpr();
    unsigned id = input.getSize().id;
    std::string name = names && id < names.size()
                           ? cast<StringAttr>(names[id]).str()
                           : size.str();
    auto require = [&](const Expr &condition, StringRef side, int64_t bound) {
      std::string message = llvm::formatv(
          "the dimension '{0}' is {1} the range {2}..{3} that was compiled for",
          name, side, min, max);
      nn::RequireOp::create(b, input.getLoc(), condition, message, size,
                            Expr(bound));
    };
    if (!isAtMost(min, size))
      require(size - min, "below", min);
    if (!isAtMost(size, max))
      require(max - size, "above", max);
  }
}

void ProgramWriter::write() {
  for (BlockArgument input : function.getArguments())
    if (!nn::isState(input))
      buffers[input] = askInput(input);
  writeBlock(function.front());
  requireRanges(program, function->getAttrOfType<ArrayAttr>(
                             nn::NNDialect::symbolsAttrName));
  program.setArenaCount(arenaCount);
}

} // namespace lapidary
