// The classical models keep their parameters in attributes. These functions
// read and check such attributes.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_ML_PARAMETERS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_ML_PARAMETERS_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

using Integers = SmallVector<int64_t, 0>;
using Reals = SmallVector<double, 0>;

/// A list attribute, which is empty if it is absent.
template <typename T> ArrayRef<T> orEmpty(std::optional<ArrayRef<T>> list) {
  return list.value_or(ArrayRef<T>());
}

/// The elements of a tensor of integers or strings.
Integers readIntegers(Node &n, ElementsAttr tensor);
/// The elements of whichever of two attributes the node has.
Integers readIntegers(Node &n, std::optional<ArrayRef<int64_t>> integers,
                      std::optional<ArrayAttr> strings);
Reals readReals(Node &n, std::optional<ArrayRef<float>> floats,
                ElementsAttr tensor = {});

/// Rejects the node unless the attribute `name` has `wanted` elements.
void requireLength(const Node &n, StringRef name, size_t length, size_t wanted);
/// Rejects the node unless the values of the attribute `name` are in
/// `[0, limit)`.
void requireBelow(const Node &n, StringRef name, ArrayRef<int64_t> values,
                  int64_t limit);
/// Rejects the node unless it has `strings` just if `element` is a string.
void requireStringsFor(const Node &n, Type element, StringRef name,
                       std::optional<ArrayAttr> strings);

/// The input of a model as `[samples, features]`; a vector is one sample. It is
/// stored in its compute type, or as double if it holds integers.
Tensor readSamples(Node &n, Value input);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_ML_PARAMETERS_H
