#include "passes/legalize/ops/ml/Parameters.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Storage.h"
#include "dialects/onnx/OnnxDialect.h"

#include "mlir/IR/DialectResourceBlobManager.h"

#include <cstring>

namespace lapidary {

/// Applies `decode` to the bits of each element of `tensor`.
template <typename Function>
static auto decodeElements(ElementsAttr tensor, Function decode) {
  AsmResourceBlob bytes = viewBytes(tensor);
  Type element = tensor.getElementType();
  int64_t size = getStorageSize(element);
  return llvm::map_to_vector<0>(llvm::seq(tensor.size()), [&](int64_t i) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.getData().data() + i * size, size);
    return decode(APInt(64, word).trunc(element.getIntOrFloatBitWidth()));
  });
}

Integers readIntegers(Node &n, ElementsAttr tensor) {
  if (auto strings = dyn_cast<DenseStringElementsAttr>(tensor))
    return llvm::map_to_vector<0>(
        strings.getValues<StringRef>(),
        [&](StringRef text) { return n.intern(text); });
  if (!tensor.getElementType().isInteger())
    n.reject("an attribute holds {0}, but must hold integers",
             tensor.getElementType());
  return decodeElements(tensor,
                        [](const APInt &bits) { return bits.getSExtValue(); });
}

Integers readIntegers(Node &n, std::optional<ArrayRef<int64_t>> integers,
                      std::optional<ArrayAttr> strings) {
  if (!strings || strings->empty())
    return Integers(orEmpty(integers));
  return llvm::map_to_vector<0>(strings->getAsValueRange<StringAttr>(),
                                [&](StringRef text) { return n.intern(text); });
}

Reals readReals(Node &n, std::optional<ArrayRef<float>> floats,
                ElementsAttr tensor) {
  if (!tensor || tensor.empty())
    return Reals(orEmpty(floats));
  auto element = dyn_cast<FloatType>(tensor.getElementType());
  if (!element)
    n.reject("an attribute holds {0}, but must hold floats",
             tensor.getElementType());
  return decodeElements(tensor, [&](const APInt &bits) {
    return APFloat(element.getFloatSemantics(), bits).convertToDouble();
  });
}

void requireLength(const Node &n, StringRef name, size_t length,
                   size_t wanted) {
  if (length != wanted)
    n.reject("'{0}' has {1} elements, but must have {2}", name, length, wanted);
}

void requireBelow(const Node &n, StringRef name, ArrayRef<int64_t> values,
                  int64_t limit) {
  for (int64_t value : values)
    if (value < 0 || value >= limit)
      n.reject("'{0}' holds {1}, but its values must be from 0 to {2}", name,
               value, limit - 1);
}

void requireStringsFor(const Node &n, Type element, StringRef name,
                       std::optional<ArrayAttr> strings) {
  bool wanted = isa<onnx::StringType>(element);
  if (wanted != (strings && !strings->empty()))
    n.reject("'{0}' is {1}, but the input holds {2}", name,
             wanted ? "missing" : "given", wanted ? "strings" : "numbers");
}

Tensor readSamples(Node &n, Value input) {
  Tensor x = n.input(input);
  n.requireRank(x, 1, 2, "X");
  x = n.reshape(x, {x.rank() == 1 ? 1 : x.dim(0), x.dim(-1)});
  return x.getElementType().isInteger() ? n.convert(x, n.getF64Type())
                                        : n.widen(x);
}

} // namespace lapidary
