#ifndef LAPIDARY_DIALECTS_NN_EXPR_H
#define LAPIDARY_DIALECTS_NN_EXPR_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/raw_ostream.h"

#include <algorithm>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace lapidary {
using namespace mlir;

struct Atom;
struct Term;

/// No dimension, and no tensor's element count, is larger than this.
constexpr int64_t maxSize = int64_t{1} << 48;

/// An integer expression: a size, an index or an offset.
///
/// It is a polynomial over atoms, kept in one canonical form, so that equal
/// sizes compare equal however they were computed. `AffineExpr` cannot serve:
/// it does not normalise products of symbols, and has no minimum.
///
/// There is no remainder atom. `mod(a, b)` is `a - b * div(a, b)`, so an index
/// that is split over dimensions and joined again cancels by plain addition.
class Expr {
public:
  Expr(int64_t constant = 0) : offset(constant) {}
  explicit Expr(Atom atom);
  explicit Expr(Term term);

  /// `d<id>`, the index of an enclosing loop.
  static Expr loop(unsigned id);
  /// `s<id>`, a size known at run time. It is never negative.
  static Expr size(unsigned id);
  /// `v<id>`, an integer that the host reads from a tensor. It shares its
  /// numbering with the sizes.
  static Expr value(unsigned id);
  /// `x<id>`, an SSA operand of the op that holds the expression.
  static Expr operand(unsigned id);

  ArrayRef<Term> getTerms() const;
  /// The constant that is added to the terms.
  int64_t getOffset() const { return offset; }
  std::optional<int64_t> getConstant() const;
  /// The atom that is the whole expression, if there is one.
  const Atom *getAtom() const;

  /// Whether `predicate` holds for any atom, at any depth.
  bool contains(function_ref<bool(const Atom &)> predicate) const;
  /// The number of atoms, at any depth. Whoever nests expressions without limit
  /// must watch it, since each use of an operand copies its whole tree.
  int64_t getComplexity() const;
  bool usesLoop(unsigned id) const;
  bool usesSymbols() const;
  /// Whether no loop index is under a division, a minimum or a maximum.
  bool isLinear() const;
  /// How much the value grows with each step of loop `id`, if that is the same
  /// for every step.
  std::optional<Expr> getStride(unsigned id) const;

  /// The largest power of two, up to `limit`, that is sure to divide the value.
  int64_t getAlignment(int64_t limit) const;

  /// Replaces each variable for which `replace` has a value, and simplifies
  /// given that loop `i` of the result runs over `[0, extents[i])`.
  Expr substitute(function_ref<std::optional<Expr>(const Atom &)> replace,
                  ArrayRef<Expr> extents = {}) const;
  /// Replaces loop `i` with `indices[i]`.
  Expr at(ArrayRef<Expr> indices, ArrayRef<Expr> extents = {}) const;

  /// Prints the expression, with `name` for its variables if one is given.
  void print(raw_ostream &os,
             function_ref<std::string(const Atom &)> name = {}) const;
  std::string str() const;

  friend Expr operator+(const Expr &lhs, const Expr &rhs);
  friend Expr operator*(const Expr &lhs, const Expr &rhs);
  friend std::strong_ordering compare(const Expr &lhs, const Expr &rhs);
  friend bool operator==(const Expr &lhs, const Expr &rhs) {
    return std::is_eq(compare(lhs, rhs));
  }

private:
  Expr(std::vector<Term> unsorted, int64_t constant);

  /// Sorted by their factors, which differ. Null if there are none.
  std::shared_ptr<const std::vector<Term>> terms;
  int64_t offset = 0;
};

/// A variable, or an operation that a polynomial cannot express.
struct Atom {
  enum Kind : uint8_t { Size, Value, Loop, Operand, Div, Min, Max, Broadcast };

  Kind kind;
  unsigned id = 0;
  Expr lhs, rhs;

  bool isVariable() const { return kind <= Operand; }
  bool isSymbol() const { return kind <= Value; }
  friend bool operator==(const Atom &, const Atom &) = default;
};

