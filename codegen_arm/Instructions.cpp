// The rows of Machine.mlir.

#include "codegen_arm/Backend.h"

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

Scalar Backend::emitDot(target::DotAttr dot, Scalar sums, Scalar lhs,
                        Scalar rhs) const {
  if (dot.getName() == "smull")
    return emitSmull(sums, lhs, rhs);
  // Only the last operand of `sdot` can be one lane of a register.
  if (dot.getName() == "sdot")
    std::swap(lhs, rhs);
  return callIntrinsic(
      "llvm.aarch64.neon." + dot.getName(), sums.getValue().getType(),
      {sums, reinterpret(lhs, dot.getLhs()), reinterpret(rhs, dot.getRhs())});
}

} // namespace lapidary::arm
