#ifndef LAPIDARY_PASSES_LEGALIZE_REGISTRY_H
#define LAPIDARY_PASSES_LEGALIZE_REGISTRY_H

#include "dialects/onnx/OnnxOps.h"
#include "passes/legalize/Node.h"

#include "llvm/ADT/StringMap.h"

#include <functional>

namespace lapidary {

/// A float as it is, and an integer as a double.
inline Scalar toReal(Scalar x) {
  return x.isFloat() ? x : x.to(x.getBuilder().getF64Type());
}

/// A node's results, in order. Unused ones at the end may be left out.
using Results = SmallVector<Tensor, 1>;

/// The one table of the operators that compile.
///
/// A lowering is written once, over compute types and symbolic shapes. Which
/// element types it serves is up to the operator's schema, and rounding the
/// result to its declared type is up to the pass.
class Registry {
public:
  using Lowering = std::function<Results(Node &, Operation *)>;

  static const Registry &get();
  /// The lowering of an op such as "onnx.Add", or null.
  const Lowering *find(StringRef opName) const;

  /// Registers `lower(Node &, OpT)`, which returns a `Tensor` or `Results`.
  template <typename OpT, typename Function> void add(Function lower) {
    lowerings[OpT::getOperationName()] = [lower](Node &n, Operation *op) {
      return Results{lower(n, cast<OpT>(op))};
    };
  }

  /// Registers an op whose inputs broadcast together. `formula` takes a
  /// `Scalar` for each input, or the op and then the `Scalar`s.
  template <typename OpT, typename Function>
  void elementwise(Function formula) {
    add<OpT>([formula](Node &n, OpT op) {
      return n.elementwise(
          n.inputs(), [&](ArrayRef<Scalar> x) { return call(formula, op, x); });
    });
  }

private:
  /// Calls `formula` with as many of `rest` as it takes.
  template <typename Function, typename OpT, typename... Scalars>
  static Scalar call(const Function &formula, OpT op, ArrayRef<Scalar> rest,
                     Scalars... taken) {
    if constexpr (std::invocable<Function, Scalars...>)
      return formula(taken...);
    else if constexpr (std::invocable<Function, OpT, Scalars...>)
      return formula(op, taken...);
    else
      return call(formula, op, rest.drop_front(), taken..., rest.front());
  }

  llvm::StringMap<Lowering> lowerings;
};

// The op families, one to a file.
void addActivations(Registry &ops);
void addArithmetic(Registry &ops);
void addConvolution(Registry &ops);
void addGathers(Registry &ops);
void addGenerators(Registry &ops);
void addMatrixProducts(Registry &ops);
void addNormalizations(Registry &ops);
void addPooling(Registry &ops);
void addReductions(Registry &ops);
void addReshapes(Registry &ops);
void addResize(Registry &ops);
void addSlices(Registry &ops);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_REGISTRY_H
