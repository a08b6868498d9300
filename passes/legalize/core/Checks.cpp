#include "passes/legalize/core/Checks.h"

namespace lapidary {

StringRef requireOneOf(const Node &n, StringRef name, StringRef value,
                       ArrayRef<StringRef> allowed) {
  if (!llvm::is_contained(allowed, value))
    n.reject("'{0}' is '{1}', but must be one of: {2}", name, value,
             llvm::make_range(allowed.begin(), allowed.end()));
  return value;
}

int64_t requireAtLeast(const Node &n, StringRef name, int64_t value,
                       int64_t least) {
  if (value < least || value > INT32_MAX)
    n.reject("'{0}' is {1}, but must be from {2} to {3}", name, value, least,
             INT32_MAX);
  return value;
}

Shape requireList(const Node &n, StringRef name,
                  std::optional<ArrayRef<int64_t>> values, size_t count,
                  int64_t least) {
  if (!values)
    return Shape(count, least);
  if (values->size() != count || llvm::any_of(*values, [&](int64_t value) {
        return value < least || value > INT32_MAX;
      }))
    n.reject("'{0}' is {1}, but must be {2} numbers from {3} to {4}", name,
             toString(Shape(*values)), count, least, INT32_MAX);
  return Shape(*values);
}

Tensor requireShape(Node &n, Tensor x, ArrayRef<Expr> shape, StringRef name) {
  n.requireRank(x, std::ssize(shape), std::ssize(shape), name);
  for (auto [dim, size] : llvm::enumerate(shape))
    n.requireEqual(x.shape()[dim], size,
                   "'" + name + "' has another size on axis " + Twine(dim) +
                       " than the node calls for");
  return n.reshape(x, shape);
}

Shape requireSizes(Node &n, Tensor x, int64_t count, StringRef name) {
  n.requireEqual(x.count(), count,
                 "'" + name + "' has another length than the node calls for");
  return n.sizes(x.count() == count ? x : n.reshape(x, {count}), name);
}

Expr requireQuotient(Node &n, const Expr &size, int64_t divisor,
                     const Twine &message) {
  n.require(-mod(size, divisor), message, size, divisor);
  return floorDiv(size, divisor);
}

Expr wrapIndex(Node &n, Scalar index, const Expr &size) {
  Scalar wide = index.to(n.getI64Type());
  return n.checkedIndex(select(wide < 0, wide + n.scalar(size), wide), size);
}

void requireElements(Node &n, const Expr &size, Tensor indices) {
  n.require(size - min(indices.count(), 1),
            "an axis has no elements for its indices", size, indices.count());
}

void requireElementIndices(Node &n, Tensor x, Tensor indices, int64_t axis) {
  n.requireRank(indices, x.rank(), x.rank(), "indices");
  requireElements(n, x.dim(axis), indices);
  for (int64_t dim = 0; dim < x.rank(); ++dim)
    if (dim != axis)
      n.require(x.dim(dim) - indices.dim(dim),
                "'indices' is larger than 'data' on axis " + Twine(dim),
                indices.dim(dim), x.dim(dim));
}

void requireOneRank(const Node &n, Tensor a, Tensor b) {
  if (a.rank() != b.rank())
    n.reject("the inputs {0} and {1} differ in rank", n.describe(a.shape()),
             n.describe(b.shape()));
}

} // namespace lapidary
