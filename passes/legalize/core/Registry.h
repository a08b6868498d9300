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
    /// From which operand on they are lists or single values, and from which on
    /// they broadcast to the first one's rank. Such an operand needs no code
    /// for each rank that it may have.
    unsigned firstList = UINT_MAX, firstBroadcast = UINT_MAX;

    Entry &condition(StringRef text);
    Entry &elementwise() {
      isElementwise = true;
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

  static const Registry &get();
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

// The op families, one to a file.
void addActivations(Registry &ops);
void addArithmetic(Registry &ops);
void addAttention(Registry &ops);
void addBitPacking(Registry &ops);
void addBitwise(Registry &ops);
void addBlockQuantized(Registry &ops);
void addCasts(Registry &ops);
void addContainers(Registry &ops);
void addContribAttention(Registry &ops);
void addControlFlow(Registry &ops);
void addConvolution(Registry &ops);
void addDeformableConvolution(Registry &ops);
void addDeterminant(Registry &ops);
void addEinsum(Registry &ops);
void addEncoders(Registry &ops);
void addExterns(Registry &ops);
void addFusedNormalizations(Registry &ops);
void addGathers(Registry &ops);
void addGenerators(Registry &ops);
void addGgufBlocks(Registry &ops);
void addGroupQueryAttention(Registry &ops);
void addLinearModels(Registry &ops);
void addLosses(Registry &ops);
void addMatrixProducts(Registry &ops);
void addNonMaxSuppression(Registry &ops);
void addNormalizations(Registry &ops);
void addOptimizers(Registry &ops);
void addPooling(Registry &ops);
void addPreprocessing(Registry &ops);
void addQuantization(Registry &ops);
void addQuantizedContrib(Registry &ops);
void addQuantizedLayers(Registry &ops);
void addQuantizedProducts(Registry &ops);
void addRandom(Registry &ops);
void addRecurrent(Registry &ops);
void addReductions(Registry &ops);
void addRegionPooling(Registry &ops);
void addReshapes(Registry &ops);
void addResize(Registry &ops);
void addRotary(Registry &ops);
void addSampling(Registry &ops);
void addScans(Registry &ops);
void addScatters(Registry &ops);
void addSelections(Registry &ops);
void addSequences(Registry &ops);
void addSignals(Registry &ops);
void addSlices(Registry &ops);
void addSorting(Registry &ops);
void addStateSpaces(Registry &ops);
void addStrings(Registry &ops);
void addSupportVectors(Registry &ops);
void addTransformerContrib(Registry &ops);
void addTransposedConvolution(Registry &ops);
void addTrees(Registry &ops);
void addTrigonometry(Registry &ops);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_CORE_REGISTRY_H
