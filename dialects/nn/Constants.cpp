#include "dialects/nn/Constants.h"

#include "dialects/nn/Storage.h"

#include "mlir/IR/DialectResourceBlobManager.h"

#include <cstring>

namespace lapidary {

AsmResourceBlob allocateBytes(int64_t size) {
  return HeapAsmResourceBlob::allocate(size, /*align=*/64);
}

AsmResourceBlob viewBytes(ElementsAttr constant) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(constant))
    return UnmanagedAsmResourceBlob::allocateWithAlign(resource.getData(), 1);

  // A dense attribute holds a splat once, and bools as bits.
  auto dense = cast<DenseElementsAttr>(constant);
  int64_t size = getStorageSize(dense.getElementType());
  AsmResourceBlob bytes = allocateBytes(dense.size() * size);
  char *data = bytes.getMutableData().data();
  if (dense.getElementType().isInteger(1)) {
    llvm::copy(dense.getValues<bool>(), data);
    return bytes;
  }
  for (int64_t i = 0; i < dense.size(); ++i)
    std::memcpy(data + i * size,
                dense.getRawData().data() + (dense.isSplat() ? 0 : i * size),
                size);
  return bytes;
}

AsmResourceBlob takeBytes(ElementsAttr constant) {
  auto resource = dyn_cast<DenseResourceElementsAttr>(constant);
  if (!resource)
    return viewBytes(constant);
  return std::exchange(*resource.getRawHandle().getBlob(), {});
}

TypedAttr getElement(ElementsAttr constant, int64_t position) {
  Type element = constant.getElementType();
  int64_t size = getStorageSize(element);
  uint64_t word = 0;
  std::memcpy(&word, viewBytes(constant).getData().data() + position * size,
              size);
  Type type = getComputeType(element);
  if (element.isInteger(1))
    return BoolAttr::get(type.getContext(), word != 0);
  APInt bits(element.getIntOrFloatBitWidth(), word);
  if (auto real = dyn_cast<FloatType>(element))
    return FloatAttr::get(
        type, APFloat(real.getFloatSemantics(), bits).convertToDouble());
  return IntegerAttr::get(type, bits);
}

} // namespace lapidary