/// A multiple of a product of atoms.
struct Term {
  int64_t coefficient;
  /// Sorted; a power repeats its atom.
  SmallVector<Atom, 1> factors;
};

/// An order of no arithmetic meaning, for sorted containers.
struct ExprOrder {
  bool operator()(const Expr &lhs, const Expr &rhs) const {
    return std::is_lt(compare(lhs, rhs));
  }
};

/// The sizes of a tensor's dimensions, or the extents of a nest of loops.
using Shape = SmallVector<Expr, 4>;
/// A position in a `Shape`.
using Index = SmallVector<Expr, 4>;

inline Expr operator-(const Expr &operand) { return operand * -1; }
inline Expr operator-(const Expr &lhs, const Expr &rhs) { return lhs + -rhs; }
inline Expr &operator+=(Expr &lhs, const Expr &rhs) { return lhs = lhs + rhs; }
inline Expr &operator*=(Expr &lhs, const Expr &rhs) { return lhs = lhs * rhs; }
raw_ostream &operator<<(raw_ostream &os, const Expr &expr);
llvm::hash_code hash_value(const Expr &expr);

/// The least and the greatest value that something may have.
struct SizeRange {
  int64_t min, max;

  bool contains(const SizeRange &other) const {
    return min <= other.min && other.max <= max;
  }
  /// The least range that contains both.
  SizeRange join(const SizeRange &other) const {
    return {std::min(min, other.min), std::max(max, other.max)};
  }
  friend bool operator==(const SizeRange &, const SizeRange &) = default;
};

/// Bounds on `expr`, given those on each of its symbols.
SizeRange findRange(const Expr &expr,
                    function_ref<SizeRange(const Atom &)> ofSymbol);

// In what follows, loop `i` is known to run over `[0, extents[i])`.

/// Whether `lhs <= rhs` can be proved.
bool isAtMost(const Expr &lhs, const Expr &rhs, ArrayRef<Expr> extents = {});

/// The quotient, rounded down. It is unspecified, but harmless, if `rhs` is 0.
Expr floorDiv(const Expr &lhs, const Expr &rhs, ArrayRef<Expr> extents = {});
/// The quotient by a positive `rhs`, rounded up.
Expr ceilDiv(const Expr &lhs, const Expr &rhs);
Expr mod(const Expr &lhs, const Expr &rhs, ArrayRef<Expr> extents = {});
Expr min(const Expr &lhs, const Expr &rhs, ArrayRef<Expr> extents = {});
Expr max(const Expr &lhs, const Expr &rhs, ArrayRef<Expr> extents = {});
/// The size that two sizes broadcast to: `rhs` if `lhs` is 1, else `lhs`.
Expr broadcast(const Expr &lhs, const Expr &rhs);

/// 1 if the comparison holds, else 0.
Expr isLess(const Expr &lhs, const Expr &rhs);
Expr isEqual(const Expr &lhs, const Expr &rhs);
/// `yes` if `condition` is 1, and `no` if it is 0.
Expr select(const Expr &condition, const Expr &yes, const Expr &no);

Expr product(ArrayRef<Expr> factors);

/// The sizes or indices of `parts`, one after another.
inline Shape join(std::initializer_list<ArrayRef<Expr>> parts) {
  Shape joined;
  for (ArrayRef<Expr> part : parts)
    llvm::append_range(joined, part);
  return joined;
}

/// The indices of `count` loops, from loop `first` on.
Index loopIndices(size_t count, size_t first = 0);
/// The row-major position of `index` in `shape`.
Expr linearize(ArrayRef<Expr> index, ArrayRef<Expr> shape);
/// The index at row-major `position` in `shape`.
Index delinearize(const Expr &position, ArrayRef<Expr> shape,
                  ArrayRef<Expr> extents = {});
/// "[2, s0]".
std::string toString(ArrayRef<Expr> exprs);

} // namespace lapidary

#endif // LAPIDARY_DIALECTS_NN_EXPR_H
