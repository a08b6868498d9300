#include "passes/legalize/core/Vectors.h"

#include "dialects/nn/Constants.h"

#include "mlir/IR/DialectResourceBlobManager.h"

namespace lapidary {

Tensor makeSizes(Node &n, ArrayRef<Expr> sizes) {
  return n.map({std::ssize(sizes)}, [&](const Index &i) {
    Scalar value = n.scalar(0);
    for (auto [position, size] : llvm::enumerate(sizes))
      value = select(n.scalar(i[0]) == position, n.scalar(size), value);
    return value;
  });
}

template <typename Stored, typename T>
static Tensor storeAs(Node &n, ArrayRef<T> values, Type element) {
  AsmResourceBlob bytes = allocateBytes(values.size() * sizeof(Stored));
  llvm::transform(values,
                  reinterpret_cast<Stored *>(bytes.getMutableData().data()),
                  [](T value) { return static_cast<Stored>(value); });
  return n.constant(DenseResourceElementsAttr::get(
      RankedTensorType::get({std::ssize(values)}, element), "table",
      std::move(bytes)));
}

Tensor makeTable(Node &n, ArrayRef<int64_t> values, Type element) {
  return element && element.isInteger(32)
             ? storeAs<int32_t>(n, values, element)
             : storeAs<int64_t>(n, values, n.getI64Type());
}

Tensor makeTable(Node &n, ArrayRef<double> values, Type element) {
  return element.isF32() ? storeAs<float>(n, values, element)
                         : storeAs<double>(n, values, element);
}

} // namespace lapidary
