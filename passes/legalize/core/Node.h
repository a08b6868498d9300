#ifndef LAPIDARY_PASSES_LEGALIZE_CORE_NODE_H
#define LAPIDARY_PASSES_LEGALIZE_CORE_NODE_H

#include "dialects/nn/TensorBuilder.h"

#include "llvm/Support/FormatVariadic.h"

#include <stdexcept>

namespace lapidary {

class Graph;

/// Why a node cannot be compiled. It is thrown, so that a lowering can read
/// like the formula in the spec; it never leaves the pass.
///
/// Without advice, it says that the node is invalid. In a branch that may never
/// be taken, that fails only the runs that take it. A valid node that is beyond
/// the compiler needs advice, and then always fails the compilation.
struct Rejection : std::runtime_error {
  explicit Rejection(const std::string &message, std::string advice = {})
      : std::runtime_error(message), advice(std::move(advice)) {}
  std::string advice;
};

/// A node's results, in order. Unused ones at the end may be left out. A map,
/// or a sequence of maps, takes two places: its keys, then its values.
using Results = SmallVector<Tensor, 1>;

/// The element type of the `nn` tensors that hold a declared element type. A
/// string is an int64, and a complex number an integer of its width, with the
/// real part in the low half.
Type getStoredType(Type declared);

/// Whether the model declares `value` as a tensor of strings.
bool holdsStrings(Value value);

/// What a lowering works with: the node's inputs as tensors, a builder, and the
/// ways to ask for sizes and to reject the node.
class Node : public TensorBuilder {
public:
  Node(Graph &graph, Operation *op);

  Tensor input(Value value);
  std::optional<Tensor> optionalInput(Value value);
  /// All inputs that are present.
  SmallVector<Tensor> inputs();
  /// The keys and the values of a map, or of a sequence of maps.
  std::pair<Tensor, Tensor> mapInput(Value value);
  /// The stored form of the element type that the model gives the first result.
  Type getDeclaredType() const;

  /// The number that stands for `text` in tensors of strings.
  int64_t intern(StringRef text);
  /// A constant from a tensor attribute of any declared type, strings too.
  Tensor literal(ElementsAttr value);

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

  /// Rejects a result of so many axes, before work goes into its shape.
  void limitRank(int64_t rank) const;

  /// Whether a lowering may take `condition` not to be negative, where that is
  /// usual and gives better code. If only the run can tell, the answer is yes
  /// in the graph's fast version, and no in the one for all other runs.
  bool assume(const Expr &condition);

  /// An axis that may count from the end, made to count from the start.
  int64_t axis(int64_t axis, int64_t rank) const;
  /// Likewise for a list, which must name no axis twice.
  SmallVector<int64_t> axes(ArrayRef<int64_t> axes, int64_t rank) const;

  /// The elements of a small integer tensor, saturated to `maxSize`. Those that
  /// depend on data are read on the host at run time. If even their number
  /// does, this forks as `decideLength` does.
  Shape sizes(Tensor x, StringRef name);
  /// The same for a list that has an element for each axis of a result.
  Shape sizesOfAxes(Tensor x, StringRef name);
  /// The value of an integer formula of no index, as for `sizes`.
  Expr size(function_ref<Scalar()> formula);
  /// An element of `x`, if it is known at compile time.
  std::optional<double> number(Tensor x, int64_t position = 0);
  /// `size` as a dimension of a result, which must not be negative. A long one
  /// becomes a symbol, which keeps the expressions that follow short, but hides
  /// what it stands for.
  Expr dimension(const Expr &size, int64_t longestUnnamed = 8);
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
  /// `x` stored as float32 if it is of a narrower float type, else as it is.
  Tensor widen(Tensor x);

  /// New symbols, for an op to define: one that is never negative, and one that
  /// may be.
  Expr addSize();
  Expr addValue();
  /// Defines the new `symbol` as `value`, and returns it.
  Expr define(const Expr &symbol, const Expr &value);

  /// Whether `condition` is 1 or 0, for a lowering whose result's rank depends
  /// on that. If only the run can tell, this node and those that follow from it
  /// are compiled for both answers, until their ranks agree.
  bool decide(const Expr &condition);
  /// Likewise the `length` of a list with an element for each axis, the input
  /// `name`. One that only the run knows must be at most `maxStoredRank`.
  int64_t decideLength(const Expr &length, StringRef name);

  /// Has `input` give `x` for `operand`, to this node alone.
  void replaceInput(Value operand, Tensor x) {
    standIns.try_emplace(operand, x);
  }

  Graph &getGraph() const { return graph; }
  Operation *getOp() const { return op; }

private:
  std::string describeSize(const Expr &size) const;
  Expr broadcastSizes(const Expr &lhs, const Expr &rhs);
  int64_t countElements(Tensor x, StringRef name);

  Graph &graph;
  Operation *op;
  DenseMap<Value, Tensor> standIns;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_CORE_NODE_H
