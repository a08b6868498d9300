#include "passes/precision/Epilogue.h"

#include "dialects/nn/Formula.h"
#include "dialects/nn/TensorBuilder.h"

namespace lapidary {

using namespace nn;

namespace {

/// A sum of terms that vary, each with a known factor, and of known ones. A
/// missing factor is 1.
struct LinearForm {
  SmallVector<std::pair<Scalar, std::optional<Scalar>>> terms;
  std::optional<Scalar> offset;
};

class Folder {
public:
  Folder(MapOp map, const DenseSet<Value> &constants)
      : map(map), constants(constants),
        columns(getLoopsUsed(findDot(map).getYielded()[1])) {}

  void gatherSums();
  /// Has constant folding compute each known value that takes arithmetic.
  void tabulate();

private:
  /// Whether `op` adds, or multiplies by what is known.
  bool isLinear(Operation *op) const;
  /// Adds `value * factor` to `form`.
  void expand(Scalar value, std::optional<Scalar> factor, LinearForm &form);
  void expandOperands(Scalar value, std::optional<Scalar> factor,
                      LinearForm &form);
  void findKnown();
  bool isTable(LoadOp load) const;

  mutable MapOp map;
  const DenseSet<Value> &constants;
  /// The loops that the weights use.
  llvm::SmallBitVector columns;
  /// The values that depend on nothing but constants and the column.
  DenseSet<Value> known;
};

} // namespace

/// A constant that varies with the rows too, such as a position's embedding,
/// would make a table as large as the result.
bool Folder::isTable(LoadOp load) const {
  auto isColumn = [&](unsigned loop) {
    return map.getShape()[loop].getConstant() && columns.test(loop);
  };
  return constants.contains(load.getSource()) && load.getNumOperands() == 1 &&
         llvm::all_of(getLoopsUsed(load).set_bits(), isColumn) &&
         llvm::none_of(load.getIndices(), std::mem_fn(&Expr::usesSymbols));
}

void Folder::findKnown() {
  known.clear();
  for (Operation &op : map.getBody()->without_terminator()) {
    auto load = dyn_cast<LoadOp>(op);
    if (load ? isTable(load)
             : isa<arith::ConstantOp, arith::AddFOp, arith::MulFOp>(op) &&
                   llvm::all_of(op.getOperands(),
                                [&](Value x) { return known.contains(x); }))
      known.insert(op.getResult(0));
  }
}

bool Folder::isLinear(Operation *op) const {
  if (!isa<arith::AddFOp, arith::MulFOp>(op) || op->getParentOp() != map ||
      known.contains(op->getResult(0)))
    return false;
  return isa<arith::AddFOp>(op) || known.contains(op->getOperand(0)) ||
         known.contains(op->getOperand(1));
}

static Scalar scale(Scalar x, std::optional<Scalar> factor) {
  return factor ? x * *factor : x;
}

void Folder::expand(Scalar value, std::optional<Scalar> factor,
                    LinearForm &form) {
  Operation *op = value.getValue().getDefiningOp();
  if (known.contains(value)) {
    Scalar part = scale(value, factor);
    form.offset = form.offset ? *form.offset + part : part;
    return;
  }
  if (isLinear(op) && op->hasOneUse())
    expandOperands(value, factor, form);
  else
    form.terms.emplace_back(value, factor);
}

void Folder::expandOperands(Scalar value, std::optional<Scalar> factor,
                            LinearForm &form) {
  Operation *op = value.getValue().getDefiningOp();
  Scalar lhs = value.with(op->getOperand(0)),
         rhs = value.with(op->getOperand(1));
  if (isa<arith::AddFOp>(op)) {
    expand(lhs, factor, form);
    expand(rhs, factor, form);
  } else if (known.contains(lhs)) {
    expand(rhs, scale(lhs, factor), form);
  } else {
    expand(lhs, scale(rhs, factor), form);
  }
}

void Folder::gatherSums() {
  findKnown();
  auto isRoot = [&](Operation *op) {
    return isLinear(op) && !(op->hasOneUse() && isLinear(*op->user_begin()));
  };
  for (Operation *root :
       llvm::filter_to_vector(collect<Operation *>(map), isRoot)) {
    TensorBuilder b(root);
    b.setInsertionPointAfter(root);
    LinearForm form;
    expandOperands({b, root->getResult(0)}, std::nullopt, form);
    std::optional<Scalar> sum = form.offset;
    for (auto [term, factor] : llvm::reverse(form.terms))
      sum = !sum     ? scale(term, factor)
            : factor ? mulAdd(term, *factor, *sum)
                     : term + *sum;
    root->getResult(0).replaceAllUsesWith(*sum);
  }
  tidyFormula(map);
}

void Folder::tabulate() {
  findKnown();
  SmallVector<std::pair<Value, Value>> replacements;
  for (Operation *op : llvm::to_vector(
           llvm::make_pointer_range(map.getBody()->without_terminator()))) {
    Value value = op->getResult(0);
    if (!isa<arith::AddFOp, arith::MulFOp>(op) || !known.contains(value) ||
        llvm::all_of(op->getUsers(), [&](Operation *user) {
          return user->getNumResults() == 1 &&
                 known.contains(user->getResult(0));
        }))
      continue;
    llvm::SmallBitVector used = getLoopsUsed(value);
    Shape shape;
    Index place;
    for (unsigned loop : used.set_bits()) {
      shape.push_back(map.getShape()[loop]);
      place.push_back(Expr::loop(loop));
    }
    TensorBuilder b(map);
    b.setLoc(op->getLoc());
    Tensor table = b.map(shape, [&](ArrayRef<Expr> i) {
      Index at(map.getShape().size());
      for (unsigned loop : used.set_bits())
        at[loop] = i.consume_front();
      IRMapping mapping;
      for (Operation &other : map.getBody()->without_terminator())
        if (known.contains(other.getResult(0)))
          reindex(b.clone(other, mapping), at);
      return Scalar(b, mapping.lookup(value));
    });
    b.setInsertionPoint(op);
    replacements.emplace_back(value, table(place));
  }
  for (auto [value, entry] : replacements)
    value.replaceAllUsesWith(entry);
}

void foldEpilogue(MapOp map, const DenseSet<Value> &constants) {
  Folder folder(map, constants);
  folder.gatherSums();
  folder.tabulate();
}

} // namespace lapidary
