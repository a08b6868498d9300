// Logic, shifts and bit fields.

#include "test/support/standin/ptx/Lanewise.h"

namespace standin::ptx {
namespace {

template <class T> constexpr unsigned widthOf = 8 * sizeof(T);

Type takeBitsType(Decoder &decoder, bool allowsPredicate = false) {
  Type type = decoder.takeType();
  decoder.require(type == pred ? allowsPredicate
                               : type.kind == Type::Bits && type.size > 1,
                  "unsupported type");
  return type;
}

template <class Visit>
Value withWord(Decoder &decoder, Type type, Visit visit) {
  return withSize<uint32_t, uint64_t>(decoder, type.size, visit);
}

/// Shifts saturate: they do not take the distance modulo the width.
template <class T> T shiftLeft(T x, uint32_t distance) {
  return distance < widthOf<T> ? x << distance : 0;
}

template <class T> T shiftRight(T x, uint32_t distance) {
  if constexpr (std::is_signed_v<T>)
    return x >> std::min(distance, widthOf<T> - 1);
  return distance < widthOf<T> ? x >> distance : 0;
}

template <class Operator> void decodeLogic(Decoder &decoder) {
  Type type = takeBitsType(decoder, true);
  decoder.write(0, withBits(decoder, type.size, [&]<class T>(T) {
                  return apply(
                      decoder, [](T a, T b) -> T { return Operator()(a, b); },
                      readSources(decoder, 2, type));
                }));
}

void decodeNot(Decoder &decoder) {
  Type type = takeBitsType(decoder, true);
  decoder.write(0, withBits(decoder, type.size, [&]<class T>(T) {
                  return apply(decoder,
                               [](T x) -> T {
                                 return std::is_same_v<T, Flag> ? x ^ 1 : ~x;
                               },
                               {decoder.read(1, type)});
                }));
}

void decodeShiftLeft(Decoder &decoder) {
  Type type = takeBitsType(decoder);
  decoder.write(0, withUnsigned(decoder, type, [&]<class T>(T) {
                  return apply(decoder,
                               [](T x, uint32_t distance) {
                                 return shiftLeft(x, distance);
                               },
                               {decoder.read(1, type), decoder.read(2, u32)});
                }));
}

void decodeShiftRight(Decoder &decoder) {
  Type type = decoder.takeType();
  decoder.require(!type.isFloat(), "unsupported type");
  decoder.write(0, withInteger(decoder, type, [&]<class T>(T) {
                  return apply(decoder,
                               [](T x, uint32_t distance) {
                                 return shiftRight(x, distance);
                               },
                               {decoder.read(1, type), decoder.read(2, u32)});
                }));
}

void decodeFunnelShift(Decoder &decoder) {
  bool isLeft = decoder.expectOneOf({"l", "r"}) == 0;
  bool clamps = decoder.expectOneOf({"clamp", "wrap"}) == 0;
  decoder.expect("b32");
  Values operands = readSources(decoder, 3, u32);
  for (bool option : {isLeft, clamps})
    operands.append(decoder.getConstant(option, sizeof(Flag)));
  decoder.write(0, apply(
                       decoder,
                       [](uint32_t low, uint32_t high, uint32_t amount,
                          Flag left, Flag clamp) -> uint32_t {
                         uint32_t distance =
                             clamp ? std::min(amount, 32U) : amount % 32;
                         return (uint64_t(high) << 32 | low) >>
                                (left ? 32 - distance : distance);
                       },
                       operands));
}

void decodePermute(Decoder &decoder) {
  decoder.expect("b32");
  decoder.write(0, apply(
                       decoder,
                       [](uint32_t low, uint32_t high, uint32_t selectors) {
                         uint32_t result = 0;
#pragma unroll
                         for (unsigned position = 0; position < 4; ++position) {
                           uint32_t selector = selectors >> 4 * position;
                           uint32_t byte = (selector & 4 ? high : low) >>
                                               8 * (selector & 3) &
                                           0xff;
                           result |= (selector & 8 ? (byte >> 7) * 0xff : byte)
                                     << 8 * position;
                         }
                         return result;
                       },
                       readSources(decoder, 3, u32)));
}

void decodeExtractField(Decoder &decoder) {
  Type type = decoder.takeType();
  decoder.require((type.kind == Type::Signed || type.kind == Type::Unsigned) &&
                      type.size >= 4,
                  "unsupported type");
  decoder.write(0, withInteger(decoder, type, [&]<class T>(T) {
                  return apply(
                      decoder,
                      [](T x, uint32_t position, uint32_t length) -> T {
                        uint32_t unwanted =
                            widthOf<T> - std::min(length & 0xff, widthOf<T>);
                        return shiftRight(
                            shiftLeft(shiftRight(x, position & 0xff), unwanted),
                            unwanted);
                      },
                      {decoder.read(1, type), decoder.read(2, u32),
                       decoder.read(3, u32)});
                }));
}

void decodeInsertField(Decoder &decoder) {
  Type type = takeBitsType(decoder);
  decoder.write(
      0, withWord(decoder, type, [&]<class T>(T) {
        return apply(decoder,
                     [](T field, T x, uint32_t position, uint32_t length) -> T {
                       T mask = shiftLeft(shiftLeft(T(1), length & 0xff) - 1,
                                          position & 0xff);
                       return (x & ~mask) |
                              (shiftLeft(field, position & 0xff) & mask);
                     },
                     {decoder.read(1, type), decoder.read(2, type),
                      decoder.read(3, u32), decoder.read(4, u32)});
      }));
}

template <class Operator> void decodeUnary(Decoder &decoder) {
  Type type = takeBitsType(decoder);
  decoder.write(0, withWord(decoder, type, [&]<class T>(T) {
                  return apply(decoder, [](T x) { return Operator()(x); },
                               {decoder.read(1, type)});
                }));
}

struct CountOnes {
  uint32_t operator()(auto x) const { return std::popcount(x); }
};

struct CountLeadingZeros {
  uint32_t operator()(auto x) const { return std::countl_zero(x); }
};

struct Reverse {
  template <class T> T operator()(T x) const {
    return __builtin_bitreverse64(x) >> (64 - widthOf<T>);
  }
};

} // namespace

void addBitwise(Opcodes &opcodes) {
  opcodes.general.insert({
      {"and", decodeLogic<std::bit_and<>>},
      {"bfe", decodeExtractField},
      {"bfi", decodeInsertField},
      {"brev", decodeUnary<Reverse>},
      {"clz", decodeUnary<CountLeadingZeros>},
      {"not", decodeNot},
      {"or", decodeLogic<std::bit_or<>>},
      {"popc", decodeUnary<CountOnes>},
      {"prmt", decodePermute},
      {"shf", decodeFunnelShift},
      {"shl", decodeShiftLeft},
      {"shr", decodeShiftRight},
      {"xor", decodeLogic<std::bit_xor<>>},
  });
}

} // namespace standin::ptx
