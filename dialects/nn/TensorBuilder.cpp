#include "dialects/nn/TensorBuilder.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Storage.h"

#include "mlir/IR/Matchers.h"
#include "llvm/Support/SaveAndRestore.h"

namespace lapidary {

Scalar Tensor::operator()(ArrayRef<Expr> index) const {
  return builder->load(value, index);
}

Scalar Tensor::padded(ArrayRef<Expr> index, size_t firstAxis,
                      Scalar padding) const {
  Index guards;
  for (auto [i, size] :
       llvm::drop_begin(llvm::zip_equal(index, shape()), firstAxis))
    for (const Expr &guard : {i, size - 1 - i})
      if (!isAtMost(0, guard, builder->getExtents()))
        guards.push_back(guard);
  return builder->load(value, index, guards,
                       guards.empty() ? Value() : padding.getValue());
}

Tensor TensorBuilder::constant(ElementsAttr value) {
  Shape shape(value.getShapedType().getShape());
  return tensor(nn::ConstantOp::create(
      *this, nn::TensorType::get(shape, value.getElementType()), value));
}

Tensor TensorBuilder::zeros(ArrayRef<Expr> shape, Type element) {
  return map(shape, element,
             [&](const Index &) { return Scalar::integer(*this, element, 0); });
}

Index TensorBuilder::enter(ArrayRef<Expr> loops) {
  Index index;
  for (const Expr &extent : loops) {
    index.push_back(extent == 1 ? Expr(0) : Expr::loop(extents.size()));
    extents.push_back(extent);
  }
  return index;
}

Scalar TensorBuilder::fill(Operation *op, ArrayRef<Expr> loops,
                           ArrayRef<Formula> formulas) {
  InsertionGuard guard(*this);
  llvm::SaveAndRestore outerExtents(extents);
  Index index = enter(loops);
  createBlock(&op->getRegion(0));
  auto scalars = llvm::map_to_vector(
      formulas, [&](Formula formula) { return formula(index); });
  nn::YieldOp::create(*this, llvm::to_vector_of<Value>(scalars));
  return scalars.front();
}

Tensor TensorBuilder::map(ArrayRef<Expr> shape, Type element, Formula formula) {
  assert(extents.empty() && "a map is being built inside a formula");
  auto op = nn::MapOp::create(*this, nn::TensorType::get(shape, element));
  fill(op, shape, formula);
  return tensor(op);
}

Tensor TensorBuilder::map(ArrayRef<Expr> shape, Formula formula) {
  Type element = getNoneType();
  Tensor result = map(shape, element, [&](const Index &index) {
    Scalar value = formula(index);
    element = value.getElementType();
    return value;
  });
  result.getValue().setType(nn::TensorType::get(shape, element));
  return result;
}

Tensor TensorBuilder::view(Tensor source, ArrayRef<Expr> shape,
                           function_ref<Index(const Index &)> locate) {
  return map(shape, source.getElementType(),
             [&](const Index &index) { return source(locate(index)); });
}

Tensor TensorBuilder::transpose(Tensor source, ArrayRef<int64_t> permutation) {
  if (llvm::is_sorted(permutation))
    return source;
  Shape shape;
  for (int64_t dim : permutation)
    shape.push_back(source.dim(dim));
  return view(source, shape, [&](const Index &index) {
    Index from(index.size());
    for (auto [dim, i] : llvm::zip_equal(permutation, index))
      from[dim] = i;
    return from;
  });
}

Tensor TensorBuilder::reshape(Tensor source, ArrayRef<Expr> shape) {
  Value from = source.getValue();
  if (auto earlier = from.getDefiningOp<nn::ReshapeOp>())
    from = earlier.getSource();
  auto type = nn::TensorType::get(shape, source.getElementType());
  return tensor(from.getType() == type
                    ? from
                    : nn::ReshapeOp::create(*this, type, from).getResult());
}

Tensor TensorBuilder::concat(ArrayRef<Tensor> parts, int64_t axis) {
  Shape shape(parts.front().shape());
  shape[axis] = 0;
  SmallVector<Value> values;
  for (Tensor part : parts) {
    shape[axis] += part.dim(axis);
    if (part.dim(axis) != 0)
      values.push_back(part.getValue());
  }
  if (values.size() < 2)
    return values.empty() ? parts.front() : tensor(values.front());
  return tensor(nn::ConcatOp::create(
      *this, nn::TensorType::get(shape, parts.front().getElementType()), values,
      axis));
}

Tensor TensorBuilder::copy(Tensor source, Type element) {
  return map(source.shape(), element, source);
}

Scalar TensorBuilder::reduce(nn::Combiner combiner, ArrayRef<Expr> loops,
                             ArrayRef<Formula> formulas) {
  auto op = nn::ReduceOp::create(*this, getNoneType(), combiner, loops,
                                 /*weight_type=*/nullptr, /*nan_as_zero=*/false,
                                 /*part_length=*/nullptr);
  Scalar value = fill(op, loops, formulas);
  op.getResult().setType(value.getType());
  if (!value.isFloat() && value.isUnsigned()) {
    if (combiner == nn::Combiner::Max)
      op.setCombiner(nn::Combiner::UnsignedMax);
    if (combiner == nn::Combiner::Min)
      op.setCombiner(nn::Combiner::UnsignedMin);
  }
  return value.with(op);
}

Scalar TensorBuilder::reduce(nn::Combiner combiner, ArrayRef<Expr> loops,
                             Formula formula) {
  return reduce(combiner, loops, ArrayRef(formula));
}

Scalar TensorBuilder::dot(ArrayRef<Expr> loops, Formula lhs, Formula rhs) {
  std::array factors = {lhs, rhs};
  return reduce(nn::Combiner::Dot, loops, ArrayRef<Formula>(factors));
}

static bool usesVariables(const Expr &expr) {
  return expr.contains(
      [](const Atom &atom) { return atom.kind == Atom::Operand; });
}

Scalar TensorBuilder::scalar(const Atom &atom) {
  if (!usesVariables(Expr(atom)))
    return scalar(Expr(atom));
  if (atom.kind == Atom::Operand)
    return {*this, variables[atom.id]};
  Scalar lhs = scalar(atom.lhs), rhs = scalar(atom.rhs);
  if (atom.kind == Atom::Div)
    return floorDiv(lhs, rhs);
  if (atom.kind == Atom::Broadcast)
    return select(lhs == 1, rhs, lhs);
  return atom.kind == Atom::Min ? min(lhs, rhs) : max(lhs, rhs);
}

Scalar TensorBuilder::scalar(const Expr &expr) {
  if (std::optional<int64_t> number = expr.getConstant())
    return Scalar::integer(*this, getI64Type(), *number);
  if (!usesVariables(expr))
    return {*this, nn::IndexOp::create(*this, getI64Type(), expr)};
  if (const Atom *atom = expr.getAtom())
    return scalar(*atom);
  Scalar total = scalar(expr.getOffset());
  for (const Term &term : expr.getTerms()) {
    Scalar part = scalar(term.coefficient);
    for (const Atom &factor : term.factors)
      part = part * scalar(factor);
    total = total + part;
  }
  return total;
}

Expr TensorBuilder::index(Scalar value) {
  variables.push_back(value.to(getI64Type()));
  return Expr::operand(variables.size() - 1);
}

Expr TensorBuilder::checkedIndex(Scalar index, const Expr &size) {
  return this->index({*this, nn::CheckIndexOp::create(
                                 *this, getI64Type(),
                                 index.to(getI64Type()).getValue(), size)});
}

SmallVector<Value> TensorBuilder::takeVariables(Index &index) const {
  llvm::SetVector<Value> used;
  auto renumber = [&](const Atom &atom) -> std::optional<Expr> {
    if (atom.kind != Atom::Operand)
      return std::nullopt;
    used.insert(variables[atom.id]);
    return Expr::operand(llvm::find(used, variables[atom.id]) - used.begin());
  };
  for (Expr &i : index)
    i = i.substitute(renumber, extents);
  return llvm::to_vector(used);
}

Scalar TensorBuilder::load(Value source, ArrayRef<Expr> index,
                           ArrayRef<Expr> guards, Value padding) {
  Type element = nn::getElementType(source);
  // Lowerings and rewrites look for constant operands, so a tensor of one value
  // is that value from the start.
  if (auto constant = source.getDefiningOp<nn::ConstantOp>();
      constant && !padding) {
    auto dense = dyn_cast<DenseElementsAttr>(constant.getValue());
    if (dense && dense.isSplat() && !dense.empty())
      return {*this, arith::ConstantOp::create(*this, getElement(dense, 0)),
              element.isUnsignedInteger()};
  }

  Index simplified(index);
  SmallVector<Value> used = takeVariables(simplified);
  return {*this,
          nn::LoadOp::create(*this, getComputeType(element), source, simplified,
                             used, guards, padding),
          element.isUnsignedInteger()};
}

} // namespace lapidary
