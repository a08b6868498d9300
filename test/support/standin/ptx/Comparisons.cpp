// Comparisons and selections.

#include "test/support/standin/ptx/Conversions.h"
#include "test/support/standin/ptx/Lanewise.h"

#include <cmath>

namespace standin::ptx {
namespace {

/// A comparison is the set of outcomes for which it holds.
enum Outcome : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

uint8_t takeComparison(Decoder &decoder, Type type) {
  if (type.kind == Type::Bits)
    return decoder.expectOneOf({"eq", "ne"}) == 0 ? Equal : Less | Greater;
  // Each list is in the order of the sets' values, from 1.
  if (type.kind == Type::Unsigned)
    if (std::optional<unsigned> position =
            decoder.acceptOneOf({"lo", "eq", "ls", "hi", "ne", "hs"}))
      return 1 + *position;
  if (!type.isFloat())
    return 1 + decoder.expectOneOf({"lt", "eq", "le", "gt", "ne", "ge"});
  return 1 +
         decoder.expectOneOf({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan",
                              "ltu", "equ", "leu", "gtu", "neu", "geu"});
}

Value compareIntegers(Decoder &decoder, Type type, uint8_t outcomes, Value a,
                      Value b) {
  if (outcomes & Greater && !(outcomes & Less))
    return compareIntegers(decoder, type, outcomes ^ (Less | Greater), b, a);
  return withInteger(decoder, type, [&]<class T>(T) {
    switch (outcomes) {
    case Less:
      return apply(decoder, [](T x, T y) -> Flag { return x < y; }, {a, b});
    case Less | Equal:
      return apply(decoder, [](T x, T y) -> Flag { return x <= y; }, {a, b});
    case Equal:
      return apply(decoder, [](T x, T y) -> Flag { return x == y; }, {a, b});
    default:
      return apply(decoder, [](T x, T y) -> Flag { return x != y; }, {a, b});
    }
  });
}

/// Compares operands 1 and 2, and gives one flag for each element.
Values compare(Decoder &decoder, Type type) {
  uint8_t outcomes = takeComparison(decoder, type);
  Value a = decoder.read(1, type), b = decoder.read(2, type);
  if (!type.isFloat())
    return {compareIntegers(decoder, type, outcomes, a, b)};

  Type element = type.getElement();
  if (element == bf16)
    decoder.requireTarget(90);
  bool flushes = element != f64 && decoder.accept("ftz");
  auto getElements = [&](Value value) {
    Values elements = type.isPair ? split(decoder, value) : Values{value};
    for (Value &x : elements)
      x = widenHalf(decoder, flushes ? flushSubnormal(decoder, x, element) : x,
                    element);
    return elements;
  };
  Values lefts = getElements(a), rights = getElements(b), flags;
  for (size_t index = 0; index < lefts.size(); ++index) {
    flags.append(withFloat(decoder, lefts[index].size, [&]<class T>(T) {
      return apply(
          decoder,
          [](T x, T y, uint8_t wanted) -> Flag {
            return (wanted & (x < y    ? Less
                              : x == y ? Equal
                              : x > y  ? Greater
                                       : Unordered)) != 0;
          },
          {lefts[index], rights[index], decoder.getConstant(outcomes, 1)});
    }));
  }
  return flags;
}

/// Applies `.and`, `.or` or `.xor`, if there is one, with operand 3.
void combine(Decoder &decoder, Values &flags) {
  std::optional<unsigned> position = decoder.acceptOneOf({"and", "or", "xor"});
  if (!position)
    return;
  constexpr uint8_t truthTables[] = {0b1000, 0b1110, 0b0110};
  for (Value &flag : flags)
    flag = apply(decoder,
                 [](Flag a, Flag b, uint8_t table) -> Flag {
                   return table >> (2 * (a & 1) + (b & 1)) & 1;
                 },
                 {flag, decoder.read(3, pred),
                  decoder.getConstant(truthTables[*position], 1)});
}

void decodeSetPredicate(Decoder &decoder) {
  Values flags = compare(decoder, decoder.takeType());
  bool hasTwoResults = decoder.getForm(0) == Decoder::Alternatives;
  if (hasTwoResults && flags.size() == 1)
    flags.append(
        apply(decoder, [](Flag flag) -> Flag { return flag ^ 1; }, flags));
  combine(decoder, flags);
  if (flags.size() == 1)
    return decoder.write(0, flags[0]);
  decoder.require(hasTwoResults, "expected two predicates");
  decoder.write(decoder.getTerms(0)[0], flags[0]);
  decoder.write(decoder.getTerms(0)[1], flags[1]);
}

Value select(Decoder &decoder, Value ifTrue, Value ifFalse, Value condition) {
  return withSize<uint16_t, uint32_t, uint64_t>(
      decoder, ifTrue.size, [&]<class T>(T) {
        return apply(decoder,
                     [](T a, T b, Flag flag) -> T {
                       return b ^ ((a ^ b) & -T(flag & 1));
                     },
                     {ifTrue, ifFalse, condition});
      });
}

void decodeSet(Decoder &decoder) {
  Type result = decoder.takeType().getElement(), type = decoder.takeType();
  Values flags = compare(decoder, type);
  combine(decoder, flags);
  uint8_t size = type.isPair ? 2 : result.size;
  uint32_t truth = result == f32    ? 0x3f800000
                   : result == f16  ? 0x3c00
                   : result == bf16 ? 0x3f80
                                    : ~0U;
  for (Value &flag : flags)
    flag = select(decoder, decoder.getConstant(truth, size),
                  decoder.getConstant(0, size), flag);
  decoder.write(0, type.isPair ? join(decoder, flags[0], flags[1]) : flags[0]);
}

void decodeSelect(Decoder &decoder) {
  Values choices = readSources(decoder, 2, decoder.takeType());
  decoder.write(0,
                select(decoder, choices[0], choices[1], decoder.read(3, pred)));
}

void decodeTest(Decoder &decoder) {
  // The manual counts zeros as normal.
  constexpr unsigned nan = 1 << FP_NAN, infinite = 1 << FP_INFINITE,
                     subnormal = 1 << FP_SUBNORMAL,
                     normal = 1 << FP_NORMAL | 1 << FP_ZERO;
  constexpr unsigned classes[] = {
      normal | subnormal, infinite, ~nan, nan, normal, subnormal};
  unsigned position = decoder.expectOneOf(
      {"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  Type type = decoder.takeType();
  decoder.require(type == f32 || type == f64, "unsupported type");
  decoder.write(0, withFloat(decoder, type.size, [&]<class T>(T) {
                  return apply(decoder,
                               [](T x, uint32_t wanted) -> Flag {
                                 return wanted >> std::fpclassify(x) & 1;
                               },
                               {decoder.read(1, type),
                                decoder.getConstant(classes[position], 4)});
                }));
}

} // namespace

void addComparisons(Opcodes &opcodes) {
  opcodes.general.insert({{"selp", decodeSelect},
                          {"set", decodeSet},
                          {"setp", decodeSetPredicate},
                          {"testp", decodeTest}});
}

} // namespace standin::ptx
