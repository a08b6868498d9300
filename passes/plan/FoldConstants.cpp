#include "dialects/exec/Estimates.h"
#include "dialects/exec/KernelJit.h"
#include "dialects/nn/Constants.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Labels.h"
#include "dialects/nn/Storage.h"
#include "passes/Passes.h"

#include "mlir/IR/DialectResourceBlobManager.h"

namespace lapidary {

#define GEN_PASS_DEF_FOLDCONSTANTS
#include "passes/Passes.h.inc"

namespace {

struct FoldConstants : impl::FoldConstantsBase<FoldConstants> {
  void runOnOperation() override;
};

/// The bytes of the buffers that folding reads and writes.
class Memory {
public:
  explicit Memory(exec::ProgramOp program);
  char *getAddress(Value buffer);
  /// Erases `launch`, and with it each buffer that it was the last to use.
  void retire(exec::LaunchOp launch);
  /// Turns the computed buffers that are still in use into constants.
  void keepResults(exec::ProgramOp program);

private:
  DenseMap<Value, AsmResourceBlob> blobs;
  /// How many ops hold each constant.
  DenseMap<Attribute, int> holders;
};

} // namespace

static int64_t getKnownBytes(Value root) {
  if (auto alloc = root.getDefiningOp<exec::AllocOp>())
    return alloc.getBytes().getOffset();
  return root.getDefiningOp<exec::ConstantOp>().getValue().getNumElements() *
         getStorageSize(nn::getElementType(root));
}

/// Whether the value of `buffer` could be known now, going by its kind alone.
static bool isStatic(Value buffer) {
  if (auto view = buffer.getDefiningOp<exec::ViewOp>())
    return view.getOffset().getConstant() && isStatic(view.getSource());
  auto alloc = buffer.getDefiningOp<exec::AllocOp>();
  return alloc ? alloc.getBytes().getConstant().has_value()
               : isa<exec::ConstantOp>(buffer.getDefiningOp());
}

/// Whether the results of a launch are so much larger than its operands that
/// they are better computed in each run than stored.
static bool inflates(exec::LaunchOp launch, ValueRange read,
                     ValueRange written) {
  if (launch->hasAttr(nn::worthStoringAttrName))
    return false;
  // Bytes may become floats, and a little more as panels.
  constexpr int64_t alwaysAffordable = 4 << 20, factor = 5;
  auto count = [](ValueRange buffers) {
    int64_t bytes = 0;
    for (Value buffer : buffers)
      bytes += getKnownBytes(exec::getRoot(buffer));
    return bytes;
  };
  // One part of a concatenation writes only its share of the buffer.
  return std::min(count(written),
                  launch.getBytes().getConstant().value_or(INT64_MAX)) >
         std::max(alwaysAffordable, factor * count(read));
}

namespace {

/// What folding may take in all, in proportion to the model's own constants. A
/// few nodes can ask for any amount, and the rest is left to run time.
struct Budget {
  explicit Budget(exec::ProgramOp program) {
    for (auto constant : program.getOps<exec::ConstantOp>()) {
      bytes += 20 * getKnownBytes(constant);
      flops += 4096 * getKnownBytes(constant);
    }
  }

  bool pay(exec::LaunchOp launch, ValueRange written) {
    int64_t size = 0, work = exec::getEffort(launch).getOffset();
    // The parts of a concatenation pay for it once.
    for (Value buffer : written)
      if (paid.insert(exec::getRoot(buffer)).second)
        size += getKnownBytes(exec::getRoot(buffer));
    if (size > bytes || work > flops || work < 0)
      return false;
    bytes -= size;
    flops -= work;
    return true;
  }

