#include "codegen/cpu/Families.h"

#include "dialects/nn/Formula.h"

#include <map>
#include <numeric>

namespace lapidary::cpu {
namespace {

/// Which numbers of one expression are free.
struct Latitude {
  bool frees(int64_t number) const {
    // Arithmetic on two such numbers cannot overflow.
    return isFree && number > -INT32_MAX && number < INT32_MAX &&
           std::abs(number) > largestFixed;
  }
  Latitude ofOperand(const Atom &atom, bool isRight) const {
    return {isFree && isDeep && (!isRight || atom.kind != Atom::Div), isDeep};
  }

  bool isFree = false;
  /// Whether that goes for those within a division, a minimum or a maximum.
  bool isDeep = false;
  /// A stride of 1 is what makes a vector.
  int64_t largestFixed = 1;
  /// Whether the members must agree in the power of 16 above each.
  bool keepsMagnitude = false;
};

/// All that the members of a family have in common, as a list of words, and the
/// numbers of one of them.
class Description {
public:
  Description(exec::KernelOp kernel, const Freedom &freedom);

  std::vector<int64_t> words;
  SmallVector<int64_t, 0> numbers;

private:
  void add(const void *identity) {
    words.push_back(reinterpret_cast<intptr_t>(identity));
  }
  void add(int64_t number, const Latitude &latitude);
  void add(const Expr &expr, const Latitude &latitude);
  void define(ValueRange defined);

  Index symbols;
  DenseMap<Value, int64_t> values;
};

/// Finds the expression that gives each member its own number.
class Unifier {
public:
  Unifier(const Family &family, size_t model, unsigned firstSymbol)
      : family(family), model(model), firstSymbol(firstSymbol) {}

  /// `expr` is the model's. The calls must come in the order of its numbers.
  Expr generalize(const Expr &expr, const Latitude &latitude);

  struct Variable {
    SizeSymbol symbol;
    /// For each member.
    SmallVector<int64_t, 0> values;
  };
  SmallVector<Variable> variables;

private:
  Expr generalize(int64_t number, const Latitude &latitude);
  Expr explain(SmallVector<int64_t, 0> numbers);

