#include "passes/plan/Outliner.h"

#include "dialects/nn/Formula.h"
#include "passes/plan/CoalesceLoops.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace lapidary {

/// A concatenation's stride may have a symbol for each part. Else each part
/// would need a kernel of its own that takes them all.
Placement Outliner::getPlacement(Value tensor) {
  constexpr size_t mostTerms = 64;
  Placement placement = placements.get(tensor);
  for (Expr &stride : placement.strides) {
    if (stride.getTerms().size() <= mostTerms)
      continue;
    unsigned position = llvm::find(named, stride) - named.begin();
    if (position == named.size()) {
      named.push_back(stride);
      sizes.set({Atom::Size, firstName + position, getWidestRange(Atom::Size),
                 std::clamp<int64_t>(sizes.getTypical(stride), 0, maxSize)});
    }
    stride = Expr::size(firstName + position);
  }
  return placement;
}

exec::KernelOp Outliner::makeKernel(Operation *op, ArrayRef<Value> tensors) {
  ImplicitLocOpBuilder b(op->getLoc(), program);
  auto kernel = exec::KernelOp::create(b, "kernel", nn::getOwnExtents(op),
                                       op->getNumResults());
  Block &formula = op->getRegion(0).front();
  Block *body = b.createBlock(&kernel.getRegion());
  IRMapping mapping;
  for (Value tensor : tensors)
    mapping.map(tensor, body->addArgument(
                            exec::getBufferType(nn::getElementType(tensor)),
                            tensor.getLoc()));
  mapping.map(formula.getArguments(),
              body->getArguments().take_back(formula.getNumArguments()));
  for (Operation &nested : formula.without_terminator())
    b.clone(nested, mapping);

  auto flatten = [&](auto access, Value buffer) {
    if (auto argument = dyn_cast<BlockArgument>(buffer))
      access.setIndices(getPlacement(tensors[argument.getArgNumber()])
                            .locate(access.getIndices()));
  };
  kernel.walk([&](Operation *nested) {
    TypeSwitch<Operation *>(nested)
        .Case([&](nn::LoadOp load) { flatten(load, load.getSource()); })
        .template Case<nn::ReadOp, nn::WriteOp>(
            [&](auto access) { flatten(access, access.getBuffer()); });
  });
  if (auto map = dyn_cast<nn::MapOp>(op)) {
    exec::StoreOp::create(
        b, mapping.lookup(map.getYielded()), body->getArguments().back(),
        getPlacement(map).locate(loopIndices(map.getShape().size())));
    coalesceLoops(kernel);
  } else {
    b.clone(formula.back());
  }
  nn::tidyFormula(kernel);
  return kernel;
}

/// Has `kernel` count from the first element of `buffer` that it reads, and
/// returns where that is. The slices of a tensor then share their kernel.
static int64_t skipUnread(exec::KernelOp kernel, BlockArgument buffer) {
  constexpr int64_t leastSkipped = 1024;
  auto loads = llvm::filter_to_vector(
      nn::collect<nn::LoadOp>(kernel),
      [&](nn::LoadOp load) { return load.getSource() == buffer; });
  int64_t first = INT64_MAX;
  for (nn::LoadOp load : loads)
    first = std::min(first, load.getIndices()[0].getOffset());
  if (loads.empty() || first < leastSkipped ||
      !llvm::all_of(
          loads,
          [&](nn::LoadOp load) {
            return load.getVariables().empty() &&
                   isAtMost(first, load.getIndices()[0],
                            nn::getLoopExtents(load));
          }))
    return 0;
  for (nn::LoadOp load : loads)
    load.setIndices(load.getIndices()[0] - first);
  return first;
}

