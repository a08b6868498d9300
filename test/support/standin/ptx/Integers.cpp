// Integer arithmetic.

#include "test/support/standin/ptx/Conversions.h"
#include "test/support/standin/ptx/Lanewise.h"

namespace standin::ptx {
namespace {

template <class T>
using Twice = std::conditional_t<
    std::is_signed_v<T>,
    std::conditional_t<sizeof(T) == 2, int32_t,
                       std::conditional_t<sizeof(T) == 4, int64_t, __int128_t>>,
    std::conditional_t<
        sizeof(T) == 2, uint32_t,
        std::conditional_t<sizeof(T) == 4, uint64_t, __uint128_t>>>;

Type takeIntegerType(Decoder &decoder) {
  Type type = decoder.takeType();
  decoder.require(type.kind == Type::Signed || type.kind == Type::Unsigned,
                  "unsupported type");
  return type;
}

/// Finishes `add`, `sub` or `mad`, or the form of each that ends in `c` and
/// takes a carry in. For `sub`, the carry is a borrow.
template <class Operator> void writeSum(Decoder &decoder, Value a, Value b) {
  Type type{Type::Unsigned, a.size};
  bool takesCarry = decoder.getOpcode().ends_with('c');
  bool givesCarry = decoder.accept("cc");
  if (!takesCarry && !givesCarry) {
    return decoder.write(
        0, withUnsigned(decoder, type, [&]<class T>(T) {
          return apply(decoder, [](T x, T y) -> T { return Operator()(x, y); },
                       {a, b});
        }));
  }

  Values operands = {a, b,
                     takesCarry ? decoder.getCarry()
                                : decoder.getConstant(0, sizeof(Flag))};
  withSize<uint32_t, uint64_t>(decoder, type.size, [&]<class T>(T) {
    static constexpr auto exact = [](Twice<T> x, T y, Flag carry) {
      return Operator()(Operator()(x, y), carry);
    };
    Value sum = apply(
        decoder, [](T x, T y, Flag carry) { return T(exact(x, y, carry)); },
        operands);
    if (givesCarry) {
      Value out = apply(
          decoder,
          [](T x, T y, Flag carry) -> Flag {
            return exact(x, y, carry) >> 8 * sizeof(T) & 1;
          },
          operands);
      copy(decoder, out, decoder.getCarry());
    }
    decoder.write(0, sum);
  });
}

template <class Operator> void decodeSum(Decoder &decoder) {
  Values operands = readSources(decoder, 2, takeIntegerType(decoder));
  writeSum<Operator>(decoder, operands[0], operands[1]);
}

Value multiply(Decoder &decoder) {
  enum Part : uint8_t { Low, High, Wide };
  auto part = Part(decoder.expectOneOf({"lo", "hi", "wide"}));
  Type type = takeIntegerType(decoder);
  Values operands = readSources(decoder, 2, type);
  if (part == Low) {
    return withUnsigned(decoder, type, [&]<class T>(T) {
      return apply(decoder, [](T a, T b) -> T { return a * b; }, operands);
    });
  }
  return withInteger(decoder, type, [&]<class T>(T) {
    if (part == High)
      return apply(
          decoder,
          [](T a, T b) -> T { return Twice<T>(a) * b >> 8 * sizeof(T); },
          operands);
    if constexpr (sizeof(T) < 8)
      return apply(decoder, [](T a, T b) { return Twice<T>(a) * b; }, operands);
    decoder.fail("unsupported type");
  });
}

void decodeMultiply(Decoder &decoder) { decoder.write(0, multiply(decoder)); }

void decodeMultiplyAdd(Decoder &decoder) {
  Value product = multiply(decoder);
  writeSum<std::plus<>>(decoder, product,
                        decoder.read(3, {Type::Bits, product.size}));
}

template <class Operator> void decodeBinary(Decoder &decoder) {
  Type type = takeIntegerType(decoder);
  decoder.write(0, withInteger(decoder, type, [&]<class T>(T) {
                  return apply(
                      decoder, [](T a, T b) -> T { return Operator()(a, b); },
                      readSources(decoder, 2, type));
                }));
}

/// A GPU does not trap. What it gives for a zero divisor is unspecified.
struct Quotient {
  template <class T> T operator()(T a, T b) const {
    return b == 0 ? T(-1) : std::cmp_equal(b, -1) ? T(-a) : T(a / b);
  }
};

struct Remainder {
  template <class T> T operator()(T a, T b) const {
    return b == 0 ? T(-1) : std::cmp_equal(b, -1) ? T(0) : T(a % b);
  }
};

struct Minimum {
  template <class T> T operator()(T a, T b) const { return std::min(a, b); }
};

struct Maximum {
  template <class T> T operator()(T a, T b) const { return std::max(a, b); }
};

template <bool IsAbsolute> void decodeSign(Decoder &decoder) {
  Type type = decoder.takeType();
  decoder.require(type.kind == Type::Signed, "unsupported type");
  decoder.write(
      0,
      withSize<int16_t, int32_t, int64_t>(decoder, type.size, [&]<class T>(T) {
        return apply(decoder,
                     [](T x) -> T { return IsAbsolute && x > 0 ? x : -x; },
                     {decoder.read(1, type)});
      }));
}

} // namespace

void addIntegers(Opcodes &opcodes) {
  opcodes.general.insert({
      {"abs", decodeSign<true>},
      {"add", decodeSum<std::plus<>>},
      {"addc", decodeSum<std::plus<>>},
      {"div", decodeBinary<Quotient>},
      {"mad", decodeMultiplyAdd},
      {"madc", decodeMultiplyAdd},
      {"max", decodeBinary<Maximum>},
      {"min", decodeBinary<Minimum>},
      {"mul", decodeMultiply},
      {"neg", decodeSign<false>},
      {"rem", decodeBinary<Remainder>},
      {"sub", decodeSum<std::minus<>>},
      {"subc", decodeSum<std::minus<>>},
  });
}

} // namespace standin::ptx
