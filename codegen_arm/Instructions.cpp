// The rows of Machine.mlir.

#include "codegen_arm/Backend.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace lapidary::arm {

using cpu::callIntrinsic;
using cpu::reinterpret;

/// The even bytes are multiplied into 16 bits, which hold any such product, and
/// added in pairs to the sums. Then the odd ones.
static Scalar emitSmull(Scalar sums, Scalar lhs, Scalar rhs) {
  ImplicitLocOpBuilder &b = sums.getBuilder();
  Type half = b.getI16Type();
  for (int64_t shift : {0, 8}) {
    auto pick = [&](Scalar words) {
      return (reinterpret(words, half) >> shift)
          .castWith<arith::TruncIOp>(b.getI8Type());
    };
    Scalar products =
        callIntrinsic("llvm.aarch64.neon.smull", VectorType::get(8, half),
                      {pick(lhs), pick(rhs)});
    sums = sums + callIntrinsic("llvm.aarch64.neon.saddlp",
                                sums.getValue().getType(), products);
  }
  return sums;
}

/// The even halves of the words, and then the odd ones.
static Scalar emitSmlal(Scalar sums, Scalar lhs, Scalar rhs) {
  Type half = sums.getBuilder().getI16Type();
  for (int64_t shift : {0, 16})
    sums = sums +
           callIntrinsic("llvm.aarch64.neon.smull", sums.getValue().getType(),
                         {(lhs >> shift).castWith<arith::TruncIOp>(half),
                          (rhs >> shift).castWith<arith::TruncIOp>(half)});
  return sums;
}

/// An instruction can read one lane of a register by itself. LLVM would fold a
/// plain broadcast into the load, where it takes a turn of a vector unit, so a
/// fence comes between the two.
Scalar Backend::broadcastFactor(Scalar element, int64_t lanes) const {
  if (lanes * element.getWidth() != 128 || element.getWidth() < 32)
    return element;
  ImplicitLocOpBuilder &b = element.getBuilder();
  Type real = lanes == 4 ? b.getF32Type() : b.getF64Type();
  Type type = VectorType::get(lanes, real);
  Value first = LLVM::InsertElementOp::create(
      b, LLVM::PoisonOp::create(b, type), element.bitsAs(real).getValue(),
      Scalar::integer(b, b.getI32Type(), 0).getValue());
  Value fenced = reinterpret(
      callIntrinsic("llvm.arithmetic.fence", type, Scalar(b, first)),
      element.getType());
  return element.with(LLVM::ShuffleVectorOp::create(
      b, fenced, fenced, SmallVector<int32_t>(lanes)));
}

Scalar Backend::emitDot(target::DotAttr dot, Scalar sums, Scalar lhs,
                        Scalar rhs) const {
  if (dot.getName() == "smull")
    return emitSmull(sums, lhs, rhs);
  if (dot.getName() == "smlal")
    return emitSmlal(sums, lhs, rhs);
  // Only the last operand of `sdot` can be one lane of a register.
  if (dot.getName() == "sdot")
    std::swap(lhs, rhs);
  return callIntrinsic(
      "llvm.aarch64.neon." + dot.getName(), sums.getValue().getType(),
      {sums, reinterpret(lhs, dot.getLhs()), reinterpret(rhs, dot.getRhs())});
}

} // namespace lapidary::arm
