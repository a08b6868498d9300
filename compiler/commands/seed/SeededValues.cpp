#include "compiler/commands/seed/SeededValues.h"
#include "compiler/package/Ports.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"

#include <random>

using namespace llvm;

namespace lapidary::seed {

bool takesFilling(const Port &port) {
  return is_contained({LAPIDARY_INT32, LAPIDARY_INT64, LAPIDARY_BOOL},
                      port.dtype);
}

static uint64_t drawBits(std::mt19937 &random, const fltSemantics *semantics) {
  if (!semantics)
    return random() % 2;
  APFloat value(std::ldexp(static_cast<double>(random()), -31) - 1);
  if (!APFloat::semanticsHasSignedRepr(*semantics))
    value.clearSign();
  bool losesInfo = false;
  value.convert(*semantics, RoundingMode::TowardZero, &losesInfo);
  return value.bitcastToAPInt().getZExtValue();
}

static HostTensor drawTensor(std::mt19937 &random, const Dtype &dtype,
                             std::vector<int64_t> shape, Filling filling) {
  HostTensor tensor{dtype.code, std::move(shape)};
  if (dtype.code == LAPIDARY_STRING) {
    for (int64_t i = 0; i < tensor.count(); ++i)
      tensor.strings.push_back(utostr(drawBits(random, nullptr)));
    return tensor;
  }
  size_t width = dtype.alignment, bytes = dtype.bytesOf(tensor.count());
  tensor.bytes = mlir::HeapAsmResourceBlob::allocate(bytes, width);
  for (size_t offset = 0; offset < bytes; offset += width) {
    uint64_t bits = filling == Filling::Ones ? 1 : 0;
    if (filling == Filling::Random)
      bits = drawBits(random, dtype.isReal() ? dtype.semantics : nullptr);
    std::memcpy(&tensor.bytes.getMutableData()[offset], &bits, width);
  }
  return tensor;
}

PortValue makeSeededInput(size_t index, const Port &port,
                          const std::vector<int64_t> &shape, Filling filling) {
  std::mt19937 random(index);
  PortValue value;
  if (hasKeys(port))
    value.tensors.push_back(drawTensor(random, *findDtype(port.keyDtype),
                                       {shape.back()}, Filling::Random));
  value.tensors.push_back(
      drawTensor(random, dtypeOf(port), shape,
                 takesFilling(port) ? filling : Filling::Random));
  return value;
}

} // namespace lapidary::seed
