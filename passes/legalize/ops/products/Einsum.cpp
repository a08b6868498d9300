// Einsum, as a chain of `dot`s of two operands each.

#include "passes/legalize/core/Graph.h"
#include "passes/legalize/ops/Lowerings.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

namespace lapidary {
namespace {

/// A letter, or a dimension of the ellipsis, counted back from -1. So they sort
/// as an implicit output lists them.
using Label = int64_t;
using Labels = SmallVector<Label>;

/// A tensor with a different label for each dimension.
struct Operand {
  Tensor tensor;
  Labels labels;
};

/// The index of each label in a nest of loops.
using Position = std::map<Label, Expr>;

class Einsum {
public:
  Einsum(Node &n, onnx::EinsumOp op);
  Tensor lower();

private:
  /// The labels of `term`, whose ellipsis stands for `ellipsisRank` dimensions.
  Labels parse(StringRef term, int64_t ellipsisRank) const;
  void readInput(StringRef term, Tensor x);
  void readOutput(std::optional<StringRef> term);

  Shape getShape(ArrayRef<Label> labels) const;
  /// Takes diagonals, and drops the dimensions that only broadcast.
  Operand normalize(const Operand &given) const;
  /// The labels of the operands at `taken` that are still needed after they are
  /// joined, and those that are not.
  std::pair<Labels, Labels> classify(ArrayRef<size_t> taken) const;
  Operand sumAlone(size_t k) const;
  std::pair<size_t, size_t> findCheapestPair() const;
  Operand contract(size_t first, size_t second) const;

