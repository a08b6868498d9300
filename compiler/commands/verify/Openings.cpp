#include "compiler/commands/verify/Openings.h"

#include "compiler/commands/verify/Repetition.h"
#include "compiler/import/Importer.h"
#include "dialects/onnx/Locations.h"
#include "dialects/onnx/OnnxOps.h"

using namespace mlir;

namespace lapidary::verify {
namespace {

class Opener {
public:
  explicit Opener(func::FuncOp main) : main(main) {}

  void open(const TakeBranches &opening);
  void open(const CountIterations &opening);
  void open(const PeelIteration &opening);

  Provenances provenances;

private:
  OpResult find(ValueId id) {
    return cast<OpResult>(listValues(main.front())[id]);
  }
  /// Has `build` add nodes before `op`, which are all from `provenance`.
  SmallVector<Value> add(Operation *op, const Provenance &provenance,
                         function_ref<SmallVector<Value>()> build);
  Provenance enter(Operation *op, std::optional<int64_t> iteration,
                   StringRef branch = "") const;
  void setOutputs(ArrayRef<Value> values, ArrayRef<size_t> chosen);

  func::FuncOp main;
};

} // namespace

SmallVector<Value> listValues(Block &body) {
  SmallVector<Value> values(body.getArguments());
  for (Operation &op : body)
    llvm::append_range(values, op.getResults());
  return values;
}

SmallVector<Value> Opener::add(Operation *op, const Provenance &provenance,
                               function_ref<SmallVector<Value>()> build) {
  Operation *before = op->getPrevNode();
  SmallVector<Value> values = build();
  for (op = op->getPrevNode(); op != before; op = op->getPrevNode())
    provenances[op] = provenance;
  return values;
}

Provenance Opener::enter(Operation *op, std::optional<int64_t> iteration,
                         StringRef branch) const {
  auto loc = cast<NameLoc>(op->getLoc());
  Provenance inner = provenances.lookup(op);
  inner.frames.push_back({loc.getName().str(),
                          cast<NameLoc>(loc.getChildLoc()).getName().str(),
                          iteration, branch});
  return inner;
}

void Opener::setOutputs(ArrayRef<Value> values, ArrayRef<size_t> chosen) {
  main.front().back().setOperands(
      llvm::map_to_vector(chosen, [&](size_t i) { return values[i]; }));
}

void Opener::open(const TakeBranches &opening) {
  SmallVector<Value> values = listValues(main.front());
  for (auto [id, holds] : opening.conditions) {
    Operation *op = values[id].getDefiningOp();
    auto branch = cast<onnx::IfOp>(op);
    Region &taken = holds ? branch.getThenBranch() : branch.getElseBranch();
    OpBuilder builder(op);
    op->replaceAllUsesWith(
        add(op, enter(op, std::nullopt, holds ? "then_branch" : "else_branch"),
            [&] { return copySubgraph(builder, taken.front(), {}); }));
  }
}

void Opener::open(const CountIterations &opening) {
  OpResult result = find(opening.result);
  Operation *op = result.getOwner();
  Builder b(op);
  auto type = RankedTensorType::get({}, b.getI64Type());
  // With a default, it may come after the inputs that have one.
  NamedAttrList attrs;
  attrs.set(onnx::OnnxDialect::nameAttrName, b.getStringAttr("iterations"));
  attrs.set(onnx::OnnxDialect::defaultAttrName,
            DenseElementsAttr::get(type, int64_t{1}));
  [[maybe_unused]] LogicalResult inserted = main.insertArgument(
      main.getNumArguments(), type, attrs.getDictionary(b.getContext()),
      getValueLoc(b.getContext(), ValueRole::Input, "iterations"));
  assert(succeeded(inserted));

  Repetition repetition(op);
  SmallVector<Value> values = repetition.buildLoop(main.getArguments().back(),
                                                   result.getResultNumber());
  SmallVector<size_t> chosen =
      repetition.findRelevant(result.getResultNumber());
  chosen.push_back(values.size() - 1);
  setOutputs(values, chosen);
}

void Opener::open(const PeelIteration &opening) {
  OpResult result = find(opening.result);
  Operation *op = result.getOwner();
  Repetition repetition(op);
  SmallVector<Value> carried =
      add(op, {provenances.lookup(op).frames, opening.iteration - 1},
          [&] { return repetition.buildEarlier(opening.iteration); });
  setOutputs(add(op, enter(op, opening.iteration),
                 [&] {
                   return repetition.buildIteration(opening.iteration, carried);
                 }),
             repetition.findRelevant(result.getResultNumber()));
}

Provenances applyOpenings(ModuleOp module, ArrayRef<Opening> openings) {
  Opener opener(getMain(module));
  for (const Opening &opening : openings)
    std::visit([&](const auto &kind) { opener.open(kind); }, opening);
  return std::move(opener.provenances);
}

} // namespace lapidary::verify
