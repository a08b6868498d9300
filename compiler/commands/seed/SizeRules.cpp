#include "compiler/commands/seed/SizeRules.h"

#include "compiler/import/Importer.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Labels.h"

#include "llvm/Support/CheckedArithmetic.h"

namespace lapidary::seed {

/// None if the data decides it, or it overflows.
using Number = std::optional<int64_t>;

static Number evaluate(const Expr &expr, const SymbolValues &values);

static Number evaluate(const Atom &atom, const SymbolValues &values) {
  if (atom.isVariable()) {
    auto found = values.find(atom.id);
    return found == values.end() ? Number() : found->second;
  }
  Number lhs = evaluate(atom.lhs, values), rhs = evaluate(atom.rhs, values);
  if (!lhs || !rhs)
    return std::nullopt;
  switch (atom.kind) {
  case Atom::Min:
    return std::min(*lhs, *rhs);
  case Atom::Max:
    return std::max(*lhs, *rhs);
  case Atom::Broadcast:
    return lhs == 1 ? rhs : lhs;
  default:
    if (lhs == INT64_MIN)
      return std::nullopt;
    return rhs == 0 ? 0 : llvm::divideFloorSigned(*lhs, *rhs);
  }
}

static Number evaluate(const Expr &expr, const SymbolValues &values) {
  Number sum = expr.getOffset();
  for (const Term &term : expr.getTerms()) {
    Number part = term.coefficient;
    for (const Atom &atom : term.factors) {
      Number factor = evaluate(atom, values);
      part = part && factor ? llvm::checkedMul(*part, *factor) : Number();
    }
    sum = sum && part ? llvm::checkedAdd(*sum, *part) : Number();
  }
  return sum;
}

/// Whether all that `check` asks is that its two sizes broadcast.
static bool asksForBroadcast(nn::RequireOp check) {
  Expr lhs = check.getLhs(), rhs = check.getRhs();
  auto isFor = [&](const Expr &size, const Expr &result) {
    return check.getCondition() ==
           max(isEqual(size, 1), isEqual(size, result)) - 1;
  };
  return isFor(lhs, rhs) || isFor(rhs, lhs) ||
         isFor(rhs, broadcast(lhs, rhs)) || isFor(lhs, broadcast(lhs, rhs));
}

SizeRules::Body SizeRules::read(Block &block) {
  Body body;
  auto add = [&](Statement::Kind kind, const Expr &value,
                 const Expr &gap = 0) -> Statement & {
    return body.statements.emplace_back(kind, value, gap, ruleCount++);
  };
  for (Operation &op : block) {
    if (auto definition = dyn_cast<nn::DefineSizeOp>(op)) {
      add(Statement::Define, definition.getValue()).symbols = {
          definition.getSize().getExpr()};
    } else if (auto check = dyn_cast<nn::RequireOp>(op)) {
      Expr gap = check.getLhs() - check.getRhs();
      add(Statement::Require, check.getCondition(), gap);
      if (asksForBroadcast(check))
        add(Statement::Prefer, gap, gap);
    } else if (auto choice = dyn_cast<nn::IfOp>(op)) {
      Statement &statement = add(Statement::Branch, choice.getCondition());
      statement.symbols = choice.getSymbols();
      for (Region &region : op.getRegions())
        statement.bodies.push_back(read(region.front()));
    } else if (auto loop = dyn_cast<nn::LoopOp>(op)) {
      add(Statement::Loop, 0).bodies.push_back(read(*loop.getBody()));
    } else if (auto pass = dyn_cast<nn::PassOp>(op)) {
      body.results = Index(pass.getSizes());
    } else if (isa<nn::MapOp, nn::RoutineOp, nn::ConcatOp>(op)) {
      for (Value result : op.getResults())
        if (Expr count = product(nn::getShape(result)); !count.getConstant())
          ++body.tensors[count];
    }
  }
  return body;
}

SizeRules::SizeRules(ModuleOp module) {
  func::FuncOp function = getMain(module);
  main = read(function.front());
  if (auto zeros =
          function->getAttrOfType<nn::ExprListAttr>(nn::usualZerosAttrName))
    for (const Expr &zero : zeros.getValue())
      main.statements.emplace_back(Statement::Prefer, zero, zero, ruleCount++);
  for (Value output : function.front().back().getOperands())
    for (const Expr &size : nn::getShape(output))
      if (!size.getConstant())
        main.statements.emplace_back(Statement::Fill, size - 1, size - 1,
                                     ruleCount++);
}

static void define(const Expr &symbol, Number value, SymbolValues &values) {
  if (value)
    values[symbol.getAtom()->id] = *value;
}

/// Where the data picks the side, a size is known only if both agree on it.
void SizeRules::branch(const Statement &statement, Force force,
                       SymbolValues &values, Verdict &verdict) {
  Number condition = evaluate(statement.value, values);
  ArrayRef<Body> sides = statement.bodies;
  if (condition)
    sides = sides.slice(*condition >= 0 ? 0 : 1, 1);
  for (const Body &side : sides)
    run(side, condition ? force : Force::Likely, values, verdict);
  for (auto [symbol, first, last] : llvm::zip_equal(
           statement.symbols, sides.front().results, sides.back().results))
    if (Number size = evaluate(first, values); size == evaluate(last, values))
      define(symbol, size, values);
}

void SizeRules::run(const Body &body, Force force, SymbolValues &values,
                    Verdict &verdict) {
  for (const Statement &statement : body.statements) {
    Number value = evaluate(statement.value, values);
    switch (statement.kind) {
    case Statement::Define:
      define(statement.symbols.front(), value, values);
      break;
    case Statement::Require:
      if (value.value_or(0) < 0)
        verdict.breaches.push_back(
            {statement.rule, force,
             evaluate(statement.gap, values).value_or(0)});
      break;
    case Statement::Prefer:
      if (value && *value != 0)
        verdict.breaches.push_back({statement.rule, Force::Usual, *value});
      break;
    case Statement::Fill:
      if (value && *value < 0) {
        verdict.breaches.push_back({statement.rule, Force::Likely, *value});
        verdict.hasEmptyOutput = true;
      }
      break;
    case Statement::Branch:
      branch(statement, force, values, verdict);
      break;
    case Statement::Loop:
      run(statement.bodies.front(), Force::Likely, values, verdict);
      break;
    }
  }
  for (const auto &[elements, count] : body.tensors)
    verdict.elements +=
        std::abs(static_cast<double>(evaluate(elements, values).value_or(0))) *
        static_cast<double>(count);
}

Verdict SizeRules::judge(SymbolValues values) const {
  Verdict verdict;
  run(main, Force::Sure, values, verdict);
  return verdict;
}

const Breach *Verdict::find(size_t rule) const {
  auto found = std::ranges::find(breaches, rule, &Breach::rule);
  return found == breaches.end() ? nullptr : &*found;
}

} // namespace lapidary::seed
