#ifndef LAPIDARY_PASSES_LEGALIZE_CORE_REGISTRY_H
#define LAPIDARY_PASSES_LEGALIZE_CORE_REGISTRY_H

#include "dialects/onnx/OnnxOps.h"
#include "passes/legalize/core/Node.h"

#include "llvm/ADT/StringMap.h"

#include <functional>

namespace lapidary {

/// A float as it is, and an integer as a double.
inline Scalar toReal(Scalar x) {
  return x.isFloat() ? x : x.to(x.getBuilder().getF64Type());
}

/// The one table of the operators that compile.
///
/// A lowering is written once, over compute types and symbolic shapes. Which
/// element types it serves is up to the operator's schema, and rounding the
/// result to its declared type is up to the pass.
class Registry {
public:
  using Lowering = std::function<Results(Node &, Operation *)>;

  struct Entry {
    Lowering lower;
    /// The limits that a user must know, as sentences for the support page.
    SmallVector<std::string, 0> conditions;

    /// Whether the op only joins the elements at one place of its operands,
    /// broadcast together.
    bool isElementwise = false;
    /// Whether the lowering takes a tensor whose rank only the run knows as it
    /// is, and so needs no code for each rank.
    bool takesAnyRank = false;
    /// Whether all operands must have the same rank.
    bool hasOneRank = false;
    /// From which operand on they are lists or single values, and from which on
    /// they broadcast to the first one's rank. Such an operand needs no code
    /// for each rank that it may have.
    unsigned firstList = UINT_MAX, firstBroadcast = UINT_MAX;

    Entry &condition(StringRef text);
    Entry &elementwise() {
      isElementwise = true;
      return *this;
    }
    Entry &anyRank() {
      takesAnyRank = true;
      return *this;
    }
    Entry &oneRank() {
      hasOneRank = true;
      return *this;
    }
    Entry &listsFrom(unsigned operand) {
      firstList = operand;
      return *this;
    }
    Entry &broadcastsFrom(unsigned operand) {
      firstBroadcast = operand;
      return *this;
    }
  };

  /// The entry of an op such as "onnx.Add", or null.
  const Entry *find(StringRef opName) const;

  /// Registers the one lowering of an op.
  Entry &add(StringRef opName, Lowering lower);

  /// Registers `lower(Node &, OpT)`, which returns a `Tensor` or `Results`.
  template <typename OpT, typename Function> Entry &add(Function lower) {
    return add(OpT::getOperationName(), [lower](Node &n, Operation *op) {
      return Results{lower(n, cast<OpT>(op))};
    });
  }

  /// Registers an op whose inputs broadcast together. `formula` takes a
  /// `Scalar` for each input, or the op and then the `Scalar`s.
  template <typename OpT, typename Function>
  Entry &elementwise(Function formula) {
    return add<OpT>([formula](Node &n, OpT op) {
             return n.elementwise(n.inputs(), [&](ArrayRef<Scalar> x) {
               return call(formula, op, x);
             });
           })
        .elementwise();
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

  llvm::StringMap<Entry> entries;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_CORE_REGISTRY_H