  Node &n;
  std::string equation;
  SmallVector<Operand> operands;
  Labels output;
  std::map<Label, Expr> sizes;
  /// The labels of which a dynamic size may be 1 where another size is not.
  DenseSet<Label> broadcasting;
};

} // namespace

static Position place(ArrayRef<Label> labels, ArrayRef<Expr> index,
                      Position position = {}) {
  for (auto [label, i] : llvm::zip_equal(labels, index))
    position[label] = i;
  return position;
}

static Index locate(const Operand &x, const Position &position) {
  return llvm::map_to_vector<4>(
      x.labels, [&](Label label) { return position.at(label); });
}

Labels Einsum::parse(StringRef term, int64_t ellipsisRank) const {
  auto [head, tail] = term.split("...");
  if (!llvm::all_of(head, llvm::isAlpha) || !llvm::all_of(tail, llvm::isAlpha))
    n.reject("'equation' has the term '{0}', but a term is letters with at "
             "most one '...'",
             term);
  Labels labels(head.begin(), head.end());
  if (term.contains("..."))
    llvm::append_range(labels, llvm::seq<Label>(-ellipsisRank, 0));
  llvm::append_range(labels, tail);
  return labels;
}

void Einsum::readInput(StringRef term, Tensor x) {
  int64_t unnamed = x.rank() - llvm::count_if(term, llvm::isAlpha);
  Labels labels = parse(term, std::max<int64_t>(unnamed, 0));
  if (std::ssize(labels) != x.rank())
    n.reject("the term '{0}' does not fit an input of the shape {1}", term,
             n.describe(x.shape()));
  for (auto [dim, label, size] : llvm::enumerate(labels, x.shape())) {
    std::string message =
        llvm::formatv("the sizes of '{0}' differ", static_cast<char>(label));
    // The axes of a diagonal do not broadcast to each other.
    if (size_t first = llvm::find(labels, label) - labels.begin();
        first < dim) {
      n.requireEqual(x.shape()[first], size, message);
      continue;
    }
    // As in numpy, a letter broadcasts too. A product of operands that may do
    // so is slow.
    Expr &common = sizes.try_emplace(label, size).first->second;
    bool isPlain = label >= 0 && common != 1 && size != 1 &&
                   ((isAtMost(2, common) && isAtMost(2, size)) ||
                    n.assume(min(common - size, size - common)));
    if (label < 0 || (!isPlain && common != 1 && size != 1))
      broadcasting.insert(label);
    common = isPlain ? n.requireEqual(common, size, message)
                     : n.broadcastShapes(common, size).front();
  }
  // A sum of narrow integers wraps to the same result from 32 bits.
  Type type = x.getElementType();
  bool isNarrow = type.isInteger(8) || type.isInteger(16);
  operands.push_back({isNarrow ? n.convert(x, n.getI32Type()) : x, labels});
}

void Einsum::readOutput(std::optional<StringRef> term) {
  if (!term) {
    for (Label label : llvm::make_first_range(sizes)) {
      int64_t uses = 0;
      for (const Operand &x : operands)
        uses += llvm::count(x.labels, label);
      if (label < 0 || uses == 1)
        output.push_back(label);
    }
    return;
  }
  output = parse(*term, std::distance(sizes.begin(), sizes.lower_bound(0)));
  for (Label label : output)
    if (!sizes.contains(label) || llvm::count(output, label) > 1)
      n.reject("the output of '{0}' repeats '{1}', or no input has it",
               equation, static_cast<char>(label));
}

Einsum::Einsum(Node &n, onnx::EinsumOp op) : n(n), equation(op.getEquation()) {
  // Each contraction is chosen from all pairs.
  constexpr unsigned mostInputs = 64;
  if (op->getNumOperands() > mostInputs)
    throw Rejection(llvm::formatv("it has {0} inputs, and the limit is {1}",
                                  op->getNumOperands(), mostInputs),
                    "divide the product among several Einsum nodes");
  std::erase(equation, ' ');
  auto [left, right] = StringRef(equation).split("->");
  SmallVector<StringRef> terms;
  left.split(terms, ',');
  if (terms.size() != op->getNumOperands())
    n.reject("'equation' is '{0}', which has {1} terms for {2} inputs",
             equation, terms.size(), op->getNumOperands());
  for (auto [term, x] : llvm::zip_equal(terms, n.inputs()))
    readInput(term, x);
  readOutput(left == equation ? std::nullopt : std::optional(right));
}

Shape Einsum::getShape(ArrayRef<Label> labels) const {
  return llvm::map_to_vector<4>(labels,
                                [&](Label label) { return sizes.at(label); });
}

Operand Einsum::normalize(const Operand &given) const {
  Tensor x = given.tensor;
  Labels labels;
  for (auto [label, size] : llvm::zip_equal(given.labels, x.shape()))
    if (size != 1 && !llvm::is_contained(labels, label))
      labels.push_back(label);
  Tensor view = n.view(x, getShape(labels), [&](const Index &i) {
    Position position = place(labels, i);
    Index at;
    for (auto [label, size] : llvm::zip_equal(given.labels, x.shape()))
      at.push_back(broadcasting.contains(label) || size == 1
                       ? n.broadcastIndex(position[label], size).front()
                       : position[label]);
    return at;
  });
  return {view, labels};
}

std::pair<Labels, Labels> Einsum::classify(ArrayRef<size_t> taken) const {
  llvm::SmallSetVector<Label, 8> own, needed;
  needed.insert_range(output);
  for (auto [k, x] : llvm::enumerate(operands))
    (llvm::is_contained(taken, k) ? own : needed).insert_range(x.labels);
  Labels kept, summed;
  for (Label label : needed)
    if (own.contains(label))
      kept.push_back(label);
  for (Label label : own)
    if (!needed.contains(label))
      summed.push_back(label);
  return {kept, summed};
}

Operand Einsum::sumAlone(size_t k) const {
  const Operand &x = operands[k];
  auto [kept, summed] = classify(k);
  if (summed.empty())
    return x;
  Tensor sums = n.map(getShape(kept), [&](const Index &i) {
    return n.sum(getShape(summed), [&](const Index &j) {
      return x.tensor(locate(x, place(summed, j, place(kept, i))));
    });
  });
  return {sums, kept};
}

/// The pair whose product adds least to the elements held, as numpy's greedy
/// search has it.
std::pair<size_t, size_t> Einsum::findCheapestPair() const {
  auto count = [&](ArrayRef<Label> labels) {
    double elements = 1;
    for (const Expr &size : getShape(labels))
      elements *= static_cast<double>(n.getGraph().sizes.getTypical(size));
    return elements;
  };
  SmallVector<std::tuple<double, size_t, size_t>> choices;
  for (size_t second = 1; second < operands.size(); ++second)
    for (size_t first = 0; first < second; ++first)
      choices.emplace_back(count(classify({first, second}).first) -
                               count(operands[first].labels) -
                               count(operands[second].labels),
                           first, second);
  auto [growth, first, second] = *llvm::min_element(choices);
  return {first, second};
}

Operand Einsum::contract(size_t first, size_t second) const {
  const Operand &a = operands[first], &b = operands[second];
  auto [kept, summed] = classify({first, second});
  // A product is tiled by columns that only one factor has.
  if (!summed.empty())
    std::ranges::stable_partition(kept, [&](Label label) {
      return llvm::is_contained(a.labels, label) &&
             llvm::is_contained(b.labels, label);
    });
  Tensor products = n.map(getShape(kept), [&](const Index &i) {
    auto factor = [&](const Operand &x) {
      return [&](const Index &j) {
        return x.tensor(locate(x, place(summed, j, place(kept, i))));
      };
    };
    if (!summed.empty())
      return n.dot(getShape(summed), factor(a), factor(b));
    Scalar left = factor(a)({});
    return left * factor(b)({});
  });
  return {products, kept};
}

Tensor Einsum::lower() {
  for (Operand &x : operands)
    x = normalize(x);
  for (size_t k = 0; k < operands.size(); ++k)
    operands[k] = sumAlone(k);
  while (operands.size() > 1) {
    auto [first, second] = findCheapestPair();
    operands[first] = contract(first, second);
    operands.erase(operands.begin() + second);
  }
  const Operand &result = operands.front();
  return n.view(result.tensor, getShape(output), [&](const Index &i) {
    return locate(result, place(output, i));
  });
}

void addEinsum(Registry &ops) {
  ops.add<onnx::EinsumOp>(
      [](Node &n, onnx::EinsumOp op) { return Einsum(n, op).lower(); });
}

} // namespace lapidary