/// A copy of `kernel` in which each of `symbols` has its position as its
/// number.
static OwningOpRef<exec::KernelOp> renumber(exec::KernelOp kernel,
                                            ArrayRef<Expr> symbols) {
  OwningOpRef<exec::KernelOp> copy = kernel.clone();
  if (symbols.empty())
    return copy;
  auto rename = [&](const Expr &expr) {
    return expr.substitute([&](const Atom &atom) -> std::optional<Expr> {
      if (!atom.isSymbol())
        return std::nullopt;
      auto position = llvm::find(symbols, Expr(atom)) - symbols.begin();
      return Expr(Atom{atom.kind, static_cast<unsigned>(position)});
    });
  };
  copy->walk([&](Operation *op) {
    for (NamedAttribute attr : op->getAttrDictionary()) {
      if (auto expr = dyn_cast<nn::ExprAttr>(attr.getValue())) {
        op->setAttr(attr.getName(), nn::ExprAttr::get(op->getContext(),
                                                      rename(expr.getValue())));
      } else if (auto list = dyn_cast<nn::ExprListAttr>(attr.getValue())) {
        Index renamed(llvm::map_range(list.getValue(), rename));
        op->setAttr(attr.getName(),
                    nn::ExprListAttr::get(op->getContext(), ArrayRef(renamed)));
      }
    }
  });
  return copy;
}

/// Makes `kernel` fit for a further launch, with `given` for its symbols. It is
/// tuned for the largest, where most of its time goes.
static void widen(exec::KernelOp kernel, ArrayRef<SizeSymbol> given) {
  SmallVector<SizeSymbol> taken(kernel.getSizes());
  for (auto [own, other] : llvm::zip_equal(taken, given)) {
    own.range = own.range.join(other.range);
    own.typical = std::max(own.typical, other.typical);
  }
  kernel.setSizes(taken);
}

void Outliner::share(exec::KernelOp kernel, Outlined &outlined) {
  outlined.sizes = nn::getSymbols(kernel);
  SmallVector<SizeSymbol> symbols = sizes.getAll(outlined.sizes);
  OwningOpRef<exec::KernelOp> pattern = renumber(kernel, outlined.sizes);
  llvm::hash_code hash = hash_value(pattern->getExtentsAttr());
  pattern->getRegion().walk([&](Operation *op) {
    hash = llvm::hash_combine(hash, op->getName(), op->hashProperties());
  });
  SmallVector<Known, 1> &candidates = kernels[hash];
  for (Known &earlier : candidates) {
    if (!earlier.pattern)
      earlier.pattern = renumber(earlier.kernel, earlier.kernel.getSymbols());
    if (earlier.kernel.getSizes().size() != symbols.size() ||
        earlier.pattern->getExtentsAttr() != pattern->getExtentsAttr() ||
        earlier.kernel.getWritten() != kernel.getWritten() ||
        !OperationEquivalence::isRegionEquivalentTo(
            &earlier.pattern->getRegion(), &pattern->getRegion(),
            OperationEquivalence::IgnoreLocations))
      continue;
    kernel.erase();
    outlined.kernel = earlier.kernel;
    widen(earlier.kernel, symbols);
    return;
  }
  StringRef kind = kernel.getOps<nn::ReduceOp>().empty() ? "map" : "reduce";
  for (nn::Combiner combiner : {nn::Combiner::Dot, nn::Combiner::Attend})
    if (nn::findReduction(kernel, combiner))
      kind = stringifyCombiner(combiner);
  if (kernel.isRoutine())
    kind = "routine";
  kernel.setSymName(llvm::formatv("{0}{1}", kind, kernelCount++).str());
  kernel.setSizes(symbols);
  candidates.push_back({kernel});
  outlined.kernel = kernel;
}

Outliner::Outlined Outliner::outline(Operation *op, ArrayRef<Value> sources) {
  Outlined outlined;
  SmallVector<Value> tensors(sources);
  llvm::append_range(tensors, op->getResults());
  exec::KernelOp kernel = makeKernel(op, tensors);
  for (BlockArgument buffer :
       kernel.getBody()->getArguments().take_front(sources.size()))
    outlined.skipped.push_back(skipUnread(kernel, buffer));
  share(kernel, outlined);
  for (Expr &size : outlined.sizes)
    if (unsigned id = size.getAtom()->id; id >= firstName)
      size = max(min(named[id - firstName], maxSize), 0);
  return outlined;
}

} // namespace lapidary
