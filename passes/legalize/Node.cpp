#include "passes/legalize/Node.h"

#include "dialects/nn/Storage.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"

namespace lapidary {

std::optional<Tensor> Node::optionalInput(Value value) {
  if (isa<NoneType>(value.getType()))
    return std::nullopt;
  return input(value);
}

SmallVector<Tensor> Node::inputs() {
  SmallVector<Tensor> tensors;
  for (Value operand : op->getOperands())
    if (std::optional<Tensor> x = optionalInput(operand))
      tensors.push_back(*x);
  return tensors;
}

Type Node::getDeclaredType() const {
  return getElementTypeOrSelf(op->getResult(0));
}

std::string Node::describeSize(const Expr &size) const {
  std::string text;
  llvm::raw_string_ostream os(text);
  size.print(os, [&](const Atom &atom) { return graph.symbols[atom.id]; });
  return text;
}

std::string Node::describe(ArrayRef<Expr> shape) const {
  auto sizes = llvm::map_to_vector(
      shape, [&](const Expr &size) { return describeSize(size); });
  return "[" + llvm::join(sizes, ", ") + "]";
}

void Node::require(const Expr &condition, const Twine &message, const Expr &lhs,
                   const Expr &rhs) {
  if (isAtMost(condition, -1))
    reject("{0} ({1} and {2})", message.str(), describeSize(lhs),
           describeSize(rhs));
  if (!isAtMost(0, condition) && graph.required.insert(condition).second)
    nn::RequireOp::create(*this, condition, message.str(), lhs, rhs);
}

Expr Node::requireEqual(const Expr &lhs, const Expr &rhs,
                        const Twine &message) {
  require(min(lhs - rhs, rhs - lhs), message, lhs, rhs);
  return rhs.getConstant() || lhs.str().size() > rhs.str().size() ? rhs : lhs;
}

void Node::requireRank(Tensor x, int64_t lowest, int64_t highest,
                       StringRef name) const {
  if (x.rank() >= lowest && x.rank() <= highest)
    return;
  bool tooLow = x.rank() < lowest;
  reject("'{0}' has the shape {1}, but needs rank {2}{3}", name,
         describe(x.shape()), tooLow ? lowest : highest,
         lowest == highest ? "" : (tooLow ? " or more" : " or less"));
}

int64_t Node::axis(int64_t axis, int64_t rank) const {
  if (axis < -rank || axis >= rank)
    reject("axis {0} is out of range for rank {1}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

SmallVector<int64_t> Node::axes(ArrayRef<int64_t> axes, int64_t rank) const {
  SmallVector<int64_t> result;
  for (int64_t given : axes) {
    if (llvm::is_contained(result, axis(given, rank)))
      reject("axis {0} is named twice", given);
    result.push_back(axis(given, rank));
  }
  return result;
}

int64_t Node::countElements(Tensor x, StringRef name) const {
  constexpr int64_t limit = 1 << 16;
  std::optional<int64_t> count = x.count().getConstant();
  if (!count)
    throw Rejection(llvm::formatv("the length of '{0}' is not known until run "
                                  "time: its shape is {1}",
                                  name, describe(x.shape())),
                    "fix it with --dim or --shape");
  if (*count > limit)
    reject("'{0}' has {1} elements, and the limit is {2}", name, *count, limit);
  return *count;
}

unsigned Node::addSymbol() {
  graph.symbols.push_back("size" + std::to_string(graph.symbols.size()));
  return graph.symbols.size() - 1;
}

Shape Node::sizes(Tensor x, StringRef name) {
  Shape result;
  // An input is read where it is, which for a GPU may be on the host.
  std::optional<Tensor> words;
  if (isa<BlockArgument>(x.getValue()) &&
      x.getElementType().isSignlessInteger(64))
    words = x;
  for (int64_t i = 0, count = countElements(x, name); i < count; ++i) {
    if (std::optional<Expr> known =
            graph.evaluator.getElement(x.getValue(), i).expr) {
      result.push_back(known->getConstant()
                           ? std::clamp(known->getOffset(), -maxSize, maxSize)
                           : *known);
      continue;
    }
    if (!words)
      words = map(x.shape(),
                  [&](const Index &at) { return x(at).to(getI64Type()); });
    result.push_back(Expr::value(addSymbol()));
    nn::ReadSizeOp::create(*this, result.back(), words->getValue(), i);
  }
  return result;
}

Expr Node::size(function_ref<Scalar()> formula) {
  return sizes(
             map({}, [&](const Index &) { return formula().to(getI64Type()); }),
             "size")
      .front();
}

SmallVector<int64_t> Node::constants(Tensor x, StringRef name) {
  SmallVector<int64_t> result;
  for (const Expr &value : sizes(x, name)) {
    if (!value.getConstant())
      throw Rejection(llvm::formatv("'{0}' is not known until run time", name),
                      "make it a constant; if it is an initializer that is "
                      "also an input, pass --freeze-initializers");
    result.push_back(value.getOffset());
  }
  return result;
}

std::optional<double> Node::number(Tensor x, int64_t position) {
  Evaluator::Known known = graph.evaluator.getElement(x.getValue(), position);
  if (!known.constant)
    return std::nullopt;
  if (auto real = dyn_cast<FloatAttr>(known.constant))
    return real.getValueAsDouble();
  return cast<IntegerAttr>(known.constant)
      .getValue()
      .roundToDouble(/*isSigned=*/x.getElementType().isSignlessInteger() &&
                     !x.getElementType().isInteger(1));
}

Expr Node::dimension(const Expr &size) {
  require(size, "a size of the result would be below the least possible", size,
          0);
  // A name keeps the expressions that follow short, but hides what it stands
  // for.
  constexpr int64_t longestUnnamed = 8;
  if (size.getComplexity() <= longestUnnamed &&
      !size.contains([](const Atom &atom) { return atom.kind == Atom::Value; }))
    return size;
  if (auto found = graph.named.find(size); found != graph.named.end())
    return found->second;
  require(maxSize - 1 - size, "a size of the result would be above the limit",
          size, maxSize - 1);
  Expr symbol = graph.named[size] = Expr::size(addSymbol());
  nn::DefineSizeOp::create(*this, symbol, size);
  return symbol;
}

Tensor Node::single(Tensor x, StringRef name) {
  requireEqual(x.count(), 1,
               "'" + name + "' must have one element, but the counts differ");
  if (x.rank() == 0)
    return x;
  return view(x, {}, [&](const Index &) { return Index(x.rank(), 0); });
}

Expr Node::broadcastSizes(const Expr &lhs, const Expr &rhs) {
  const char *message = "the sizes of the inputs do not broadcast";
  // A table of positions that is cut to the sequence's length has 1 row only
  // when the sequence has.
  for (const auto &[size, cut] : {std::pair(lhs, rhs), std::pair(rhs, lhs)})
    if (const Atom *atom = cut.getAtom(); atom && atom->kind == Atom::Min &&
                                          atom->lhs == size &&
                                          isAtMost(2, atom->rhs))
      return requireEqual(size, cut, message);
  Expr result = broadcast(lhs, rhs);
  for (const Expr &size : {lhs, rhs})
    if (size != result && size != 1)
      require(max(isEqual(size, 1), isEqual(size, result)) - 1, message, lhs,
              rhs);
  return result == lhs || result == rhs ? result : dimension(result);
}

Shape Node::broadcastShapes(ArrayRef<Expr> lhs, ArrayRef<Expr> rhs) {
  size_t rank = std::max(lhs.size(), rhs.size());
  auto sizeAt = [&](ArrayRef<Expr> shape, size_t dim) {
    return dim + shape.size() < rank ? 1 : shape[dim + shape.size() - rank];
  };
  Shape result;
  for (size_t dim = 0; dim < rank; ++dim) {
    Expr a = sizeAt(lhs, dim), b = sizeAt(rhs, dim);
    if (a.getConstant() && b.getConstant() && a != b && a != 1 && b != 1)
      reject("the shapes {0} and {1} do not broadcast", describe(lhs),
             describe(rhs));
    result.push_back(broadcastSizes(a, b));
  }
  return result;
}

void Node::requireBroadcast(Tensor x, ArrayRef<Expr> shape, StringRef name) {
  requireRank(x, 0, std::ssize(shape), name);
  for (auto [size, wanted] :
       llvm::zip_equal(x.shape(), shape.take_back(x.rank())))
    require(max(isEqual(size, 1), isEqual(size, wanted)) - 1,
            "a size of '" + name + "' does not broadcast to the result's", size,
            wanted);
}

Index Node::broadcastIndex(ArrayRef<Expr> index, ArrayRef<Expr> shape) const {
  Index result;
  for (auto [i, size] : llvm::zip_equal(index.take_back(shape.size()), shape)) {
    // This is `i` or 0 wherever it is known which of the two is meant.
    result.push_back(
        size.getConstant() && size != 1 ? i : min(i, size - 1, getExtents()));
  }
  return result;
}

Tensor Node::elementwise(ArrayRef<Tensor> operands,
                         function_ref<Scalar(ArrayRef<Scalar>)> formula) {
  Shape shape;
  for (Tensor x : operands)
    shape = broadcastShapes(shape, x.shape());
  return map(shape, [&](const Index &i) {
    return formula(llvm::map_to_vector(
        operands, [&](Tensor x) { return broadcastLoad(x, i); }));
  });
}

Tensor Node::convert(Tensor x, Type element) {
  if (x.getElementType() == element)
    return x;
  return map(x.shape(), element,
             [&](const Index &i) { return x(i).to(element); });
}

Tensor Node::widen(Tensor x) {
  return isRounded(x.getElementType()) ? convert(x, getF32Type()) : x;
}

} // namespace lapidary
