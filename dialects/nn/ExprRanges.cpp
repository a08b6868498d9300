// Proofs about the range of an `Expr`, and the simplifications that rest on
// them.

#include "dialects/nn/Expr.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lapidary {
namespace {

/// Numeric bounds. A `long double` holds every int64 exactly, and does not
/// overflow on their products.
struct Interval {
  long double low, high;
};

/// Proves that an expression is not negative. Numeric intervals settle most
/// cases. For the rest, such as `s0 - 1 - d0`, one atom at a time is replaced
/// by a symbolic bound that can only lower the value, until the terms cancel.
class Prover {
public:
  explicit Prover(ArrayRef<Expr> extents,
                  function_ref<SizeRange(const Atom &)> ofSymbol = {})
      : extents(extents), ofSymbol(ofSymbol) {}
  bool isNonNegative(const Expr &expr);
  Interval bound(const Expr &expr) const;

private:
  Interval bound(const Atom &atom) const;
  /// Tries to prove `rest + scale * atom >= 0`.
  bool eliminate(const Expr &rest, const Term &scale, const Atom &atom);

  ArrayRef<Expr> extents;
  function_ref<SizeRange(const Atom &)> ofSymbol;
  /// The search branches, so it is cut off.
  int stepsLeft = 64;
};

} // namespace

/// `term / divisor`, if that is exact.
static std::optional<Term> divideTerm(Term term, const Term &divisor) {
  if (divisor.coefficient <= 0 || term.coefficient % divisor.coefficient != 0)
    return std::nullopt;
  term.coefficient /= divisor.coefficient;
  for (const Atom &atom : divisor.factors) {
    const auto *found = llvm::find(term.factors, atom);
    if (found == term.factors.end())
      return std::nullopt;
    term.factors.erase(found);
  }
  return term;
}

/// The term of `expr` with the most factors.
static Term getLeadingTerm(const Expr &expr) {
  Term leading{expr.getOffset(), {}};
  for (const Term &term : expr.getTerms())
    if (term.factors.size() > leading.factors.size())
      leading = term;
  return leading;
}

/// The quotient by `divisor` of those parts of `expr` that it divides.
static Expr divideTerms(const Expr &expr, const Term &divisor) {
  Expr quotient;
  if (divisor.factors.empty() && divisor.coefficient > 0)
    quotient = llvm::divideFloorSigned(expr.getOffset(), divisor.coefficient);
  for (const Term &term : expr.getTerms())
    if (std::optional<Term> part = divideTerm(term, divisor))
      quotient += Expr(*part);
  return quotient;
}

Interval Prover::bound(const Atom &atom) const {
  constexpr auto anyInteger = static_cast<long double>(INT64_MAX) + 1;
  if (ofSymbol && atom.isSymbol()) {
    auto [min, max] = ofSymbol(atom);
    return {static_cast<long double>(min), static_cast<long double>(max)};
  }
  switch (atom.kind) {
  case Atom::Size:
    return {0, maxSize};
  case Atom::Loop:
    if (atom.id >= extents.size())
      return {0, maxSize};
    return {0, std::max(0.0L, bound(extents[atom.id]).high - 1)};
  case Atom::Value:
  case Atom::Operand:
    return {-anyInteger, anyInteger};
  default:
    break;
  }
  Interval a = bound(atom.lhs), b = bound(atom.rhs);
  switch (atom.kind) {
  case Atom::Min:
    return {std::min(a.low, b.low), std::min(a.high, b.high)};
  case Atom::Max:
    return {std::max(a.low, b.low), std::max(a.high, b.high)};
  case Atom::Broadcast:
    return {std::min(a.low, b.low), std::max(a.high, b.high)};
  default:
    if (b.low < 0)
      return {-anyInteger, anyInteger};
    b = {std::max(b.low, 1.0L), std::max(b.high, 1.0L)};
    return {std::floor(std::min(a.low / b.low, a.low / b.high)),
            std::floor(std::max(a.high / b.low, a.high / b.high))};
  }
}

