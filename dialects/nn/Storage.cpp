#include "dialects/nn/Storage.h"

namespace lapidary {

bool isRounded(Type element) { return element.isF16() || element.isBF16(); }

Type getComputeType(Type element) {
  if (isRounded(element))
    return Float32Type::get(element.getContext());
  if (auto integer = dyn_cast<IntegerType>(element))
    return IntegerType::get(element.getContext(), integer.getWidth());
  return element;
}

int64_t getStorageSize(Type element) {
  return llvm::divideCeil(element.getIntOrFloatBitWidth(), 8);
}

Type getMemoryType(Type element) {
  if (element.isF32() || element.isF64())
    return element;
  return IntegerType::get(element.getContext(), 8 * getStorageSize(element));
}

/// How far the exponent bias of float32 is above that of float16.
constexpr int64_t halfRebias = (127 - 15) << 23;

/// `bits` is a float16 in the low half of an unsigned 32-bit integer.
static Scalar decodeHalf(Scalar bits) {
  Builder &types = bits.getBuilder();
  Scalar magnitude = (bits & 0x7fff).to(types.getI32Type());
  Scalar normal = (magnitude << 13) + halfRebias;
  Scalar subnormal = magnitude.to(types.getF32Type()) * 0x1p-24;
  Scalar result = select(magnitude >= 0x7c00, normal + halfRebias, normal);
  result =
      select(magnitude < 0x400, subnormal.bitsAs(types.getI32Type()), result);
  return (result | ((bits & 0x8000) << 16)).bitsAs(types.getF32Type());
}

/// Drops the last `count` bits, rounding to nearest even.
static Scalar roundOff(Scalar bits, int count) {
  return (bits + (((bits >> count) & 1) + ((1 << (count - 1)) - 1))) >> count;
}

static Scalar encodeHalf(Scalar value) {
  Type word = value.getBuilder().getI32Type();
  Scalar size = abs(value);
  Scalar magnitude = size.bitsAs(word).to(word);
  Scalar normal = min(roundOff(magnitude - halfRebias, 13), 0x7c00);
  // The last place of 0.5 is that of a subnormal float16, so adding it rounds.
  Scalar subnormal = (size + 0.5).bitsAs(word) & 0x7ff;
  Scalar result = select(size < 0x1p-14, subnormal, normal);
  result = select(isNan(value), ((magnitude >> 13) & 0x3ff) | 0x7e00, result);
  return result | ((value.bitsAs(word) >> 16) & 0x8000);
}

static Scalar encodeBrainFloat(Scalar value) {
  Scalar bits = value.bitsAs(value.getBuilder().getI32Type());
  return select(isNan(value), (bits >> 16) | 0x40, roundOff(bits, 16));
}

Scalar StorageCodec::decode(Scalar stored, Type element) const {
  Builder &types = stored.getBuilder();
  if (!isRounded(element))
    return stored.to(element);
  if (element.isF16() && hasHalfConversions)
    return stored.bitsAs(element).castWith<arith::ExtFOp>(types.getF32Type());
  Scalar bits = stored.castWith<arith::ExtUIOp>(types.getI32Type());
  return element.isF16() ? decodeHalf(bits)
                         : (bits << 16).bitsAs(types.getF32Type());
}

Scalar StorageCodec::encode(Scalar value, Type element) const {
  Type memory = getMemoryType(element);
  if (!isRounded(element))
    return value.to(memory);
  if (element.isF16() && hasHalfConversions)
    return value.castWith<arith::TruncFOp>(element).bitsAs(memory);
  return (element.isF16() ? encodeHalf(value) : encodeBrainFloat(value))
      .to(memory);
}

} // namespace lapidary