  const Family &family;
  size_t model, position = 0;
  unsigned firstSymbol;
};

} // namespace

/// The attributes of `op` that say what it computes.
static NamedAttrList getAttributes(Operation *op) {
  NamedAttrList attrs(op->getRawDictionaryAttrs());
  if (op->getPropertiesStorage())
    op->getName().populateInherentAttrs(op, attrs);
  if (auto kernel = dyn_cast<exec::KernelOp>(op)) {
    attrs.erase(kernel.getSymNameAttrName());
    attrs.erase(kernel.getSizesAttrName());
  }
  return attrs;
}

static std::optional<Index> getExprs(Attribute attr) {
  if (auto one = dyn_cast<nn::ExprAttr>(attr))
    return Index{one.getValue()};
  if (auto list = dyn_cast<nn::ExprListAttr>(attr))
    return Index(list.getValue());
  return std::nullopt;
}

/// For an expression of the attribute `name`.
static Latitude getLatitude(const Freedom &freedom, StringRef name,
                            bool isLast) {
  if (!freedom.isOfWidths)
    return {.isFree = true, .isDeep = true};
  if (name == "extents")
    return {.isFree = isLast,
            .largestFixed = freedom.longestFixed,
            .keepsMagnitude = true};
  return {.isFree = name == "indices" || name == "offset"};
}

void Description::add(int64_t number, const Latitude &latitude) {
  bool isFree = latitude.frees(number);
  words.push_back(isFree);
  if (!isFree)
    return words.push_back(number);
  numbers.push_back(std::abs(number));
  words.push_back(number < 0);
  if (latitude.keepsMagnitude)
    words.push_back(llvm::divideCeil(llvm::Log2_64_Ceil(numbers.back()), 4));
}

void Description::add(const Expr &expr, const Latitude &latitude) {
  add(expr.getOffset(), latitude);
  words.push_back(std::ssize(expr.getTerms()));
  for (const Term &term : expr.getTerms()) {
    add(term.coefficient, latitude);
    words.push_back(std::ssize(term.factors));
    for (const Atom &atom : term.factors) {
      words.push_back(atom.kind);
      words.push_back(atom.isSymbol()
                          ? llvm::find(symbols, Expr(atom)) - symbols.begin()
                          : atom.id);
      if (atom.isVariable())
        continue;
      add(atom.lhs, latitude.ofOperand(atom, /*isRight=*/false));
      add(atom.rhs, latitude.ofOperand(atom, /*isRight=*/true));
    }
  }
}

void Description::define(ValueRange defined) {
  words.push_back(std::ssize(defined));
  for (Value value : defined) {
    add(value.getType().getAsOpaquePointer());
    values.try_emplace(value, values.size());
  }
}

Description::Description(exec::KernelOp kernel, const Freedom &freedom)
    : symbols(kernel.getSymbols()) {
  words.push_back(std::ssize(symbols));
  for (Operation *op : nn::collect<Operation *>(kernel)) {
    add(op->getName().getAsOpaquePointer());
    words.push_back(op->getNumOperands());
    for (Value operand : op->getOperands())
      words.push_back(values.at(operand));
    define(op->getResults());
    for (Region &region : op->getRegions()) {
      words.push_back(
          region.empty() ? 0 : std::ssize(region.front().getOperations()));
      define(region.getArguments());
    }
    NamedAttrList attrs = getAttributes(op);
    words.push_back(std::ssize(attrs.getAttrs()));
    for (NamedAttribute attr : attrs) {
      add(attr.getName().getAsOpaquePointer());
      std::optional<Index> exprs = getExprs(attr.getValue());
      if (!exprs) {
        add(attr.getValue().getAsOpaquePointer());
        continue;
      }
      words.push_back(std::ssize(*exprs));
      for (const Expr &expr : *exprs)
        add(expr,
            getLatitude(freedom, attr.getName(), &expr == &exprs->back()));
    }
  }
}

std::vector<Family> findFamilies(ArrayRef<exec::KernelOp> kernels,
                                 const Freedom &freedom) {
  std::vector<Family> families;
  std::map<std::vector<int64_t>, size_t> positions;
  for (exec::KernelOp kernel : kernels) {
    Description description(kernel, freedom);
    auto [entry, isNew] =
        positions.try_emplace(std::move(description.words), families.size());
    if (isNew)
      families.push_back({freedom});
    families[entry->second].members.push_back(
        {kernel, std::move(description.numbers)});
  }
  return families;
}

/// The prover of `Expr` knows nothing of a symbol's range, unless the
/// expression spells it out.
static Expr clampToRange(const SizeSymbol &symbol) {
  return max(min(symbol.getExpr(), symbol.range.max), symbol.range.min);
}

/// A number that follows from an earlier one needs no symbol of its own, and
/// schedules then see how the two are related.
Expr Unifier::explain(SmallVector<int64_t, 0> numbers) {
  size_t other =
      llvm::find_if(numbers,
                    [&](int64_t number) { return number != numbers.front(); }) -
      numbers.begin();
  if (other == numbers.size())
    return numbers.front();
  for (const auto &[symbol, values] : variables) {
    if (values[other] == values.front())
      continue;
    int64_t slope =
        (numbers[other] - numbers.front()) / (values[other] - values.front());
    int64_t start = numbers.front() - slope * values.front();
    if (llvm::equal(numbers, llvm::map_range(values, [&](int64_t value) {
                      return start + slope * value;
                    })))
      return start + slope * clampToRange(symbol);
  }
  int64_t factor = 0;
  for (int64_t number : numbers)
    factor = std::gcd(factor, number);
  for (int64_t &number : numbers)
    number /= factor;
  auto [least, most] = std::ranges::minmax(numbers);
  SizeSymbol symbol{Atom::Size,
                    firstSymbol + static_cast<unsigned>(variables.size()),
                    {least, most},
                    numbers[model]};
  variables.push_back({symbol, std::move(numbers)});
  return factor * clampToRange(symbol);
}

Expr Unifier::generalize(int64_t number, const Latitude &latitude) {
  if (!latitude.frees(number))
    return number;
  Expr magnitude =
      explain(llvm::map_to_vector<0>(family.members, [&](const Member &member) {
        return member.numbers[position];
      }));
  ++position;
  return number < 0 ? -magnitude : magnitude;
}

Expr Unifier::generalize(const Expr &expr, const Latitude &latitude) {
  Expr sum = generalize(expr.getOffset(), latitude);
  for (const Term &term : expr.getTerms()) {
    Expr product = generalize(term.coefficient, latitude);
    for (Atom atom : term.factors) {
      if (!atom.isVariable()) {
        atom.lhs =
            generalize(atom.lhs, latitude.ofOperand(atom, /*isRight=*/false));
        atom.rhs =
            generalize(atom.rhs, latitude.ofOperand(atom, /*isRight=*/true));
      }
      product *= Expr(atom);
    }
    sum += product;
  }
  return sum;
}

Generalization Family::generalize(size_t model) const {
  Generalization result{members[model].kernel.clone()};
  SmallVector<SizeSymbol> taken(result.kernel->getSizes());
  unsigned firstSymbol = 0;
  for (auto [i, symbol] : llvm::enumerate(taken)) {
    firstSymbol = std::max(firstSymbol, symbol.id + 1);
    for (const Member &member : members)
      symbol.range = symbol.range.join(member.kernel.getSizes()[i].range);
  }

  Unifier unifier(*this, model, firstSymbol);
  for (Operation *op : nn::collect<Operation *>(*result.kernel)) {
    for (NamedAttribute attr : getAttributes(op)) {
      std::optional<Index> exprs = getExprs(attr.getValue());
      if (!exprs)
        continue;
      for (Expr &expr : *exprs)
        expr = unifier.generalize(expr, getLatitude(freedom, attr.getName(),
                                                    &expr == &exprs->back()));
      MLIRContext *context = op->getContext();
      op->setAttr(attr.getName(),
                  isa<nn::ExprAttr>(attr.getValue())
                      ? Attribute(nn::ExprAttr::get(context, exprs->front()))
                      : nn::ExprListAttr::get(context, ArrayRef(*exprs)));
    }
  }
  result.values.resize(members.size());
  for (const auto &[symbol, values] : unifier.variables) {
    taken.push_back(symbol);
    for (auto [list, value] : llvm::zip_equal(result.values, values))
      list.push_back(value);
  }
  result.kernel->setSizes(taken);
  return result;
}

} // namespace lapidary::cpu
