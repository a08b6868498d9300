#include "compiler/commands/verify/Elements.h"

#include "compiler/Diagnostics.h"

#include "llvm/ADT/bit.h"

#include <charconv>
#include <cstring>

using namespace llvm;

namespace lapidary::verify {

Elements::Elements(const HostTensor &tensor)
    : tensor(tensor), dtype(*findDtype(tensor.dtype)), shape(tensor.shape),
      count(tensor.count()), bits(dtype.bits), semantics(dtype.semantics) {
  if (dtype.kind == Dtype::Complex) {
    shape.push_back(2);
    count *= 2;
    bits /= 2;
  }
}

bool Elements::holdsStrings() const { return dtype.kind == Dtype::String; }

long double Elements::operator[](int64_t position) const {
  uint64_t word = 0;
  std::memcpy(&word, tensor.bytes.getData().data() + position * bits / 8,
              divideCeil(position * bits % 8 + bits, 8));
  word = word >> position * bits % 8 & maxUIntN(bits);
  if (!semantics)
    return dtype.kind == Dtype::Signed ? SignExtend64(word, bits)
                                       : static_cast<long double>(word);
  if (bits == 64)
    return bit_cast<double>(word);
  if (bits == 32)
    return bit_cast<float>(static_cast<uint32_t>(word));
  APFloat value(*semantics, APInt(bits, word));
  // APFloat would widen the NaN of float8e8m0 to infinity.
  return value.isNaN() ? NAN : value.convertToDouble();
}

std::string Elements::format(int64_t position) const {
  if (holdsStrings())
    return '"' + printable(tensor.strings[position]) + '"';
  long double value = (*this)[position];
  if (!semantics)
    return value < 0 ? std::to_string(static_cast<int64_t>(value))
                     : std::to_string(static_cast<uint64_t>(value));
  if (std::isnan(value))
    return "nan";
  // The shortest text that reads back as the same number.
  std::array<char, 32> text;
  auto write = [&](auto number) {
    return std::string(text.data(),
                       std::to_chars(text.begin(), text.end(), number).ptr);
  };
  return bits == 64 ? write(static_cast<double>(value))
                    : write(static_cast<float>(value));
}

std::vector<int64_t> Elements::indexOf(int64_t position) const {
  std::vector<int64_t> index(shape.size());
  for (auto [i, size] : zip_equal(reverse(index), reverse(shape))) {
    i = position % size;
    position /= size;
  }
  return index;
}

std::optional<int64_t> Elements::positionOf(ArrayRef<int64_t> index) const {
  if (shape.size() > index.size())
    return std::nullopt;
  int64_t position = 0;
  for (auto [i, size] : zip_equal(index.take_back(shape.size()), shape)) {
    if (size != 1 && i >= size)
      return std::nullopt;
    position = position * size + (size == 1 ? 0 : i);
  }
  return position;
}

Survey survey(const PortValue &value, Survey result) {
  for (const HostTensor &tensor : value.tensors) {
    Elements elements(tensor);
    for (int64_t i = 0; i < elements.count && !elements.holdsStrings(); ++i) {
      long double size = std::abs(elements[i]);
      result.hasNan |= std::isnan(size);
      result.hasInfinity |= std::isinf(size);
      if (std::isfinite(size))
        result.largestMagnitude = std::max(result.largestMagnitude, size);
    }
  }
  return result;
}

} // namespace lapidary::verify
