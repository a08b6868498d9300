#include "codegen_x86/CodeBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace lapidary::x86 {

CodeBuilder::CodeBuilder(Location location, Block *block, Value sizes)
    : ImplicitLocOpBuilder(location, block, block->end()), entry(block),
      sizes(sizes) {}

Value CodeBuilder::reuse(const Expr &expr, Value base,
                         function_ref<Value()> make) {
  for (auto &scope : scopes)
    if (auto known = scope.find(base); known != scope.end())
      if (auto found = known->second.find(expr); found != known->second.end())
        return found->second;
  Value value = make();
  scopes.back()[base].emplace(expr, value);
  return value;
}

Expr CodeBuilder::bind(Value value, const Expr &extent) {
  variables.push_back(value);
  extents.push_back(extent);
  return Expr::loop(variables.size() - 1);
}

Expr CodeBuilder::getLaneIndex(int64_t lanes) {
  auto [found, isNew] = laneIndices.try_emplace(lanes);
  if (isNew && lanes > 1) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(entry);
    auto numbers =
        DenseIntElementsAttr::get(VectorType::get(lanes, getI64Type()),
                                  llvm::to_vector(llvm::seq(lanes)));
    found->second = bind(arith::ConstantOp::create(*this, numbers), lanes);
  }
  return found->second;
}

Scalar CodeBuilder::add(Scalar lhs, Scalar rhs) {
  return saturating ? lhs.apply<LLVM::SAddSat>(rhs) : lhs + rhs;
}

Scalar CodeBuilder::multiply(Scalar lhs, Scalar rhs) {
  if (!saturating)
    return lhs * rhs;
  Value fractionBits = Scalar::integer(*this, getI32Type(), 0);
  return lhs.with(LLVM::CallIntrinsicOp::create(
                      *this, getI64Type(), getStringAttr("llvm.smul.fix.sat"),
                      ValueRange{lhs, rhs, fractionBits})
                      .getResult(0));
}

Scalar CodeBuilder::evaluate(const Atom &atom) {
  if (atom.isSymbol())
    return {*this, LLVM::LoadOp::create(*this, getI64Type(),
                                        advance(sizes, getI64Type(), atom.id))};
  if (atom.isVariable())
    return {*this, variables[atom.id]};
  Scalar lhs = evaluate(atom.lhs), rhs = evaluate(atom.rhs);
  if (atom.kind == Atom::Min)
    return min(lhs, rhs);
  if (atom.kind == Atom::Max)
    return max(lhs, rhs);
  if (atom.kind == Atom::Broadcast)
    return select(lhs == 1, rhs, lhs);
  if (isAtMost(0, atom.lhs, extents) && isAtMost(0, atom.rhs))
    return lhs.apply<arith::DivUIOp>(max(rhs, 1));
  Scalar quotient = lhs / rhs, remainder = lhs - quotient * rhs;
  return quotient -
         ((remainder != 0) & ((remainder ^ rhs) < 0)).to(getI64Type());
}

Scalar CodeBuilder::evaluate(const Expr &expr) {
  if (std::optional<int64_t> constant = expr.getConstant())
    return number(*constant);
  return {*this, reuse(expr, {}, [&]() -> Value {
            if (const Atom *atom = expr.getAtom())
              return evaluate(*atom);
            // The last part is split off, so that expressions share their
            // starts.
            if (expr.getOffset() != 0)
              return add(evaluate(expr - expr.getOffset()),
                         number(expr.getOffset()));
            Term last = expr.getTerms().back();
            if (expr.getTerms().size() > 1)
              return add(evaluate(expr - Expr(last)), evaluate(Expr(last)));
            Expr factor(last.factors.pop_back_val());
            return multiply(evaluate(factor), evaluate(Expr(last)));
          })};
}

Scalar CodeBuilder::holds(ArrayRef<Expr> guards) {
  Scalar signs = evaluate(guards.front());
  for (const Expr &guard : guards.drop_front())
    signs = signs | evaluate(guard);
  return signs >= 0;
}

Value CodeBuilder::advance(Value base, Type type, const Expr &offset) {
  if (offset == 0)
    return base;
  // A constant on top of a shared address becomes a displacement.
  Expr step = offset;
  if (!offset.getConstant() && offset.getOffset() != 0) {
    step = offset.getOffset();
    base = advance(base, type, offset - step);
  }
  return reuse(step, base, [&] {
    Value distance = evaluate(step);
    auto lanes = dyn_cast<VectorType>(distance.getType());
    Type result = lanes ? lanes.clone(getPointerType()) : base.getType();
    return LLVM::GEPOp::create(*this, result, type, base, distance);
  });
}

Value CodeBuilder::allocateStack(Type type, int64_t count) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(entry);
  return LLVM::AllocaOp::create(*this, getPointerType(), type,
                                number(count).getValue(),
                                /*alignment=*/64);
}

void CodeBuilder::fill(Block *block, function_ref<Values()> body) {
  InsertionGuard guard(*this);
  block->clear();
  setInsertionPointToEnd(block);
  scopes.emplace_back();
  scf::YieldOp::create(*this, body());
  scopes.pop_back();
}

CodeBuilder::Values
CodeBuilder::loop(const Expr &begin, const Expr &end, const Expr &extent,
                  ValueRange initial,
                  function_ref<Values(const Expr &, ValueRange)> body) {
  if (isAtMost(end, begin, extents) || extent == 0)
    return initial;
  if (end - begin == 1)
    return body(begin, initial);
  auto op = scf::ForOp::create(*this, evaluate(begin), evaluate(end), number(1),
                               initial);
  fill(op.getBody(), [&] {
    return body(extent == 1 ? Expr(0) : bind(op.getInductionVar(), extent),
                op.getRegionIterArgs());
  });
  return op.getResults();
}

CodeBuilder::Values
CodeBuilder::loop(const Expr &count, ValueRange initial,
                  function_ref<Values(const Expr &, ValueRange)> body) {
  return loop(0, count, count, initial, body);
}

void CodeBuilder::loop(const Expr &begin, const Expr &end, const Expr &extent,
                       function_ref<void(const Expr &)> body) {
  loop(begin, end, extent, {}, [&](const Expr &i, ValueRange) {
    body(i);
    return Values();
  });
}

CodeBuilder::Values CodeBuilder::when(ArrayRef<Expr> guards,
                                      ValueRange otherwise,
                                      function_ref<Values()> body) {
  Index open;
  for (const Expr &guard : guards) {
    if (isAtMost(guard, -1, extents))
      return otherwise;
    if (!isAtMost(0, guard, extents))
      open.push_back(guard);
  }
  if (open.empty())
    return body();
  auto op =
      scf::IfOp::create(*this, otherwise.getTypes(), holds(open).getValue(),
                        /*withElseRegion=*/!otherwise.empty());
  fill(op.thenBlock(), body);
  if (!otherwise.empty())
    fill(op.elseBlock(), [&] { return Values(otherwise); });
  return op.getResults();
}

void CodeBuilder::when(ArrayRef<Expr> guards, function_ref<void()> body) {
  when(guards, {}, [&] {
    body();
    return Values();
  });
}

} // namespace lapidary::x86
