#include "passes/legalize/ops/attention/Heads.h"

#include "passes/legalize/core/Checks.h"

namespace lapidary {

Tensor splitHeads(Node &n, Tensor x, const Expr &heads, StringRef name) {
  n.requireRank(x, 3, 3, name);
  Expr size = floorDiv(x.dim(2), max(heads, 1));
  n.require(heads * size - x.dim(2),
            "the last size of '" + name + "' does not divide into the heads",
            x.dim(2), heads);
  return n.transpose(n.reshape(x, {x.dim(0), x.dim(1), heads, size}),
                     {0, 2, 1, 3});
}

Tensor joinHeads(Node &n, Tensor x) {
  return n.reshape(n.transpose(x, {0, 2, 1, 3}),
                   {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

std::array<std::optional<Tensor>, 2> readPast(Node &n, Value key, Value value) {
  std::array past = {n.optionalInput(key), n.optionalInput(value)};
  if (past[0].has_value() != past[1].has_value())
    n.reject("'past_key' and 'past_value' must be given together");
  return past;
}

Tensor requirePast(Node &n, Tensor past, Tensor x, StringRef name) {
  n.requireRank(past, 4, 4, name);
  return requireShape(n, past, {x.dim(0), x.dim(1), past.dim(2), x.dim(3)},
                      name);
}

Tensor appendToPast(Node &n, std::optional<Tensor> past, Tensor x,
                    StringRef name) {
  if (!past)
    return x;
  return n.concat(
      {requirePast(n, *past, x, name), n.convert(x, past->getElementType())},
      2);
}

} // namespace lapidary
