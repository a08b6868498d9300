#include "compiler/commands/SeededValues.h"
#include "compiler/package/Ports.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"

#include <random>

using namespace lapidary;
using namespace llvm;

static int64_t sizeOf(const Dimension &dimension, ArrayRef<Port> ports,
                      const PortValues &known) {
  if (dimension.size >= 0)
    return dimension.size;
  for (const auto &[index, value] : known)
    if (dimension.slot >= 0 && !value.tensors.empty())
      for (auto [other, size] :
           zip(ports[index].shape, value.tensors.back().shape))
        if (other.name == dimension.name)
          return size;
  return 1;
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
                             std::vector<int64_t> shape) {
  HostTensor tensor{dtype.code, std::move(shape)};
  if (dtype.code == LAPIDARY_STRING) {
    for (int64_t i = 0; i < tensor.count(); ++i)
      tensor.strings.push_back(utostr(drawBits(random, nullptr)));
    return tensor;
  }
  size_t width = dtype.alignment, bytes = dtype.bytesOf(tensor.count());
  tensor.bytes = mlir::HeapAsmResourceBlob::allocate(bytes, width);
  for (size_t offset = 0; offset < bytes; offset += width) {
    uint64_t bits =
        drawBits(random, dtype.isReal() ? dtype.semantics() : nullptr);
    std::memcpy(&tensor.bytes.getMutableData()[offset], &bits, width);
  }
  return tensor;
}

PortValue lapidary::makeSeededInput(size_t index, ArrayRef<Port> ports,
                                    const PortValues &known) {
  const Port &port = ports[index];
  std::vector<int64_t> shape(port.hasRank ? 0 : 1, 1);
  for (const Dimension &dimension : port.shape)
    shape.push_back(sizeOf(dimension, ports, known));
  std::mt19937 random(index);
  PortValue value;
  if (hasKeys(port))
    value.tensors.push_back(
        drawTensor(random, *findDtype(port.keyDtype), {shape.back()}));
  value.tensors.push_back(drawTensor(random, dtypeOf(port), shape));
  return value;
}
