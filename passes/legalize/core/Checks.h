// Checks of attributes, shapes and indices that many lowerings make.

#ifndef LAPIDARY_PASSES_LEGALIZE_CORE_CHECKS_H
#define LAPIDARY_PASSES_LEGALIZE_CORE_CHECKS_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// Returns `value`, the attribute `name`, which must be among `allowed`.
StringRef requireOneOf(const Node &n, StringRef name, StringRef value,
                       ArrayRef<StringRef> allowed);

/// Returns `value`, the attribute `name`, which must be from `least` to
/// `INT32_MAX`. The limit keeps the products of attributes from overflowing.
int64_t requireAtLeast(const Node &n, StringRef name, int64_t value,
                       int64_t least);

/// Likewise for a list of `count` numbers. If it is absent, each is `least`.
Shape requireList(const Node &n, StringRef name,
                  std::optional<ArrayRef<int64_t>> values, size_t count,
                  int64_t least);

/// Returns `x`, the input `name`, which must have `shape`, with those very
/// sizes in its type.
Tensor requireShape(Node &n, Tensor x, ArrayRef<Expr> shape, StringRef name);

/// The elements of `x`, the input `name`, of which there must be `count`.
Shape requireSizes(Node &n, Tensor x, int64_t count, StringRef name);

/// Returns `size / divisor`, which must leave no remainder.
Expr requireQuotient(Node &n, const Expr &size, int64_t divisor,
                     const Twine &message);

/// An index from the data, which may count from the end of an axis of `size`.
/// The run fails if it is out of range.
Expr wrapIndex(Node &n, Scalar index, const Expr &size);

/// A bad index is replaced by 0 until the run fails, so an axis of `size` must
/// have an element 0 if there are any `indices`.
void requireElements(Node &n, const Expr &size, Tensor indices);

/// Requires that `indices` can name elements of `x` along `axis`, each from its
/// own place on the other axes.
void requireElementIndices(Node &n, Tensor x, Tensor indices, int64_t axis);

/// Rejects two inputs that differ in rank.
void requireOneRank(const Node &n, Tensor a, Tensor b);

/// The condition, for the support page, on an input whose elements are sizes.
inline std::string hasShortLength(StringRef name) {
  return "If only the run knows the length of `" + name.str() +
         "`, it is at most 8.";
}

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_CORE_CHECKS_H