Interval Prover::bound(const Expr &expr) const {
  auto exactly = [](int64_t number) {
    return Interval{static_cast<long double>(number),
                    static_cast<long double>(number)};
  };
  Interval sum = exactly(expr.getOffset());
  for (const Term &term : expr.getTerms()) {
    Interval a = exactly(term.coefficient);
    for (const Atom &atom : term.factors) {
      Interval b = bound(atom);
      auto [low, high] = std::minmax(
          {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
      a = {low, high};
    }
    sum = {sum.low + a.low, sum.high + a.high};
  }
  return sum;
}

bool Prover::eliminate(const Expr &rest, const Term &scale, const Atom &atom) {
  Interval range = bound(Expr(scale));
  if (range.low < 0 && range.high > 0)
    return false;
  bool rises = range.low >= 0;
  auto holdsAt = [&](const Expr &value) {
    return isNonNegative(rest + Expr(scale) * value);
  };
  switch (atom.kind) {
  case Atom::Loop:
    return rises ? holdsAt(0)
                 : atom.id < extents.size() && holdsAt(extents[atom.id] - 1);
  case Atom::Min:
  case Atom::Max:
    if (rises == (atom.kind == Atom::Max))
      return holdsAt(atom.lhs) || holdsAt(atom.rhs);
    [[fallthrough]];
  case Atom::Broadcast:
    return holdsAt(atom.lhs) && holdsAt(atom.rhs);
  default: {
    // `b * div(a, b)` lies in `(a - b, a]`, unless `b` is 0. Within loops it is
    // not: indices are divided only by the sizes of tensors that are being
    // read.
    if (extents.empty() && rises && bound(atom.rhs).low < 1)
      return false;
    Term divisor = getLeadingTerm(atom.rhs);
    std::optional<Term> times = divideTerm(scale, divisor);
    if (!times || Expr(divisor) != atom.rhs || bound(atom.rhs).low < 0)
      return false;
    return isNonNegative(
        rest + Expr(*times) * (rises ? atom.lhs - atom.rhs + 1 : atom.lhs));
  }
  }
}

bool Prover::isNonNegative(const Expr &expr) {
  Interval range = bound(expr);
  if (range.low >= 0)
    return true;
  if (range.high < 0 || --stepsLeft < 0)
    return false;
  // Operations go first, since the loop indices in them may cancel others.
  for (bool loops : {false, true}) {
    for (const Term &term : expr.getTerms()) {
      for (auto [i, atom] : llvm::enumerate(term.factors)) {
        if (loops ? atom.kind != Atom::Loop : atom.isVariable())
          continue;
        Term scale = term;
        scale.factors.erase(scale.factors.begin() + i);
        if (eliminate(expr - Expr(term), scale, atom))
          return true;
        // The order in which loops go makes no difference.
        if (loops || stepsLeft < 0)
          return false;
      }
    }
  }
  return false;
}

int64_t Expr::getAlignment(int64_t limit) const {
  int64_t alignment = std::gcd(limit, offset % limit);
  for (const Term &term : getTerms()) {
    int64_t factor = std::gcd(limit, term.coefficient % limit);
    for (const Atom &atom : term.factors)
      if (atom.kind == Atom::Min || atom.kind == Atom::Max)
        factor *= std::min(atom.lhs.getAlignment(limit / factor),
                           atom.rhs.getAlignment(limit / factor));
    alignment = std::min(alignment, factor);
  }
  return alignment;
}

SizeRange findRange(const Expr &expr,
                    function_ref<SizeRange(const Atom &)> ofSymbol) {
  auto saturate = [](long double bound) {
    return static_cast<int64_t>(
        std::clamp<long double>(bound, INT64_MIN, INT64_MAX));
  };
  auto [low, high] = Prover({}, ofSymbol).bound(expr);
  return {saturate(low), saturate(high)};
}

bool isAtMost(const Expr &lhs, const Expr &rhs, ArrayRef<Expr> extents) {
  if (lhs.getConstant() && rhs.getConstant())
    return lhs.getOffset() <= rhs.getOffset();
  return Prover(extents).isNonNegative(rhs - lhs);
}

static bool isBelow(const Expr &expr, const Expr &limit,
                    ArrayRef<Expr> extents) {
  return isAtMost(0, expr, extents) && isAtMost(expr + 1, limit, extents);
}

static Term getCommonFactor(const Term &lhs, const Term &rhs) {
  Term common{std::gcd(lhs.coefficient, rhs.coefficient), {}};
  Term left = rhs;
  for (const Atom &atom : lhs.factors) {
    if (std::optional<Term> less = divideTerm(left, {1, {atom}})) {
      left = *less;
      common.factors.push_back(atom);
    }
  }
  return common;
}

Expr floorDiv(const Expr &lhs, const Expr &rhs, ArrayRef<Expr> extents) {
  if (rhs == 0 || rhs == 1)
    return lhs * rhs;
  if (rhs.getConstant() && rhs.getOffset() < 0 && rhs.getOffset() != INT64_MIN)
    return floorDiv(-lhs, -rhs, extents);
  if (!isAtMost(0, rhs))
    return Expr(Atom{Atom::Div, 0, lhs, rhs});

  Term divisor = getLeadingTerm(rhs);
  Expr whole = divideTerms(lhs, divisor);
  Expr rest = lhs - whole * rhs;
  if (rest == 0 || isBelow(rest, rhs, extents))
    return whole;
  if (Expr(divisor) != rhs)
    return Expr(Atom{Atom::Div, 0, lhs, rhs});

  // (g * a + b) / (g * c) is a / c where b is below g.
  for (const Term &term : rest.getTerms()) {
    Term common = getCommonFactor(term, divisor);
    Expr high = divideTerms(rest, common);
    if (Expr(common) != 1 && isAtMost(0, Expr(common)) &&
        isBelow(rest - high * Expr(common), Expr(common), extents))
      return whole + floorDiv(high, divideTerms(rhs, common), extents);
  }
  // (a / b + c) / d is (a + b * c) / (b * d).
  Expr nested = rest - rest.getOffset();
  if (const Atom *inner = nested.getAtom();
      inner && inner->kind == Atom::Div && isAtMost(0, inner->rhs) &&
      getLeadingTerm(inner->rhs).coefficient < INT32_MAX &&
      divisor.coefficient < INT32_MAX)
    return whole + floorDiv(inner->lhs + inner->rhs * rest.getOffset(),
                            inner->rhs * rhs, extents);
  return whole + Expr(Atom{Atom::Div, 0, rest, rhs});
}

/// An atom whose operands commute.
static Expr makeSymmetric(Atom::Kind kind, const Expr &lhs, const Expr &rhs) {
  bool swap =
      lhs.getConstant() || (!rhs.getConstant() && ExprOrder()(rhs, lhs));
  return Expr(swap ? Atom{kind, 0, rhs, lhs} : Atom{kind, 0, lhs, rhs});
}

Expr min(const Expr &lhs, const Expr &rhs, ArrayRef<Expr> extents) {
  if (isAtMost(lhs, rhs, extents))
    return lhs;
  return isAtMost(rhs, lhs, extents) ? rhs : makeSymmetric(Atom::Min, lhs, rhs);
}

Expr max(const Expr &lhs, const Expr &rhs, ArrayRef<Expr> extents) {
  if (isAtMost(lhs, rhs, extents))
    return rhs;
  return isAtMost(rhs, lhs, extents) ? lhs : makeSymmetric(Atom::Max, lhs, rhs);
}

Expr broadcast(const Expr &lhs, const Expr &rhs) {
  auto absorbs = [](const Expr &size, const Expr &other) {
    const Atom *atom = size.getAtom();
    return other == 1 || other == size || isAtMost(2, size) || size == 0 ||
           (atom && atom->kind == Atom::Broadcast &&
            (atom->lhs == other || atom->rhs == other));
  };
  if (rhs.getConstant() && rhs != 1)
    return rhs;
  if (absorbs(lhs, rhs))
    return lhs;
  return absorbs(rhs, lhs) ? rhs : makeSymmetric(Atom::Broadcast, lhs, rhs);
}

} // namespace lapidary
