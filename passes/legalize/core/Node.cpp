#include "passes/legalize/core/Node.h"

#include "dialects/nn/Formula.h"
#include "dialects/nn/Storage.h"
#include "dialects/onnx/OnnxDialect.h"
#include "passes/legalize/core/Failure.h"
#include "passes/legalize/core/Graph.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"

namespace lapidary {

Type getStoredType(Type declared) {
  if (declared.isIntOrFloat())
    return declared;
  auto complex = dyn_cast<ComplexType>(declared);
  return IntegerType::get(
      declared.getContext(),
      complex ? 2 * complex.getElementType().getIntOrFloatBitWidth() : 64);
}

bool holdsStrings(Value value) {
  return isa<onnx::StringType>(getElementTypeOrSelf(value));
}

Node::Node(Graph &graph, Operation *op)
    : TensorBuilder(op), graph(graph), op(op) {
  setInsertionPointToEnd(&graph.getScope().getBlock());
}

Tensor Node::input(Value value) {
  auto found = standIns.find(value);
  return found != standIns.end() ? found->second
                                 : getRanked(*this, graph.get(value));
}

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

std::pair<Tensor, Tensor> Node::mapInput(Value value) {
  Datum parts = graph.get(value);
  return {tensor(parts.tensors[0]), tensor(parts.tensors[1])};
}

Type Node::getDeclaredType() const {
  return getStoredType(getElementTypeOrSelf(op->getResult(0)));
}

int64_t Node::intern(StringRef text) { return graph.intern(text); }

Tensor Node::literal(ElementsAttr value) {
  return constant(getStoredValue(graph, value));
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
  Scope &scope = graph.getScope();
  if (isAtMost(0, condition) || scope.hasRequired(condition))
    return;
  scope.required.insert(condition);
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

void Node::limitRank(int64_t rank) const {
  if (rank > onnx::maxRank)
    throw Rejection(
        llvm::formatv("the result would have {0} axes, and the limit is {1}",
                      rank, onnx::maxRank),
        "join some of them with a Reshape");
}

int64_t Node::axis(int64_t axis, int64_t rank) const {
  if (axis < -rank || axis >= rank)
    reject("axis {0} is out of range for rank {1}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

SmallVector<int64_t> Node::axes(ArrayRef<int64_t> axes, int64_t rank) const {
  limitRank(rank);
  SmallVector<int64_t> result;
  for (int64_t given : axes) {
    if (llvm::is_contained(result, axis(given, rank)))
      reject("axis {0} is named twice", given);
    result.push_back(axis(given, rank));
  }
  return result;
}

bool Node::assume(const Expr &condition) {
  if (isAtMost(0, condition))
    return true;
  if (!graph.assumptions || isAtMost(condition, -1))
    return false;
  std::optional<Expr> early = graph.traceToInputs(condition);
  if (early)
    graph.assumptions->insert(*early);
  return early.has_value();
}

bool Node::decide(const Expr &condition) {
  Scope &scope = graph.getScope();
  std::optional<Expr> flag = scope.findAsFlag(condition);
  if (flag && flag->getConstant())
    return *flag != 0;
  throw Undecided(flag.value_or(scope.resolve(condition)));
}

int64_t Node::decideLength(const Expr &length, StringRef name) {
  if (std::optional<int64_t> known = length.getConstant())
    return *known;
  require(maxStoredRank - length,
          "the length of '" + name + "' is above the limit", length,
          maxStoredRank);
  int64_t chosen = 0;
  while (chosen < maxStoredRank && !decide(isEqual(length, chosen)))
    ++chosen;
  return chosen;
}

int64_t Node::countElements(Tensor x, StringRef name) {
  constexpr int64_t limit = 1 << 16;
  int64_t count = decideLength(x.count(), name);
  if (count > limit)
    throw Rejection(
        llvm::formatv("'{0}' has {1} elements, and the limit is {2}", name,
                      count, limit),
        "divide the node's work among several");
  return count;
}

Expr Node::addSize() { return graph.addSymbol(Atom::Size); }

Expr Node::addValue() { return graph.addSymbol(Atom::Value); }

Expr Node::define(const Expr &symbol, const Expr &value) {
  graph.derive(symbol, value);
  nn::DefineSizeOp::create(*this, graph.sizes.get(symbol), value);
  return symbol;
}

/// What the host can read from an element of type `element`.
static SizeRange getReadRange(Type element) {
  auto integer = dyn_cast<IntegerType>(element);
  if (!integer || integer.getWidth() > 32)
    return {-maxSize, maxSize};
  int64_t count = int64_t{1} << integer.getWidth();
  return integer.isUnsigned() || count == 2
             ? SizeRange{0, count - 1}
             : SizeRange{-count / 2, count / 2 - 1};
}

Shape Node::sizes(Tensor x, StringRef name) {
  int64_t count = countElements(x, name);
  if (x.count() != count)
    x = reshape(x, {count});
  // A tensor is read once, where it is defined, and so not in each step of a
  // loop that it comes from outside of.
  Block *block = x.getValue().getParentBlock();
  Scope &home = *graph.getScope().findScope(
      [&](const Scope &scope) { return &scope.getBlock() == block; });
  if (auto found = home.reads.find(x.getValue()); found != home.reads.end())
    return found->second;
  Graph::Within within(*this, home);

  Shape result;
  // An input is read where it is, which for a GPU may be on the host.
  std::optional<Tensor> words;
  if (isa<BlockArgument>(nn::skipReshapes(x.getValue())) &&
      x.getElementType().isSignlessInteger(64))
    words = x;
  for (int64_t i = 0; i < count; ++i) {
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
    result.push_back(addValue());
    graph.narrow(result.back(), getReadRange(x.getElementType()));
    nn::ReadSizeOp::create(*this, graph.sizes.get(result.back()),
                           words->getValue(), i);
  }
  return home.reads[x.getValue()] = result;
}

Shape Node::sizesOfAxes(Tensor x, StringRef name) {
  limitRank(countElements(x, name));
  return sizes(x, name);
}

Expr Node::size(function_ref<Scalar()> formula) {
  return sizes(
             map({}, [&](const Index &) { return formula().to(getI64Type()); }),
             "size")
      .front();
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

Expr Node::dimension(const Expr &size, int64_t longestUnnamed) {
  require(size, "a size of the result would be below the least possible", size,
          0);
  if (size.getComplexity() <= longestUnnamed &&
      !size.contains([](const Atom &atom) { return atom.kind == Atom::Value; }))
    return size;
  if (std::optional<Expr> name = graph.getScope().findName(size))
    return *name;
  require(maxSize - 1 - size, "a size of the result would be above the limit",
          size, maxSize - 1);
  Expr symbol = graph.getScope().names[size] = addSize();
  // An empty tensor is not one to tune for.
  graph.derive(symbol, size, /*leastTypical=*/1);
  nn::DefineSizeOp::create(*this, graph.sizes.get(symbol), size);
  graph.noteDefinition(symbol, size);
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
  if (result == lhs || result == rhs)
    return result;
  // In the general version, sizes would nest deeper with each layer, and no two
  // layers could share their kernels.
  return graph.assumptions ? dimension(result)
                           : dimension(result, /*longestUnnamed=*/1);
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
