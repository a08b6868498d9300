// Makes ops from scalar lambdas, and chooses C++ types for PTX's.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_PTX_LANEWISE_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_PTX_LANEWISE_H

#include "test/support/standin/ptx/Decoder.h"
#include "test/support/standin/ptx/Warp.h"

#include <cassert>
#include <utility>

namespace standin::ptx {

template <class Scalar, class = decltype(&Scalar::operator())> struct Lanewise;

template <class Scalar, class Result, class... Arguments>
struct Lanewise<Scalar, Result (Scalar::*)(Arguments...) const> {
  static constexpr uint8_t resultSize = sizeof(Result);
  static constexpr std::array<uint8_t, sizeof...(Arguments)> argumentSizes = {
      sizeof(Arguments)...};

  static void run(Warp &warp, const Op &op) {
    [&]<size_t... Index>(std::index_sequence<Index...>) {
      map(warp, op.operands[0],
          warp.read<Arguments>(op.operands[Index + 1]).data()...);
    }(std::index_sequence_for<Arguments...>());
  }

  static void map(Warp &warp, Slot result, const Arguments *...arguments) {
    warp.write(result,
               [=](unsigned lane) { return Scalar()(arguments[lane]...); });
  }
};

/// Emits an op that calls a lambda in each lane. Idle lanes call it too, so it
/// must be safe for any input.
template <class Scalar>
Value apply(ProgramBuilder &builder, Scalar, const Values &operands) {
  using Map = Lanewise<Scalar>;
  assert(std::ranges::equal(operands, Map::argumentSizes, {}, &Value::size));
  Value result = builder.createRegister(Map::resultSize);
  builder.emit({Map::run}, {result}, operands);
  return result;
}

/// Calls `visit` with a zero of the first of the types that has `size` bytes.
template <class T, class... Others, class Visit>
auto withSize(const Decoder &decoder, unsigned size, Visit visit) {
  if constexpr (sizeof...(Others) == 0)
    decoder.require(size == sizeof(T), "unsupported type");
  else if (size != sizeof(T))
    return withSize<Others...>(decoder, size, visit);
  return visit(T());
}

template <class Visit>
auto withBits(const Decoder &decoder, unsigned size, Visit visit) {
  return withSize<uint8_t, uint16_t, uint32_t, uint64_t>(decoder, size, visit);
}

/// Integer arithmetic has no 8-bit forms.
template <class Visit>
auto withUnsigned(const Decoder &decoder, Type type, Visit visit) {
  return withSize<uint16_t, uint32_t, uint64_t>(decoder, type.size, visit);
}

template <class Visit>
auto withInteger(const Decoder &decoder, Type type, Visit visit) {
  return type.kind == Type::Signed
             ? withSize<int16_t, int32_t, int64_t>(decoder, type.size, visit)
             : withUnsigned(decoder, type, visit);
}

template <class Visit>
auto withFloat(const Decoder &decoder, unsigned size, Visit visit) {
  return withSize<float, double>(decoder, size, visit);
}

/// Operands 1 to `count`, all of one type.
inline Values readSources(Decoder &decoder, size_t count, Type type) {
  Values values;
  for (size_t operand = 1; operand <= count; ++operand)
    values.append(decoder.read(operand, type));
  return values;
}

} // namespace standin::ptx

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_PTX_LANEWISE_H
