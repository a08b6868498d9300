#include "passes/legalize/core/BitPacking.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Storage.h"
#include "dialects/onnx/Dtype.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/PackedElements.h"
#include "passes/legalize/core/Views.h"

#include <numeric>

namespace lapidary {

Scalar readField(Node &n, function_ref<Scalar(const Expr &)> read, int64_t from,
                 int64_t to, const Expr &i) {
  Type word =
      n.getIntegerType(std::max(from, to) < 32 ? 32 : 64, /*isSigned=*/false);
  int64_t common = std::gcd(from, to);
  Expr start = i * (to / common), first = floorDiv(start, from / common);
  Scalar skipped = n.scalar(mod(start, from / common) * common).to(word);
  Scalar bits = read(first).to(word) >> skipped;
  for (int64_t k = 1; k * from < from - common + to; ++k) {
    Scalar shift = k * from - skipped;
    bits = select(shift < to, bits | (read(first + k).to(word) << shift), bits);
  }
  return bits & llvm::maxUIntN(to);
}

bool isPacked(Type element) {
  const Dtype *dtype = findDtype(onnx::getTypeCode(element));
  return dtype && dtype->isPacked();
}

Expr countPackedBytes(const Expr &count, Type element) {
  int64_t bits = element.getIntOrFloatBitWidth(), common = std::gcd(bits, 8);
  return ceilDiv(count * (bits / common), 8 / common);
}

Type getByteType(MLIRContext *context) {
  return IntegerType::get(context, 8, IntegerType::Unsigned);
}

Tensor unpackBits(Node &n, Tensor bytes, ArrayRef<Expr> shape, Type element) {
  Type byte = bytes.getElementType();
  auto read = [&](const Expr &k) {
    return bytes.padded(k, 0, Scalar::integer(n, byte, 0));
  };
  Tensor elements = n.map(product(shape), element, [&](const Index &i) {
    Scalar bits = readField(n, read, 8, element.getIntOrFloatBitWidth(), i[0]);
    return StorageCodec().decode(bits.to(byte), element);
  });
  return n.reshape(elements, shape);
}

Tensor packBits(Node &n, Tensor x) {
  Type element = x.getElementType(), byte = getByteType(n.getContext());
  Tensor elements = flatten(n, x.getValue(), element);
  auto read = [&](const Expr &k) {
    Scalar value = elements.padded(k, 0, Scalar::integer(n, element, 0));
    return StorageCodec().encode(value, element).to(byte);
  };
  return n.map(countPackedBytes(x.count(), element), byte, [&](const Index &i) {
    return readField(n, read, element.getIntOrFloatBitWidth(), 8, i[0])
        .to(byte);
  });
}

ElementsAttr packBits(ElementsAttr value) {
  AsmResourceBlob bytes =
      packElements(viewBytes(value).getData(),
                   value.getElementType().getIntOrFloatBitWidth());
  auto type = RankedTensorType::get(std::ssize(bytes.getData()),
                                    getByteType(value.getContext()));
  return onnx::getConstantValue(type, std::move(bytes));
}

} // namespace lapidary
