#include "dialects/nn/Storage.h"

#include <cmath>

namespace lapidary {

bool isRounded(Type element) {
  return isa<FloatType>(element) && element.getIntOrFloatBitWidth() < 32;
}

Type getComputeType(Type element) {
  if (isRounded(element))
    return Float32Type::get(element.getContext());
  if (isa<IntegerType>(element) && !element.isInteger(1))
    return getMemoryType(element);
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

// The layout of float32.
constexpr int wordFractionBits = 23, wordLowestExponent = -126;
constexpr int64_t wordInfinity = 0x7f800000, wordNan = 0x7fc00000;

/// Drops the last `count` bits, rounding to nearest even.
static Scalar roundOff(Scalar bits, int count) {
  return (bits + (((bits >> count) & 1) + ((1 << (count - 1)) - 1))) >> count;
}

namespace {

/// A float with a sign, subnormals and a smaller range than float32. Each bit
/// pattern survives decoding and encoding, so moving data never changes it.
class SmallFloat {
public:
  explicit SmallFloat(FloatType type);
  /// `bits` is a 32-bit integer, and so is the result of `encode`.
  Scalar decode(Scalar bits) const;
  Scalar encode(Scalar value) const;

private:
  /// What a type has besides finite numbers.
  enum Specials : uint8_t { Ieee, NanAtTop, NanForNegativeZero, None };

  Specials specials = NanAtTop;
  int signBit, fractionBits, lowestExponent;
  /// How many more bits the fraction of float32 has.
  int spareBits;
  /// What, added to a float32's bits, changes this type's bias into its own.
  int64_t rebias;
  /// The code of what is too large: the first after the finite ones, if any is.
  int64_t overflow;
};

} // namespace

SmallFloat::SmallFloat(FloatType type) {
  const llvm::fltSemantics &semantics = type.getFloatSemantics();
  signBit = static_cast<int>(type.getWidth()) - 1;
  fractionBits = static_cast<int>(APFloat::semanticsPrecision(semantics)) - 1;
  lowestExponent = APFloat::semanticsMinExponent(semantics);
  spareBits = wordFractionBits - fractionBits;
  rebias = int64_t{lowestExponent - wordLowestExponent} << wordFractionBits;
  if (APFloat::semanticsHasInf(semantics))
    specials = Ieee;
  else if (!APFloat::semanticsHasNaN(semantics))
    specials = None;
  else if (isa<Float8E4M3FNUZType, Float8E5M2FNUZType>(type))
    specials = NanForNegativeZero;
  overflow = APFloat::getLargest(semantics).bitcastToAPInt().getSExtValue() +
             (specials == None ? 0 : 1);
}

Scalar SmallFloat::decode(Scalar bits) const {
  Type word = bits.getType(), real = bits.getBuilder().getF32Type();
  Scalar magnitude = (bits & ((1 << signBit) - 1)).to(word);
  Scalar subnormal =
      magnitude.to(real) * std::ldexp(1.0, lowestExponent - fractionBits);
  Scalar shifted = magnitude << spareBits;
  Scalar result = select(magnitude < (1 << fractionBits),
                         subnormal.bitsAs(word), shifted + rebias);
  if (specials == Ieee)
    result = select(magnitude >= overflow, shifted | wordInfinity, result);
  else if (specials != None)
    result = select((specials == NanAtTop ? magnitude : bits) == overflow,
                    result.like(wordNan), result);
  return (result | ((bits >> signBit) << 31)).bitsAs(real);
}

Scalar SmallFloat::encode(Scalar value) const {
  Type word = value.getBuilder().getI32Type();
  Scalar bits = value.bitsAs(word), magnitude = bits & INT32_MAX;
  Scalar sign = (bits >> (31 - signBit)) & (1 << signBit);
  Scalar normal = min(roundOff(magnitude - rebias, spareBits), overflow);
  // This number's last place is that of a subnormal, so adding it rounds.
  double rounder = std::ldexp(1.0, lowestExponent + spareBits);
  Scalar subnormal =
      (abs(value) + rounder).bitsAs(word) & ((2 << fractionBits) - 1);
  Scalar result =
      select(abs(value) < std::ldexp(1.0, lowestExponent), subnormal, normal);
  switch (specials) {
  case Ieee: {
    Scalar payload = (magnitude >> spareBits) & ((1 << fractionBits) - 1);
    return select(isNan(value), max(payload, 1) | overflow, result) | sign;
  }
  case NanAtTop:
    return result | sign;
  case NanForNegativeZero:
    return select(result == 0, result, result | sign);
  case None:
    // ONNX's tests expect NaN to become -0.
    return select(isNan(value), result.like(1 << signBit), result | sign);
  }
  llvm_unreachable("all kinds are covered");
}

static Scalar encodeBrainFloat(Scalar value) {
  Scalar bits = value.bitsAs(value.getBuilder().getI32Type());
  // A NaN's payload must not become 0, or carry into the sign. With this bit
  // flipped in the addend, it is rounded to odd.
  Scalar addend = ((bits >> 16) & 1) + 0x7fff;
  return (bits + select(isNan(value), addend ^ 0x8000, addend)) >> 16;
}

/// float8e8m0 is the exponent of a float32. Its least value, 2^-127, is
/// subnormal there, and it has NaN in place of infinity.
static Scalar decodeExponent(Scalar bits) {
  Scalar isExtreme = (bits == 0) | (bits == 0xff);
  return ((bits << wordFractionBits) |
          (isExtreme.to(bits.getType()) << (wordFractionBits - 1)))
      .bitsAs(bits.getBuilder().getF32Type());
}

Scalar StorageCodec::decode(Scalar stored, Type element) const {
  Builder &types = stored.getBuilder();
  if (!isRounded(element))
    return stored.to(element);
  if (element.isF16() && hasHalfConversions)
    return stored.bitsAs(element).castWith<arith::ExtFOp>(types.getF32Type());
  Scalar bits = stored.castWith<arith::ExtUIOp>(types.getI32Type());
  if (element.isBF16())
    return (bits << 16).bitsAs(types.getF32Type());
  if (isa<Float8E8M0FNUType>(element))
    return decodeExponent(bits);
  return SmallFloat(cast<FloatType>(element)).decode(bits);
}

Scalar StorageCodec::encode(Scalar value, Type element) const {
  Type memory = getMemoryType(element);
  if (unsigned width = element.getIntOrFloatBitWidth();
      element.isInteger() && width > 1 && width < 8)
    return value & ((1 << width) - 1);
  if (!isRounded(element))
    return value.to(memory);
  if ((element.isF16() && hasHalfConversions) ||
      (element.isBF16() && hasBrainRounding))
    return value.castWith<arith::TruncFOp>(element).bitsAs(memory);
  if (element.isBF16())
    return encodeBrainFloat(value).to(memory);
  if (isa<Float8E8M0FNUType>(element))
    return (value.bitsAs(value.getBuilder().getI32Type()) >> wordFractionBits)
        .to(memory);
  return SmallFloat(cast<FloatType>(element)).encode(value).to(memory);
}

} // namespace lapidary
