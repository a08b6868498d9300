// Floating-point arithmetic.

#include "test/support/standin/ptx/Conversions.h"
#include "test/support/standin/ptx/Lanewise.h"

#include <cmath>

namespace standin::ptx {
namespace {

/// Decodes what all arithmetic has in common: the type, `.ftz`, `.sat` and
/// pairs. `compute` gets the operands as f32 or f64. A 16-bit result is so
/// rounded twice, which is harmless except in an fma.
template <class Compute>
void decodeArithmetic(Decoder &decoder, size_t arity, bool maySaturate,
                      Compute compute) {
  Type type = decoder.takeType(), element = type.getElement();
  if (element == bf16)
    decoder.requireTarget(80);
  bool flushes = decoder.accept("ftz");
  bool saturates = maySaturate && (element == f32 || element == f16) &&
                   decoder.accept("sat");

  auto computeElement = [&](Values operands) {
    for (Value &operand : operands)
      operand = widenHalf(decoder,
                          flushes ? flushSubnormal(decoder, operand, element)
                                  : operand,
                          element);
    Value result = withFloat(decoder, operands[0].size, [&](auto zero) {
      return compute(zero, operands);
    });
    result = narrowToHalf(
        decoder, saturates ? saturate(decoder, result) : result, element);
    return flushes ? flushSubnormal(decoder, result, element) : result;
  };

  Values operands = readSources(decoder, arity, type);
  if (!type.isPair)
    return decoder.write(0, computeElement(operands));
  Values lows, highs;
  for (Value operand : operands) {
    Values halves = split(decoder, operand);
    lows.append(halves[0]);
    highs.append(halves[1]);
  }
  Value low = computeElement(lows);
  decoder.write(0, join(decoder, low, computeElement(highs)));
}

bool isHalf(const Decoder &decoder) {
  return decoder.peekType().getElement().size == 2;
}

void changeRounding(Warp &, const Op &op) {
  setHostRounding(Rounding(op.immediate));
}

template <class Scalar>
Value applyRounded(Decoder &decoder, Rounding rounding, Scalar scalar,
                   const Values &operands) {
  if (rounding == Rounding::Nearest)
    return apply(decoder, scalar, operands);
  decoder.emit({.handler = changeRounding, .immediate = int(rounding)}, {}, {});
  Value result = apply(decoder, scalar, operands);
  decoder.emit({.handler = changeRounding, .immediate = int(Rounding::Nearest)},
               {}, {});
  return result;
}

Rounding takeArithmeticRounding(Decoder &decoder, bool isRequired) {
  std::optional<Rounding> rounding = takeRounding(decoder);
  decoder.require(rounding || !isRequired, "expected a rounding modifier");
  decoder.require(!rounding || rounding == Rounding::Nearest ||
                      !isHalf(decoder),
                  "16-bit arithmetic rounds only to nearest");
  return rounding.value_or(Rounding::Nearest);
}

template <class Operator> void decodeBinary(Decoder &decoder) {
  if (decoder.peekType().kind == Type::BFloat)
    decoder.requireTarget(90);
  Rounding rounding = takeArithmeticRounding(decoder, false);
  decodeArithmetic(decoder, 2, true, [&]<class T>(T, const Values &operands) {
    return applyRounded(
        decoder, rounding,
        [](T a, T b) { return canonicalize(Operator()(a, b)); }, operands);
  });
}

void decodeFusedMultiplyAdd(Decoder &decoder) {
  bool roundsTwice = isHalf(decoder);
  Rounding rounding = takeArithmeticRounding(decoder, true);
  decodeArithmetic(decoder, 3, true, [&]<class T>(T, const Values &operands) {
    auto fused = [](T a, T b, T c) { return canonicalize(std::fma(a, b, c)); };
    if (!roundsTwice)
      return applyRounded(decoder, rounding, fused, operands);
    // Rounding to odd first keeps the second rounding correct.
    return apply(
        decoder,
        [](uint32_t down, uint32_t up) { return down & 1 ? down : up; },
        {applyRounded(decoder, Rounding::Down, fused, operands),
         applyRounded(decoder, Rounding::Up, fused, operands)});
  });
}

void decodeDivide(Decoder &decoder) {
  decoder.require(!isHalf(decoder), "unsupported type");
  bool isSingle = decoder.peekType() == f32;
  bool isApproximate = isSingle && decoder.accept("approx");
  Rounding rounding = isApproximate || (isSingle && decoder.accept("full"))
                          ? Rounding::Nearest
                          : takeArithmeticRounding(decoder, true);
  decodeArithmetic(decoder, 2, false, [&]<class T>(T, const Values &operands) {
    if (!isApproximate)
      return applyRounded(
          decoder, rounding, [](T a, T b) { return canonicalize(a / b); },
          operands);
    return apply(
        decoder,
        [](float a, float b) {
          return canonicalize(std::abs(b) > 0x1p126F ? a * (0 / b) : a / b);
        },
        operands);
  });
}

/// An `.approx` instruction gives the nearest f32 here, which is within its
/// bound but need not be what a GPU gives.
template <double (*Function)(double)> void decodeApproximate(Decoder &decoder) {
  decoder.expect("approx");
  bool isDouble = decoder.peekType() == f64;
  bool isCoarse = isDouble && decoder.accept("ftz");
  decodeArithmetic(decoder, 1, false, [&]<class T>(T, const Values &operands) {
    if (!isCoarse)
      return apply(
          decoder, [](T x) { return canonicalize(T(Function(x))); }, operands);
    // The hardware reads and writes only the high word.
    Value result = apply(
        decoder,
        [](uint64_t x) {
          constexpr uint64_t highWord = 0xffffffff00000000;
          double y = Function(std::bit_cast<double>(x & highWord));
          return (y == y ? std::bit_cast<uint64_t>(y) : ~0ULL >> 1) & highWord;
        },
        {flushSubnormal(decoder, *operands.begin(), f64)});
    return flushSubnormal(decoder, result, f64);
  });
}

double reciprocal(double x) { return 1 / x; }
double reciprocalRoot(double x) { return 1 / std::sqrt(x); }

template <bool IsRoot> void decodeRootOrReciprocal(Decoder &decoder) {
  decoder.require(!isHalf(decoder), "unsupported type");
  std::optional<Rounding> rounding = takeRounding(decoder);
  if (!rounding)
    return IsRoot ? decodeApproximate<std::sqrt>(decoder)
                  : decodeApproximate<reciprocal>(decoder);
  decodeArithmetic(decoder, 1, false, [&]<class T>(T, const Values &operands) {
    return applyRounded(
        decoder, *rounding,
        [](T x) { return canonicalize(IsRoot ? std::sqrt(x) : 1 / x); },
        operands);
  });
}

template <double (*Function)(double)>
void decodeTranscendental(Decoder &decoder) {
  Type element = decoder.peekType().getElement();
  decoder.require(element != f64, "unsupported type");
  if (element == bf16)
    decoder.requireTarget(90);
  decodeApproximate<Function>(decoder);
}

template <bool IsMax> void decodeExtremum(Decoder &decoder) {
  bool keepsNaN = decoder.peekType() != f64 && decoder.accept("NaN");
  if (keepsNaN || isHalf(decoder))
    decoder.requireTarget(80);
  decodeArithmetic(decoder, 2, false, [&]<class T>(T, Values operands) {
    operands.append(decoder.getConstant(keepsNaN, sizeof(Flag)));
    return apply(
        decoder,
        [](T a, T b, Flag prefersNaN) {
          bool isLess = a < b || (a == b && std::signbit(a));
          T ordered = isLess == IsMax ? b : a;
          T unordered = std::isnan(a) == bool(prefersNaN) ? a : b;
          return canonicalize(std::isunordered(a, b) ? unordered : ordered);
        },
        operands);
  });
}

template <bool IsAbsolute> void decodeSign(Decoder &decoder) {
  decodeArithmetic(decoder, 1, false, [&]<class T>(T, const Values &operands) {
    return apply(
        decoder,
        [](T x) { return canonicalize(IsAbsolute ? std::abs(x) : -x); },
        operands);
  });
}

void decodeCopySign(Decoder &decoder) {
  decoder.require(!isHalf(decoder), "unsupported type");
  decodeArithmetic(decoder, 2, false, [&]<class T>(T, const Values &operands) {
    return apply(
        decoder,
        [](T sign, T magnitude) { return std::copysign(magnitude, sign); },
        operands);
  });
}

} // namespace

void addFloats(Opcodes &opcodes) {
  opcodes.floats.insert({
      {"abs", decodeSign<true>},
      {"add", decodeBinary<std::plus<>>},
      {"copysign", decodeCopySign},
      {"cos", decodeTranscendental<std::cos>},
      {"div", decodeDivide},
      {"ex2", decodeTranscendental<std::exp2>},
      {"fma", decodeFusedMultiplyAdd},
      {"lg2", decodeTranscendental<std::log2>},
      {"mad", decodeFusedMultiplyAdd},
      {"max", decodeExtremum<true>},
      {"min", decodeExtremum<false>},
      {"mul", decodeBinary<std::multiplies<>>},
      {"neg", decodeSign<false>},
      {"rcp", decodeRootOrReciprocal<false>},
      {"rsqrt", decodeApproximate<reciprocalRoot>},
      {"sin", decodeTranscendental<std::sin>},
      {"sqrt", decodeRootOrReciprocal<true>},
      {"sub", decodeBinary<std::minus<>>},
      {"tanh", decodeTranscendental<std::tanh>},
  });
}

} // namespace standin::ptx
