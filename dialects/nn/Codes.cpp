#include "dialects/nn/Codes.h"

#include "dialects/nn/Factor.h"

#include "mlir/IR/Matchers.h"

namespace lapidary::nn {

Scalar extractCode(TensorBuilder &b, Scalar byte, const Expr &slot,
                   int64_t bits) {
  Scalar word = byte.to(b.getI32Type());
  if (bits == 8)
    return word;
  return (word >> b.scalar(slot * bits).to(word.getType())) &
         llvm::maxUIntN(bits);
}

Scalar joinCodes(int64_t bits, function_ref<Scalar(int64_t)> code) {
  Scalar joined = code(0) & llvm::maxUIntN(bits);
  for (int64_t slot = 1; slot < 8 / bits; ++slot)
    joined = joined | (code(slot) & llvm::maxUIntN(bits)) << slot * bits;
  return joined.to(joined.getBuilder().getIntegerType(8, /*isSigned=*/false));
}

std::optional<StoredCode> StoredCode::match(Value value) {
  if (std::optional<StoredFactor> byte = StoredFactor::match(value)) {
    if (!byte->type.isInteger(8) || !value.getType().isInteger(32) ||
        byte->load.getPadding())
      return std::nullopt;
    return StoredCode{byte->load, 8, byte->type.isUnsignedInteger()};
  }
  Value byte, shift;
  APInt mask;
  if (!matchPattern(value,
                    m_Op<arith::AndIOp>(
                        m_Op<arith::ShRSIOp>(
                            matchers::m_Any(&byte),
                            m_Op<arith::TruncIOp>(matchers::m_Any(&shift))),
                        m_ConstantInt(&mask))))
    return std::nullopt;
  std::optional<StoredCode> whole = match(byte);
  auto place = shift.getDefiningOp<IndexOp>();
  if (!whole || whole->bits != 8 || !place || !mask.isMask() ||
      mask.countr_one() >= 8)
    return std::nullopt;
  return StoredCode{whole->load, mask.countr_one(), /*isUnsigned=*/true,
                    place.getValue()};
}

bool StoredCode::fits(Type type) const {
  int64_t width = type.getIntOrFloatBitWidth();
  if (type.isUnsignedInteger())
    return isUnsigned && bits <= width;
  return type.isInteger() && bits + (isUnsigned ? 1 : 0) <= width;
}

} // namespace lapidary::nn
