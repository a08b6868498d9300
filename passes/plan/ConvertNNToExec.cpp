#include "dialects/nn/Formula.h"
#include "dialects/nn/Storage.h"
#include "passes/Passes.h"
#include "passes/plan/CoalesceLoops.h"
#include "passes/plan/Placement.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"

namespace lapidary {

#define GEN_PASS_DEF_CONVERTNNTOEXEC
#include "passes/Passes.h.inc"

namespace {

/// Writes the program and the kernels for one function.
class ProgramWriter {
public:
  explicit ProgramWriter(func::FuncOp function);
  void write();

private:
  /// The buffer that starts at the first element of `tensor`.
  Value getBuffer(Value tensor);
  Value allocate(Value owner);
  /// Makes `map`'s formula a kernel that reads `sources`.
  exec::KernelOp outline(nn::MapOp map, ArrayRef<Value> sources);
  /// An equal kernel from before, or else `kernel` with a name.
  exec::KernelOp share(exec::KernelOp kernel);
  void launch(nn::MapOp map);

  func::FuncOp function;
  Placements placements;
  ImplicitLocOpBuilder host;
  exec::ProgramOp program;
  DenseMap<Value, Value> buffers;
  DenseMap<llvm::hash_code, SmallVector<exec::KernelOp, 1>> kernels;
  int64_t kernelCount = 0;
};

struct ConvertNNToExec : impl::ConvertNNToExecBase<ConvertNNToExec> {
  void runOnOperation() override {
    for (auto function :
         llvm::make_early_inc_range(getOperation().getOps<func::FuncOp>())) {
      ProgramWriter(function).write();
      function.erase();
    }
  }
};

} // namespace

static Expr countBytes(Value tensor) {
  return product(nn::getShape(tensor)) *
         getStorageSize(nn::getElementType(tensor));
}

static MemRefType getBufferTypeOf(Value tensor) {
  return exec::getBufferType(nn::getElementType(tensor));
}

/// The arithmetic in a formula, with a multiply-add as two operations.
static Expr countOperations(Operation *op, ArrayRef<Expr> extents) {
  // Attention counts by its two products, as is the custom.
  bool isAttention = isa<nn::ReduceOp>(op) && nn::findDot(op);
  Expr count;
  for (Operation &nested : op->getRegion(0).front()) {
    if (auto reduce = dyn_cast<nn::ReduceOp>(nested)) {
      llvm::SmallBitVector used = nn::getLoopsUsed(reduce);
      Shape loops(reduce.getExtents());
      for (unsigned loop : used.set_bits())
        loops.push_back(nn::getLoopExtents(reduce)[loop]);
      count += countOperations(reduce, loops) +
               product(loops) * std::ssize(reduce.getYielded());
    } else if (!isa<nn::NNDialect>(nested.getDialect()) &&
               !isa<arith::ConstantOp>(nested) && !isAttention) {
      count += product(extents);
    }
  }
  return count;
}

ProgramWriter::ProgramWriter(func::FuncOp function)
    : function(function), placements(function),
      host(function.getLoc(), function),
      program(exec::ProgramOp::create(host)) {
  host.createBlock(&program.getRegion());
}

Value ProgramWriter::allocate(Value owner) {
  MemRefType type = getBufferTypeOf(owner);
  if (auto constant = owner.getDefiningOp<nn::ConstantOp>())
    return exec::ConstantOp::create(host, type, constant.getValue());
  if (std::optional<unsigned> index = placements.getOutputIndex(owner))
    return exec::OutputOp::create(host, type, *index, nn::getShape(owner));
  return exec::AllocOp::create(host, type, countBytes(owner));
}

Value ProgramWriter::getBuffer(Value tensor) {
  Placement placement = placements.get(tensor);
  Value &whole = buffers[placement.owner];
  if (!whole)
    whole = allocate(placement.owner);
  if (placement.offset == 0)
    return whole;
  return exec::ViewOp::create(host, whole.getType(), whole,
                              placement.offset *
                                  getStorageSize(nn::getElementType(tensor)));
}

exec::KernelOp ProgramWriter::outline(nn::MapOp map, ArrayRef<Value> sources) {
  ImplicitLocOpBuilder b(map.getLoc(), program);
  auto kernel = exec::KernelOp::create(b, "kernel", map.getShape());
  Block *body = b.createBlock(&kernel.getRegion());
  IRMapping mapping;
  for (Value source : sources)
    mapping.map(source,
                body->addArgument(getBufferTypeOf(source), source.getLoc()));
  for (Operation &op : map.getBody()->without_terminator())
    b.clone(op, mapping);
  for (nn::LoadOp load : nn::collect<nn::LoadOp>(kernel)) {
    Value source =
        sources[cast<BlockArgument>(load.getSource()).getArgNumber()];
    load.setIndices(placements.get(source).locate(load.getIndices()));
  }
  exec::StoreOp::create(
      b, mapping.lookup(map.getYielded()),
      body->addArgument(getBufferTypeOf(map), map.getLoc()),
      placements.get(map).locate(loopIndices(map.getShape().size())));
  coalesceLoops(kernel);
  nn::tidyFormula(kernel);
  return kernel;
}

exec::KernelOp ProgramWriter::share(exec::KernelOp kernel) {
  llvm::hash_code hash = hash_value(kernel.getExtentsAttr());
  kernel.getRegion().walk([&](Operation *op) {
    hash = llvm::hash_combine(hash, op->getName(), op->hashProperties());
  });
  SmallVector<exec::KernelOp, 1> &candidates = kernels[hash];
  for (exec::KernelOp earlier : candidates) {
    if (earlier.getExtentsAttr() == kernel.getExtentsAttr() &&
        OperationEquivalence::isRegionEquivalentTo(
            &earlier.getRegion(), &kernel.getRegion(),
            OperationEquivalence::IgnoreLocations)) {
      kernel.erase();
      return earlier;
    }
  }
  StringRef kind = kernel.getOps<nn::ReduceOp>().empty() ? "map" : "reduce";
  for (nn::Combiner combiner : {nn::Combiner::Dot, nn::Combiner::Attend})
    if (nn::findReduction(kernel, combiner))
      kind = stringifyCombiner(combiner);
  kernel.setSymName(llvm::formatv("{0}{1}", kind, kernelCount++).str());
  return candidates.emplace_back(kernel);
}

void ProgramWriter::launch(nn::MapOp map) {
  Value result = getBuffer(map);
  if (product(map.getShape()) == 0)
    return;
  llvm::MapVector<Value, Expr> reads;
  for (nn::LoadOp load : nn::collect<nn::LoadOp>(map)) {
    // A gather or a slice reads only a part of its source.
    reads[load.getSource()] =
        min(countBytes(load.getSource()),
            product(nn::getLoopExtents(load)) *
                getStorageSize(nn::getElementType(load.getSource())));
  }
  Expr traffic = countBytes(map);
  SmallVector<Value> sources, operands;
  for (auto &[source, bytes] : reads) {
    traffic += bytes;
    sources.push_back(source);
    operands.push_back(getBuffer(source));
  }
  operands.push_back(result);

  auto checks = llvm::map_to_vector(nn::collect<nn::CheckIndexOp>(map),
                                    [](Operation *op) { return op->getLoc(); });
  exec::LaunchOp::create(
      host, share(outline(map, sources)).getSymName(), operands,
      countOperations(map, map.getShape()), traffic,
      checks.empty() ? LocationAttr() : LocationAttr(host.getFusedLoc(checks)));
}

void ProgramWriter::write() {
  for (BlockArgument input : function.getArguments()) {
    unsigned index = input.getArgNumber();
    buffers[input] =
        exec::InputOp::create(host, getBufferTypeOf(input), index,
                              function.getArgAttrOfType<ElementsAttr>(
                                  index, nn::NNDialect::defaultAttrName));
  }
  // Checks and definitions of sizes go as early as the data allows. A tensor
  // that is computed in place may rely on one that the model states only after
  // it.
  Operation *lastOnSizes = nullptr;
  for (Operation &op : function.front()) {
    host.setLoc(op.getLoc());
    if (auto map = dyn_cast<nn::MapOp>(op)) {
      launch(map);
    } else if (auto read = dyn_cast<nn::ReadSizeOp>(op)) {
      lastOnSizes = nn::ReadSizeOp::create(host, read.getSymbol(),
                                           getBuffer(read.getSource()),
                                           read.getPosition());
    } else if (isa<nn::DefineSizeOp, nn::RequireOp>(op)) {
      OpBuilder early = OpBuilder::atBlockBegin(program.getBody());
      if (lastOnSizes)
        early.setInsertionPointAfter(lastOnSizes);
      lastOnSizes = early.clone(op);
    }
  }
}

} // namespace lapidary
