// The polynomial form of `Expr`. What needs the ranges of values is in
// ExprRanges.cpp.

#include "dialects/nn/Expr.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <algorithm>

namespace lapidary {

// Constants wrap, as the int64 tensors that they may come from do.
static int64_t wrappingAdd(int64_t lhs, int64_t rhs) {
  return static_cast<int64_t>(static_cast<uint64_t>(lhs) + rhs);
}

static int64_t wrappingMul(int64_t lhs, int64_t rhs) {
  return static_cast<int64_t>(static_cast<uint64_t>(lhs) * rhs);
}

static std::strong_ordering compareAtoms(const Atom &lhs, const Atom &rhs) {
  if (auto order = std::tie(lhs.kind, lhs.id) <=> std::tie(rhs.kind, rhs.id);
      std::is_neq(order))
    return order;
  auto order = compare(lhs.lhs, rhs.lhs);
  return std::is_neq(order) ? order : compare(lhs.rhs, rhs.rhs);
}

static std::strong_ordering compareFactors(const Term &lhs, const Term &rhs) {
  return std::lexicographical_compare_three_way(
      lhs.factors.begin(), lhs.factors.end(), rhs.factors.begin(),
      rhs.factors.end(), compareAtoms);
}

static bool comesBefore(const Term &lhs, const Term &rhs) {
  return std::is_lt(compareFactors(lhs, rhs));
}

std::strong_ordering compare(const Expr &lhs, const Expr &rhs) {
  if (lhs.offset != rhs.offset || lhs.terms == rhs.terms)
    return lhs.offset <=> rhs.offset;
  ArrayRef<Term> left = lhs.getTerms(), right = rhs.getTerms();
  return std::lexicographical_compare_three_way(
      left.begin(), left.end(), right.begin(), right.end(),
      [](const Term &a, const Term &b) {
        return a.coefficient != b.coefficient ? a.coefficient <=> b.coefficient
                                              : compareFactors(a, b);
      });
}

llvm::hash_code hash_value(const Expr &expr) {
  llvm::hash_code hash = llvm::hash_value(expr.getOffset());
  for (const Term &term : expr.getTerms())
    for (const Atom &atom : term.factors)
      hash = llvm::hash_combine(hash, term.coefficient, atom.kind, atom.id,
                                atom.lhs, atom.rhs);
  return hash;
}

Expr::Expr(std::vector<Term> unsorted, int64_t constant) : offset(constant) {
  if (!llvm::is_sorted(unsorted, comesBefore))
    llvm::sort(unsorted, comesBefore);
  std::vector<Term> merged;
  merged.reserve(unsorted.size());
  for (Term &term : unsorted) {
    if (term.factors.empty())
      offset = wrappingAdd(offset, term.coefficient);
    else if (!merged.empty() && merged.back().factors == term.factors)
      merged.back().coefficient =
          wrappingAdd(merged.back().coefficient, term.coefficient);
    else
      merged.push_back(std::move(term));
  }
  std::erase_if(merged, [](const Term &term) { return term.coefficient == 0; });
  if (!merged.empty())
    terms = std::make_shared<const std::vector<Term>>(std::move(merged));
}

Expr::Expr(Term term) : Expr({std::move(term)}, 0) {}
Expr::Expr(Atom atom) : Expr(Term{1, {std::move(atom)}}) {}

Expr Expr::loop(unsigned id) { return Expr(Atom{Atom::Loop, id}); }
Expr Expr::size(unsigned id) { return Expr(Atom{Atom::Size, id}); }
Expr Expr::value(unsigned id) { return Expr(Atom{Atom::Value, id}); }
Expr Expr::operand(unsigned id) { return Expr(Atom{Atom::Operand, id}); }

ArrayRef<Term> Expr::getTerms() const {
  return terms ? ArrayRef<Term>(*terms) : ArrayRef<Term>();
}

std::optional<int64_t> Expr::getConstant() const {
  return terms ? std::nullopt : std::optional(offset);
}

const Atom *Expr::getAtom() const {
  if (offset != 0 || getTerms().size() != 1)
    return nullptr;
  const Term &term = terms->front();
  return term.coefficient == 1 && term.factors.size() == 1
             ? &term.factors.front()
             : nullptr;
}

Expr operator+(const Expr &lhs, const Expr &rhs) {
  int64_t offset = wrappingAdd(lhs.offset, rhs.offset);
  if (!lhs.terms || !rhs.terms) {
    Expr sum = lhs.terms ? lhs : rhs;
    sum.offset = offset;
    return sum;
  }
  std::vector<Term> terms;
  terms.reserve(lhs.terms->size() + rhs.terms->size());
  std::ranges::merge(*lhs.terms, *rhs.terms, std::back_inserter(terms),
                     comesBefore);
  return {std::move(terms), offset};
}

Expr operator*(const Expr &lhs, const Expr &rhs) {
  if (lhs == 1 || rhs == 1)
    return lhs == 1 ? rhs : lhs;
  std::vector<Term> terms;
  for (const Term &b : rhs.getTerms())
    terms.push_back({wrappingMul(b.coefficient, lhs.offset), b.factors});
  for (const Term &a : lhs.getTerms()) {
    terms.push_back({wrappingMul(a.coefficient, rhs.offset), a.factors});
    for (const Term &b : rhs.getTerms()) {
      Term term{wrappingMul(a.coefficient, b.coefficient), {}};
      std::ranges::merge(a.factors, b.factors, std::back_inserter(term.factors),
                         [](const Atom &x, const Atom &y) {
                           return std::is_lt(compareAtoms(x, y));
                         });
      terms.push_back(std::move(term));
    }
  }
  return {std::move(terms), wrappingMul(lhs.offset, rhs.offset)};
}

bool Expr::contains(function_ref<bool(const Atom &)> predicate) const {
  for (const Term &term : getTerms())
    for (const Atom &atom : term.factors)
      if (predicate(atom) || atom.lhs.contains(predicate) ||
          atom.rhs.contains(predicate))
        return true;
  return false;
}

int64_t Expr::getComplexity() const {
  int64_t count = 0;
  for (const Term &term : getTerms())
    for (const Atom &atom : term.factors)
      count += 1 + atom.lhs.getComplexity() + atom.rhs.getComplexity();
  return count;
}

bool Expr::usesLoop(unsigned id) const {
  return contains([&](const Atom &atom) {
    return atom.kind == Atom::Loop && atom.id == id;
  });
}

bool Expr::usesSymbols() const {
  return contains([](const Atom &atom) { return atom.isSymbol(); });
}

bool Expr::isLinear() const {
  auto isLoop = [](const Atom &atom) { return atom.kind == Atom::Loop; };
  return !contains([&](const Atom &atom) {
    return atom.lhs.contains(isLoop) || atom.rhs.contains(isLoop);
  });
}

std::optional<Expr> Expr::getStride(unsigned id) const {
  std::vector<Term> stride;
  for (Term term : getTerms()) {
    const auto *found = llvm::find(term.factors, Atom{Atom::Loop, id});
    bool steps = found != term.factors.end();
    if (steps)
      term.factors.erase(found);
    if (llvm::any_of(term.factors, [&](const Atom &atom) {
          return atom == Atom{Atom::Loop, id} || atom.lhs.usesLoop(id) ||
                 atom.rhs.usesLoop(id);
        }))
      return std::nullopt;
    if (steps)
      stride.push_back(std::move(term));
  }
  return Expr(std::move(stride), 0);
}

Expr Expr::substitute(function_ref<std::optional<Expr>(const Atom &)> replace,
                      ArrayRef<Expr> extents) const {
  auto rebuild = [&](const Atom &atom) -> Expr {
    if (atom.isVariable())
      return replace(atom).value_or(Expr(atom));
    Expr lhs = atom.lhs.substitute(replace, extents);
    Expr rhs = atom.rhs.substitute(replace, extents);
    switch (atom.kind) {
    case Atom::Div:
      return floorDiv(lhs, rhs, extents);
    case Atom::Min:
      return min(lhs, rhs, extents);
    case Atom::Max:
      return max(lhs, rhs, extents);
    default:
      return broadcast(lhs, rhs);
    }
  };
  // To add the products one by one would take quadratic time.
  std::vector<Term> sum;
  int64_t constant = offset;
  for (const Term &term : getTerms()) {
    Expr product = term.coefficient;
    for (const Atom &atom : term.factors)
      product *= rebuild(atom);
    llvm::append_range(sum, product.getTerms());
    constant = wrappingAdd(constant, product.offset);
  }
  return {std::move(sum), constant};
}

Expr Expr::at(ArrayRef<Expr> indices, ArrayRef<Expr> extents) const {
  return substitute(
      [&](const Atom &atom) -> std::optional<Expr> {
        if (atom.kind != Atom::Loop)
          return std::nullopt;
        return indices[atom.id];
      },
      extents);
}

static void printAtom(raw_ostream &os, const Atom &atom,
                      function_ref<std::string(const Atom &)> name) {
  static constexpr std::array spellings = {"s",   "v",   "d",   "x",
                                           "div", "min", "max", "broadcast"};
  if (atom.isVariable()) {
    os << (name ? name(atom) : spellings[atom.kind] + std::to_string(atom.id));
    return;
  }
  os << spellings[atom.kind] << '(';
  atom.lhs.print(os, name);
  os << ", ";
  atom.rhs.print(os, name);
  os << ')';
}

void Expr::print(raw_ostream &os,
                 function_ref<std::string(const Atom &)> name) const {
  bool first = true;
  auto printSign = [&](int64_t number) {
    if (first)
      os << (number < 0 ? "-" : "");
    else
      os << (number < 0 ? " - " : " + ");
    first = false;
    return number < 0 ? -static_cast<uint64_t>(number) : number;
  };
  for (const Term &term : getTerms()) {
    uint64_t magnitude = printSign(term.coefficient);
    llvm::interleave(
        term.factors, os, [&](const Atom &atom) { printAtom(os, atom, name); },
        " * ");
    if (magnitude != 1)
      os << " * " << magnitude;
  }
  if (first || offset != 0)
    os << printSign(offset);
}

std::string Expr::str() const {
  std::string text;
  llvm::raw_string_ostream(text) << *this;
  return text;
}

raw_ostream &operator<<(raw_ostream &os, const Expr &expr) {
  expr.print(os);
  return os;
}

std::string toString(ArrayRef<Expr> exprs) {
  auto text = [](const Expr &expr) { return expr.str(); };
  return "[" + llvm::join(llvm::map_range(exprs, text), ", ") + "]";
}

Expr ceilDiv(const Expr &lhs, const Expr &rhs) {
  return floorDiv(lhs + rhs - 1, rhs);
}

Expr mod(const Expr &lhs, const Expr &rhs, ArrayRef<Expr> extents) {
  return lhs - rhs * floorDiv(lhs, rhs, extents);
}

Expr isLess(const Expr &lhs, const Expr &rhs) {
  return max(min(rhs - lhs, 1), 0);
}

Expr isEqual(const Expr &lhs, const Expr &rhs) {
  return 1 - isLess(lhs, rhs) - isLess(rhs, lhs);
}

Expr select(const Expr &condition, const Expr &yes, const Expr &no) {
  return no + condition * (yes - no);
}

Expr product(ArrayRef<Expr> factors) {
  Expr result = 1;
  for (const Expr &factor : factors)
    result *= factor;
  return result;
}

Index loopIndices(size_t count, size_t first) {
  Index index;
  for (size_t i = 0; i < count; ++i)
    index.push_back(Expr::loop(first + i));
  return index;
}

Expr linearize(ArrayRef<Expr> index, ArrayRef<Expr> shape) {
  Expr position;
  for (auto [i, size] : llvm::zip_equal(index, shape))
    position = position * size + i;
  return position;
}

Index delinearize(const Expr &position, ArrayRef<Expr> shape,
                  ArrayRef<Expr> extents) {
  Index index;
  Expr outer;
  for (auto [i, size] : llvm::enumerate(shape)) {
    Expr inner =
        size == 1
            ? outer
            : floorDiv(position, product(shape.drop_front(i + 1)), extents);
    index.push_back(inner - outer * size);
    outer = inner;
  }
  return index;
}

} // namespace lapidary
