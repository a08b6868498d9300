// MLIR checks that a value's definition dominates its uses. This does the same
// for size symbols, in one walk, since it runs after every pass.

#include "dialects/nn/Sizes.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace lapidary::nn {
namespace {

class SizeVerifier {
public:
  explicit SizeVerifier(Operation *scope) : scope(scope) {}
  LogicalResult verify();

private:
  void visit(Operation *op);
  void visit(Block &block);
  void define(Operation *op);
  void use(Operation *op, const Atom &symbol);
  void use(Operation *op, ArrayRef<Expr> exprs);
  void use(Operation *op, TypeRange types);
  void useAttributes(Operation *op);
  /// Checks the shapes that users see of a function's packed ports.
  void useShapes(ArrayAttr portAttrs);

  struct Definition {
    Operation *op;
    Atom::Kind kind;
    bool isInScope = true;
  };

  Operation *scope;
  DenseMap<uint64_t, Definition> definitions;
  /// The numbers of the symbols in scope, those of the innermost block last.
  SmallVector<unsigned> stack;
  /// Only the first error is reported, since others mostly follow from it.
  bool hasFailed = false;
};

} // namespace

static LogicalResult verifyRange(Operation *op, const SizeSymbol &symbol) {
  auto [min, max] = symbol.range;
  if (!getWidestRange(symbol.kind).contains(symbol.range))
    return op->emitOpError()
           << "gives '" << symbol.getExpr().str() << "' the range " << min
           << " to " << max << ", but a size lies in 0 to " << maxSize;
  if (symbol.typical < min || symbol.typical > max)
    return op->emitOpError()
           << "gives '" << symbol.getExpr().str() << "' the typical value "
           << symbol.typical << ", outside its range " << min << " to " << max;
  return success();
}

void SizeVerifier::define(Operation *op) {
  auto definer = dyn_cast<SizeDefiner>(op);
  if (!definer)
    return;
  for (const SizeSymbol &symbol : definer.getDefinedSizes()) {
    hasFailed = hasFailed || failed(verifyRange(op, symbol));
    if (hasFailed)
      return;
    auto [entry, isNew] =
        definitions.try_emplace(symbol.id, Definition{op, symbol.kind});
    stack.push_back(symbol.id);
    if (isNew)
      continue;
    hasFailed = true;
    InFlightDiagnostic error = op->emitOpError()
                               << "defines '" << symbol.getExpr().str()
                               << "', whose number is taken";
    error.attachNote(entry->second.op->getLoc()) << "it is defined here";
  }
}

void SizeVerifier::use(Operation *op, const Atom &symbol) {
  auto found = definitions.find(symbol.id);
  if (found == definitions.end() || found->second.kind != symbol.kind) {
    hasFailed = true;
    op->emitOpError() << "uses '" << Expr(symbol).str()
                      << "', which nothing before it defines";
  } else if (!found->second.isInScope) {
    hasFailed = true;
    InFlightDiagnostic error = op->emitOpError()
                               << "uses '" << Expr(symbol).str()
                               << "' outside the region that defines it";
    error.attachNote(found->second.op->getLoc()) << "it is defined here";
  }
}

void SizeVerifier::use(Operation *op, ArrayRef<Expr> exprs) {
  for (const Expr &expr : exprs) {
    expr.contains([&](const Atom &atom) {
      if (atom.isSymbol() && !hasFailed)
        use(op, atom);
      return hasFailed;
    });
  }
}

void SizeVerifier::use(Operation *op, TypeRange types) {
  for (Type type : types)
    if (auto tensor = dyn_cast<TensorType>(type))
      use(op, tensor.getShape());
}

void SizeVerifier::useAttributes(Operation *op) {
  forEachAttributeExpr(op, [&](const Expr &expr) { use(op, expr); });
}

void SizeVerifier::useShapes(ArrayAttr portAttrs) {
  if (!portAttrs)
    return;
  for (auto attrs : portAttrs.getAsRange<DictionaryAttr>())
    if (auto shape = attrs.getAs<ExprListAttr>(NNDialect::shapeAttrName))
      use(scope, shape.getValue());
}

/// An operand's type needs no check: what its definition saw is still in scope.
void SizeVerifier::visit(Operation *op) {
  if (isa<InputSizeOp>(op)) {
    if (op->getParentOp() != scope && !std::exchange(hasFailed, true))
      op->emitOpError()
          << "must be directly in a function or a program, not in '"
          << op->getParentOp()->getName() << "'";
    return;
  }
  // Only a loop sees its own symbols, in all but their first values.
  auto loop = dyn_cast<LoopOp>(op);
  if (loop) {
    use(op, loop.getStarts());
    define(op);
  }
  useAttributes(op);
  for (Region &region : op->getRegions()) {
    for (Block &block : region) {
      size_t outer = stack.size();
      visit(block);
      while (stack.size() > outer)
        definitions[stack.pop_back_val()].isInScope = false;
    }
  }
  if (!loop)
    define(op);
  use(op, op->getResultTypes());
}

void SizeVerifier::visit(Block &block) {
  use(block.getParentOp(), block.getArgumentTypes());
  for (Operation &op : block)
    visit(&op);
}

LogicalResult SizeVerifier::verify() {
  // The caller gives these, so the types of the arguments may use them too.
  define(scope);
  for (InputSizeOp input : scope->getRegion(0).getOps<InputSizeOp>())
    define(input);

  auto function = dyn_cast<FunctionOpInterface>(scope);
  if (function)
    useShapes(function.getArgAttrsAttr());
  else
    useAttributes(scope);
  for (Block &block : scope->getRegion(0))
    visit(block);
  if (function)
    useShapes(function.getResAttrsAttr());
  return failure(hasFailed);
}

LogicalResult verifySizes(Operation *scope) {
  return SizeVerifier(scope).verify();
}

} // namespace lapidary::nn
