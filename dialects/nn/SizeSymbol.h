#ifndef LAPIDARY_DIALECTS_NN_SIZESYMBOL_H
#define LAPIDARY_DIALECTS_NN_SIZESYMBOL_H

#include "dialects/nn/Expr.h"

namespace lapidary {

/// A symbol, and what its definition says of it.
struct SizeSymbol {
  /// `Atom::Size` or `Atom::Value`.
  Atom::Kind kind;
  unsigned id;
  /// It is within this in every run that does not fail.
  SizeRange range;
  /// The value to tune for. It may change the order of a float sum, and no
  /// more.
  int64_t typical;

  Expr getExpr() const { return Expr(Atom{kind, id}); }

  friend bool operator==(const SizeSymbol &, const SizeSymbol &) = default;
  friend llvm::hash_code hash_value(const SizeSymbol &symbol) {
    return llvm::hash_combine(symbol.kind, symbol.id, symbol.range.min,
                              symbol.range.max, symbol.typical);
  }
};

/// The range that any symbol of `kind` has.
inline SizeRange getWidestRange(Atom::Kind kind) {
  return kind == Atom::Size ? SizeRange{0, maxSize}
                            : SizeRange{INT64_MIN, INT64_MAX};
}

inline Index getExprs(ArrayRef<SizeSymbol> symbols) {
  Index exprs;
  for (const SizeSymbol &symbol : symbols)
    exprs.push_back(symbol.getExpr());
  return exprs;
}

} // namespace lapidary

#endif // LAPIDARY_DIALECTS_NN_SIZESYMBOL_H
