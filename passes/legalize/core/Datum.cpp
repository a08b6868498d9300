#include "passes/legalize/core/Datum.h"

namespace lapidary {

Data toData(ArrayRef<Tensor> tensors) {
  return llvm::map_to_vector<1>(tensors, Datum::plain);
}

Results getPlainTensors(Node &n, ArrayRef<Datum> data) {
  Results tensors;
  for (const Datum &x : data) {
    if (x.kind != Datum::Plain)
      throw Rejection("the rank of a result would depend on the data",
                      "make the inputs that decide it constants");
    tensors.push_back(n.tensor(x.tensors.front()));
  }
  return tensors;
}

std::optional<Shape> getKnownShape(const Pattern &pattern) {
  Shape shape;
  for (const std::optional<Expr> &size : pattern) {
    if (!size)
      return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

Pattern getPattern(const Node &n, ArrayRef<Expr> shape) {
  if (std::ssize(shape) > maxStoredRank)
    throw Rejection(
        llvm::formatv("the shape {0} would be kept at run time, where the "
                      "highest rank is {1}",
                      n.describe(shape), maxStoredRank),
        "reshape the tensor to fewer axes");
  return Pattern(shape.begin(), shape.end());
}

SmallVector<Pattern, 0> getPatterns(const Node &n, const Datum &x) {
  if (x.kind == Datum::Unranked || x.kind == Datum::Packed)
    return x.patterns;
  if (x.packed)
    return x.packed->patterns;
  SmallVector<Pattern, 0> patterns;
  for (Value tensor : x.tensors)
    mergePatterns(patterns, getPattern(n, nn::getShape(tensor)));
  return patterns;
}

void mergePatterns(SmallVector<Pattern, 0> &patterns, ArrayRef<Pattern> more) {
  for (const Pattern &added : more) {
    Pattern *place = llvm::partition_point(patterns, [&](const Pattern &old) {
      return old.size() < added.size();
    });
    if (place == patterns.end() || place->size() != added.size()) {
      patterns.insert(place, added);
      continue;
    }
    for (auto [size, other] : llvm::zip_equal(*place, added))
      if (size != other)
        size.reset();
  }
}

Scalar pick(Node &n, const Expr &position, ArrayRef<Scalar> choices) {
  Scalar value = choices.front();
  for (auto [k, choice] : llvm::drop_begin(llvm::enumerate(choices)))
    value = select(n.scalar(position) == k, choice, value);
  return value;
}

Tensor getRanked(Node &n, const Datum &x) {
  Tensor elements = n.tensor(x.tensors.front());
  if (x.kind == Datum::Plain)
    return elements;
  const Pattern *pattern = x.patterns.begin();
  while (pattern != &x.patterns.back() &&
         !n.decide(isEqual(x.extent, std::ssize(*pattern))))
    ++pattern;
  return n.reshape(elements, *getKnownShape(*pattern));
}

} // namespace lapidary
