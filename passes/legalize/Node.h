#ifndef LAPIDARY_PASSES_LEGALIZE_NODE_H
#define LAPIDARY_PASSES_LEGALIZE_NODE_H

#include "dialects/nn/TensorBuilder.h"
#include "passes/shapes/Evaluator.h"

#include "llvm/Support/FormatVariadic.h"

#include <map>
#include <set>
#include <stdexcept>

namespace lapidary {

/// Why a node cannot be compiled. It is thrown, so that a lowering can read
/// like the formula in the spec; it never leaves the pass.
struct Rejection : std::runtime_error {
  explicit Rejection(const std::string &message, std::string advice = {})
      : std::runtime_error(message), advice(std::move(advice)) {}
  std::string advice;
};

/// What the lowerings of one graph share.
struct Graph {
  /// The `nn` tensor for each `onnx` value so far.
  DenseMap<Value, Value> tensors;
  Evaluator evaluator;
  /// What users call each size symbol.
  SmallVector<std::string> symbols;
  /// The symbol that stands for each long expression.
  std::map<Expr, Expr, ExprOrder> named;
  /// The expressions that the program has already checked not to be negative.
  std::set<Expr, ExprOrder> required;
};

/// What a lowering works with: the node's inputs as tensors, a builder, and the
/// ways to ask for sizes and to reject the node.
class Node : public TensorBuilder {
public:
  Node(Graph &graph, Operation *op) : TensorBuilder(op), graph(graph), op(op) {}

  Tensor input(Value value) { return tensor(graph.tensors.at(value)); }
  std::optional<Tensor> optionalInput(Value value);
  /// All inputs that are present.
  SmallVector<Tensor> inputs();
  /// The element type that the model gives the first result.
  Type getDeclaredType() const;

  template <typename... Ts>
  [[noreturn]] void reject(const char *format, Ts &&...values) const {
    throw Rejection(llvm::formatv(format, std::forward<Ts>(values)...));
  }
  /// A shape in the model's own names for its sizes.
  std::string describe(ArrayRef<Expr> shape) const;

  /// Rejects the node if `condition` is negative, or, where that is not known
  /// yet, fails the run. `message` goes with the sizes `lhs` and `rhs`.
  void require(const Expr &condition, const Twine &message, const Expr &lhs,
               const Expr &rhs);
  /// Requires two sizes to be equal, and returns the simpler.
  Expr requireEqual(const Expr &lhs, const Expr &rhs, const Twine &message);
  void requireRank(Tensor x, int64_t lowest, int64_t highest,
                   StringRef name) const;

  /// An axis that may count from the end, made to count from the start.
  int64_t axis(int64_t axis, int64_t rank) const;
  /// Likewise for a list, which must name no axis twice.
  SmallVector<int64_t> axes(ArrayRef<int64_t> axes, int64_t rank) const;

  /// The elements of a small integer tensor, saturated to `maxSize`. Those that
  /// depend on data are read on the host at run time.
  Shape sizes(Tensor x, StringRef name);
  /// The value of an integer formula of no index, as for `sizes`.
  Expr size(function_ref<Scalar()> formula);
  /// The elements of a small integer tensor that the compiler must know.
  SmallVector<int64_t> constants(Tensor x, StringRef name);
  /// An element of `x`, if it is known at compile time.
  std::optional<double> number(Tensor x, int64_t position = 0);
  /// `size` as a dimension of a result, which must not be negative.
  Expr dimension(const Expr &size);
  /// `x`, which must have one element, as a tensor of rank 0.
  Tensor single(Tensor x, StringRef name);

  /// The shape that two broadcast to, as in numpy.
  Shape broadcastShapes(ArrayRef<Expr> lhs, ArrayRef<Expr> rhs);
  /// Requires that `x` broadcasts to `shape`.
  void requireBroadcast(Tensor x, ArrayRef<Expr> shape, StringRef name);
  /// Where `index`, in a broadcast shape, falls in `shape`.
  Index broadcastIndex(ArrayRef<Expr> index, ArrayRef<Expr> shape) const;
  Scalar broadcastLoad(Tensor x, ArrayRef<Expr> index) const {
    return x(broadcastIndex(index, x.shape()));
  }
  /// Applies `formula` to the elements of `operands`, broadcast together.
  Tensor elementwise(ArrayRef<Tensor> operands,
                     function_ref<Scalar(ArrayRef<Scalar>)> formula);
  /// `x` stored as `element`, which rounds it.
  Tensor convert(Tensor x, Type element);
  /// `x` stored in its compute type.
  Tensor widen(Tensor x);

private:
  std::string describeSize(const Expr &size) const;
  Expr broadcastSizes(const Expr &lhs, const Expr &rhs);
  int64_t countElements(Tensor x, StringRef name) const;
  unsigned addSymbol();

  Graph &graph;
  Operation *op;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_NODE_H
