#include "passes/legalize/flow/Join.h"

#include "passes/legalize/core/Graph.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/flow/Packing.h"

namespace lapidary {

/// The patterns of `x`, less the sizes that have no meaning in `scope`.
static SmallVector<Pattern, 0> getPatternsIn(Node &n, const Datum &x,
                                             Scope &scope) {
  SmallVector<Pattern, 0> patterns = getPatterns(n, x);
  for (Pattern &pattern : patterns)
    for (std::optional<Expr> &size : pattern)
      if (size && !scope.seesSize(*size))
        size.reset();
  return patterns;
}

/// An empty optional in the form of `other`.
static Datum makeAbsent(Node &n, const Datum &other) {
  if (other.isSequence()) {
    Datum empty = Datum::list({}, other.element);
    empty.present = 0;
    return empty;
  }
  Value like = other.tensors.front();
  size_t rank = other.kind == Datum::Unranked ? other.patterns.back().size()
                                              : nn::getShape(like).size();
  Datum absent =
      Datum::plain(n.zeros(Shape(rank, 0), nn::getElementType(like)));
  absent.present = 0;
  return absent;
}

/// Whether both are held in as many tensors, of the same ranks.
static bool haveSameRanks(const Datum &x, const Datum &y) {
  return x.kind == y.kind && x.kind != Datum::Unranked &&
         x.kind != Datum::Packed &&
         llvm::equal(x.tensors, y.tensors, [](Value a, Value b) {
           return nn::getShape(a).size() == nn::getShape(b).size();
         });
}

/// Lets the tensor `x` have the ranks of `others` too.
static void addRanks(Node &n, Datum &x, ArrayRef<Pattern> others) {
  if (x.kind == Datum::Plain) {
    x.patterns = getPatterns(n, x);
    x.kind = Datum::Unranked;
    x.extent = std::ssize(x.patterns.front());
    Value tensor = x.tensors.front();
    x.tensors = {flatten(n, tensor, nn::getElementType(tensor)).getValue()};
  }
  // Any sizes would do, and those of the other path need no symbols.
  for (Pattern other : others) {
    for (std::optional<Expr> &size : other)
      size = size.value_or(0);
    if (llvm::none_of(x.patterns, [&](const Pattern &own) {
          return own.size() == other.size();
        }))
      mergePatterns(x.patterns, other);
  }
}

/// Makes `x` able to hold `other`. Returns whether that changed it.
static bool generalize(Node &n, Datum &x, const Datum &other, Scope &meeting) {
  Datum old = x;
  bool fits = haveSameRanks(x, other);
  if (!fits && x.isTensor()) {
    addRanks(n, x, getPatternsIn(n, other, meeting));
  } else if (!fits) {
    x = pack(n, x);
    SmallVector<Pattern, 0> patterns = getPatternsIn(n, x, meeting);
    mergePatterns(patterns, getPatternsIn(n, other, meeting));
    setPatterns(n, x, patterns);
  }
  // With wide rounding, only one path may have rounded a tensor.
  if (x.kind != Datum::Packed)
    for (auto [own, theirs] : llvm::zip_equal(x.tensors, other.tensors))
      if (nn::getElementType(own) != nn::getElementType(theirs))
        own = n.widen(n.tensor(own)).getValue();
  return x.kind != old.kind || x.tensors != old.tensors ||
         x.patterns != old.patterns;
}

bool unify(Node &n, Scope &left, Datum &x, Scope &right, Datum &y) {
  Scope &meeting = n.getGraph().getScope();
  bool wasNothing = x.kind == Datum::Nothing;
  if (wasNothing && y.kind == Datum::Nothing)
    return false;
  if (wasNothing || y.kind == Datum::Nothing) {
    Graph::Within within(n, wasNothing ? left : right);
    (wasNothing ? x : y) = makeAbsent(n, wasNothing ? y : x);
  }
  auto generalizeIn = [&](Scope &scope, Datum &own, const Datum &other) {
    Graph::Within within(n, scope);
    return generalize(n, own, other, meeting);
  };
  bool changed = generalizeIn(left, x, y);
  generalizeIn(right, y, x);
  return changed || wasNothing;
}

Shape getSizes(ArrayRef<Datum> data) {
  Shape sizes;
  for (const Datum &x : data) {
    sizes.append({x.present, x.extent});
    if (x.kind == Datum::Unranked)
      for (const Pattern &pattern : x.patterns)
        sizes.append(*getKnownShape(pattern));
    for (Value tensor : x.tensors)
      llvm::append_range(sizes, nn::getShape(tensor));
  }
  return sizes;
}

SmallVector<Value> getTensors(ArrayRef<Datum> data) {
  SmallVector<Value> tensors;
  for (const Datum &x : data)
    tensors.append(x.tensors);
  return tensors;
}

Data rebuild(ArrayRef<Datum> data, ArrayRef<Expr> sizes,
             function_ref<Value(Value old, Type type)> makeTensor) {
  Data result(data);
  for (Datum &x : result) {
    x.packed.reset();
    x.present = sizes.consume_front();
    x.extent = sizes.consume_front();
    if (x.kind == Datum::Unranked)
      for (Pattern &pattern : x.patterns)
        for (std::optional<Expr> &size : pattern)
          size = sizes.consume_front();
    for (Value &tensor : x.tensors) {
      size_t rank = nn::getShape(tensor).size();
      tensor =
          makeTensor(tensor, nn::TensorType::get(sizes.take_front(rank),
                                                 nn::getElementType(tensor)));
      sizes = sizes.drop_front(rank);
    }
  }
  return result;
}

Generalization::Generalization(Node &n, ArrayRef<Expr> first,
                               ArrayRef<Expr> second) {
  std::map<Expr, std::map<Expr, size_t, ExprOrder>, ExprOrder> pairs;
  for (auto [a, b] : llvm::zip_equal(first, second)) {
    if (a == b) {
      sizes.push_back(a);
      places.emplace_back();
      continue;
    }
    auto [entry, isNew] = pairs[a].try_emplace(b, symbols.size());
    if (isNew)
      symbols.push_back(n.addSize());
    sizes.push_back(symbols[entry->second]);
    places.emplace_back(entry->second);
  }
}

std::optional<Shape> Generalization::match(ArrayRef<Expr> instance) const {
  Shape values;
  for (auto [size, place, given] : llvm::zip_equal(sizes, places, instance)) {
    if (place == values.size())
      values.push_back(given);
    if (given != (place ? values[*place] : size))
      return std::nullopt;
  }
  return values;
}

} // namespace lapidary
