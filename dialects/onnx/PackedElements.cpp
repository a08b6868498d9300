#include "dialects/onnx/PackedElements.h"

using namespace mlir;

namespace lapidary {

AsmResourceBlob packElements(ArrayRef<char> elements, int64_t bits) {
  AsmResourceBlob packed = HeapAsmResourceBlob::allocate(
      countPackedBytes(std::ssize(elements), bits), 1);
  char *next = packed.getMutableData().data();
  unsigned pending = 0;
  int64_t filled = 0;
  for (char element : elements) {
    pending |= static_cast<uint8_t>(element) << filled;
    filled += bits;
    if (filled >= 8) {
      *next++ = static_cast<char>(pending);
      pending >>= 8;
      filled -= 8;
    }
  }
  if (filled != 0)
    *next = static_cast<char>(pending);
  return packed;
}

AsmResourceBlob unpackElements(ArrayRef<char> packed, int64_t count,
                               int64_t bits) {
  AsmResourceBlob elements = HeapAsmResourceBlob::allocate(count, 1);
  unsigned pending = 0;
  int64_t filled = 0;
  for (char &element : elements.getMutableData()) {
    if (filled < bits) {
      pending |= static_cast<uint8_t>(packed.consume_front()) << filled;
      filled += 8;
    }
    element = static_cast<char>(pending & ((1 << bits) - 1));
    pending >>= bits;
    filled -= bits;
  }
  return elements;
}

} // namespace lapidary
