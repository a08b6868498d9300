#include "dialects/nn/Constants.h"

#include "dialects/nn/Storage.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/Support/Endian.h"

#include <cmath>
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

static APInt getBits(ElementsAttr constant, int64_t position) {
  Type element = constant.getElementType();
  auto dense = dyn_cast<DenseElementsAttr>(constant);
  if (dense && element.isInteger(1))
    return dense.getValues<APInt>()[position];
  ArrayRef<char> bytes =
      dense ? dense.getRawData()
            : cast<DenseResourceElementsAttr>(constant).getData();
  int64_t size = getStorageSize(element);
  std::array<uint64_t, 2> words{};
  std::memcpy(words.data(),
              bytes.data() + (dense && dense.isSplat() ? 0 : position * size),
              size);
  if (element.isInteger(1))
    return {1, words[0] == 0 ? 0U : 1U};
  return {element.getIntOrFloatBitWidth(), words};
}

TypedAttr getElement(ElementsAttr constant, int64_t position) {
  Type element = constant.getElementType(), type = getComputeType(element);
  APInt bits = getBits(constant, position);
  if (auto real = dyn_cast<FloatType>(element)) {
    APFloat value(real.getFloatSemantics(), bits);
    // APFloat widens a NaN that has no fraction to infinity.
    if (isa<Float8E8M0FNUType>(element) && value.isNaN())
      return FloatAttr::get(type, APFloat::getNaN(APFloat::IEEEsingle()));
    return FloatAttr::get(
        type, isRounded(element) ? APFloat(value.convertToFloat()) : value);
  }
  unsigned width = type.getIntOrFloatBitWidth();
  return IntegerAttr::get(type, element.isUnsignedInteger() ? bits.zext(width)
                                                            : bits.sext(width));
}

template <typename Word>
static Magnitudes findMagnitudes(ArrayRef<char> bytes, FloatType type) {
  constexpr Word most = std::numeric_limits<Word>::max();
  // Less 1, a zero comes last.
  Word below = most, largest = 0;
  for (size_t at = 0; at < bytes.size(); at += sizeof(Word)) {
    Word bits = llvm::support::endian::read<Word, llvm::endianness::native>(
                    bytes.data() + at) &
                (most >> 1);
    below = std::min<Word>(below, bits - 1);
    largest = std::max(largest, bits);
  }
  auto decode = [&](Word bits) {
    return APFloat(type.getFloatSemantics(), APInt(type.getWidth(), bits))
        .convertToDouble();
  };
  return {below == most ? INFINITY : decode(below + 1), decode(largest)};
}

std::optional<Magnitudes> findMagnitudes(ElementsAttr constant) {
  auto type = dyn_cast<FloatType>(constant.getElementType());
  if (!type || type.getWidth() < 16)
    return std::nullopt;
  AsmResourceBlob bytes = viewBytes(constant);
  if (type.getWidth() == 16)
    return findMagnitudes<uint16_t>(bytes.getData(), type);
  return type.isF32() ? findMagnitudes<uint32_t>(bytes.getData(), type)
                      : findMagnitudes<uint64_t>(bytes.getData(), type);
}

bool holdsFiniteFloats(ElementsAttr constant) {
  std::optional<Magnitudes> range = findMagnitudes(constant);
  return range && std::isfinite(range->largest);
}

int64_t countSubnormals(ElementsAttr constant) {
  if (!constant.getElementType().isF32())
    return 0;
  constexpr uint32_t largestBits = 0x7fffff;
  AsmResourceBlob blob = viewBytes(constant);
  ArrayRef<char> bytes = blob.getData();
  int64_t count = 0;
  for (size_t at = 0; at < bytes.size(); at += sizeof(float)) {
    auto bits = llvm::support::endian::read<uint32_t, llvm::endianness::native>(
        bytes.data() + at);
    count += (bits & INT32_MAX) - 1 < largestBits;
  }
  return count;
}

bool hasManyRoundWeights(ElementsAttr weights) {
  constexpr int64_t samples = 1021, tolerated = samples / 8;
  return !weights.empty() &&
         llvm::count_if(llvm::seq(samples), [&](int64_t i) {
           auto weight = dyn_cast<FloatAttr>(
               getElement(weights, i * weights.size() / samples));
           return weight &&
                  std::fmod(weight.getValueAsDouble(), roundWeight) == 0;
         }) > tolerated;
}

} // namespace lapidary
