// What is known of size symbols when compiling.

#ifndef LAPIDARY_DIALECTS_NN_SIZES_H
#define LAPIDARY_DIALECTS_NN_SIZES_H

#include "dialects/nn/NNOps.h"

namespace lapidary::nn {

/// The definitions of the symbols of a function, a program or a kernel. This is
/// where every cost model gets a number for a size that only a run tells.
class Sizes {
public:
  Sizes() = default;
  explicit Sizes(ArrayRef<SizeSymbol> symbols);
  /// Gathers the definitions of `scope` and of the ops within it.
  explicit Sizes(Operation *scope);

  void set(const SizeSymbol &symbol) { symbols[symbol.id] = symbol; }
  SizeSymbol get(const Expr &symbol) const { return get(*symbol.getAtom()); }
  SmallVector<SizeSymbol> getAll(ArrayRef<Expr> symbols) const;

  /// Bounds that hold in every run.
  SizeRange getRange(const Expr &expr) const;

  // For these two, a loop index or an operand is 0.

  /// The value in the run to tune for.
  int64_t getTypical(const Expr &expr) const;
  /// The value in the smallest run that has no empty tensor.
  int64_t getSmallest(const Expr &expr) const;

private:
  SizeSymbol get(const Atom &symbol) const;
  int64_t evaluate(const Expr &expr,
                   function_ref<int64_t(const SizeSymbol &)> pick) const;

  llvm::SmallDenseMap<uint64_t, SizeSymbol, 8> symbols;
};

/// The number from which new symbols of `function` may count.
unsigned countSymbols(Operation *function);

/// Calls `visit` with each expression in the attributes of `op` itself.
void forEachAttributeExpr(Operation *op,
                          function_ref<void(const Expr &)> visit);

/// Checks that each symbol of a function, a program or a kernel has one sound
/// definition, and is used only where that has run.
LogicalResult verifySizes(Operation *scope);

} // namespace lapidary::nn

#endif // LAPIDARY_DIALECTS_NN_SIZES_H