  int64_t bytes = int64_t{1} << 29, flops = int64_t{1} << 32;
  DenseSet<Value> paid;
};

} // namespace

/// The launches to run now. A buffer is folded whole or not at all, so one part
/// that comes at run time keeps the others, and their readers, at run time too.
static SmallVector<exec::LaunchOp> findFoldable(exec::ProgramOp program,
                                                const SymbolTable &symbols) {
  auto launches = llvm::to_vector(program.getOps<exec::LaunchOp>());
  DenseSet<Value> atRunTime;
  auto noteWritten = [&](ValueRange buffers) {
    atRunTime.insert_range(llvm::map_range(buffers, exec::getRoot));
  };
  for (auto call : program.getOps<exec::CallOp>())
    noteWritten(call.getBuffers().take_back(call.getWritten()));
  // A loop over bands writes a buffer that is made outside it.
  for (exec::LaunchOp launch : nn::collect<exec::LaunchOp>(program))
    if (launch->getParentOp() != program)
      noteWritten(launch.getBuffers().take_back(
          symbols.lookup<exec::KernelOp>(launch.getKernel()).getWritten()));
  size_t before = 0;
  do {
    before = launches.size();
    Budget budget(program);
    llvm::erase_if(launches, [&](exec::LaunchOp launch) {
      auto kernel = symbols.lookup<exec::KernelOp>(launch.getKernel());
      ValueRange written = launch.getBuffers().take_back(kernel.getWritten());
      bool stays =
          llvm::any_of(launch.getBuffers(),
                       [&](Value buffer) {
                         return !isStatic(buffer) ||
                                atRunTime.contains(exec::getRoot(buffer));
                       }) ||
          inflates(launch, launch.getBuffers().drop_back(written.size()),
                   written) ||
          !kernel.getSizes().empty() ||
          // It may be in a form for which only a GPU has code.
          nn::findReduction(kernel, nn::Combiner::Attend) ||
          !budget.pay(launch, written);
      if (stays)
        noteWritten(written);
      return stays;
    });
  } while (launches.size() != before);
  return launches;
}

Memory::Memory(exec::ProgramOp program) {
  for (Operation *op : nn::collect<Operation *>(program))
    for (NamedAttribute attr : op->getAttrDictionary())
      ++holders[attr.getValue()];
}

char *Memory::getAddress(Value buffer) {
  if (auto view = buffer.getDefiningOp<exec::ViewOp>())
    return getAddress(view.getSource()) + view.getOffset().getOffset();
  auto [entry, isNew] = blobs.try_emplace(buffer);
  if (auto constant = buffer.getDefiningOp<exec::ConstantOp>(); isNew)
    entry->second = constant ? viewBytes(constant.getValue())
                             : allocateBytes(getKnownBytes(buffer));
  // Kernels write only to what was allocated here.
  return const_cast<char *>(entry->second.getData().data());
}

void Memory::retire(exec::LaunchOp launch) {
  llvm::SetVector<Value> buffers(llvm::from_range, launch.getBuffers());
  launch.erase();
  while (!buffers.empty()) {
    Value buffer = buffers.pop_back_val();
    if (!buffer.use_empty())
      continue;
    Operation *op = buffer.getDefiningOp();
    buffers.insert_range(op->getOperands());
    blobs.erase(buffer);
    if (auto constant = dyn_cast<exec::ConstantOp>(op);
        constant && --holders[constant.getValue()] == 0)
      takeBytes(constant.getValue());
    op->erase();
  }
}

void Memory::keepResults(exec::ProgramOp program) {
  int64_t count = 0;
  for (auto alloc :
       llvm::make_early_inc_range(program.getOps<exec::AllocOp>())) {
    auto found = blobs.find(alloc);
    if (found == blobs.end())
      continue;
    Type element = nn::getElementType(alloc);
    auto type = RankedTensorType::get(
        {getKnownBytes(alloc) / getStorageSize(element)}, element);
    ImplicitLocOpBuilder b(alloc.getLoc(), alloc);
    auto value = DenseResourceElementsAttr::get(
        type, "folded" + std::to_string(count++), std::move(found->second));
    blobs.erase(found);
    alloc.replaceAllUsesWith(
        exec::ConstantOp::create(b, alloc.getType(), value).getResult());
    alloc.erase();
  }
}

void FoldConstants::runOnOperation() {
  exec::ProgramOp program = exec::getProgram(getOperation());
  SymbolTable symbols(getOperation());
  SmallVector<exec::LaunchOp> launches = findFoldable(program, symbols);
  if (launches.empty())
    return;
  llvm::MapVector<exec::KernelOp, size_t> kernels;
  SmallVector<size_t> numbers;
  for (exec::LaunchOp launch : launches)
    numbers.push_back(
        kernels
            .try_emplace(symbols.lookup<exec::KernelOp>(launch.getKernel()),
                         kernels.size())
            .first->second);
  auto *jit = program->getDialect()->getRegisteredInterface<exec::KernelJit>();
  assert(jit && "whoever runs this pass has handed in a JIT");
  auto run = jit->compile(llvm::to_vector(llvm::make_first_range(kernels)));
  if (failed(run))
    return signalPassFailure();

  Memory memory(program);
  for (auto [launch, number] : llvm::zip_equal(launches, numbers)) {
    SmallVector<void *> addresses;
    for (Value buffer : launch.getBuffers())
      addresses.push_back(memory.getAddress(buffer));
    if (!(*run)(number, addresses)) {
      emitError(launch.getChecksAttr(), "a constant index is out of range");
      signalPassFailure();
    }
    memory.retire(launch);
  }
  memory.keepResults(program);

  DenseSet<StringRef> stillLaunched;
  for (exec::LaunchOp launch : exec::getLaunches(getOperation()))
    stillLaunched.insert(launch.getKernel());
  for (exec::KernelOp kernel : llvm::make_first_range(kernels))
    if (!stillLaunched.contains(kernel.getSymName()))
      kernel.erase();
}

} // namespace lapidary
