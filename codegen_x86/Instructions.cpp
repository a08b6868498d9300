// The rows of Machine.mlir.

#include "codegen_x86/Backend.h"

namespace lapidary::x86 {

using cpu::callIntrinsic;
using cpu::reinterpret;

/// The bytes are widened to 16 bits. `pmaddubsw` would need no widening, but it
/// saturates.
static Scalar emitPmaddwd(int64_t bits, Scalar sums, Scalar lhs, Scalar rhs) {
  ImplicitLocOpBuilder &b = sums.getBuilder();
  Scalar a(b, reinterpret(lhs, b.getI16Type()), /*isUnsigned=*/true);
  Scalar w = reinterpret(rhs, b.getI16Type());
  StringRef name = bits == 128   ? "llvm.x86.sse2.pmadd.wd"
                   : bits == 256 ? "llvm.x86.avx2.pmadd.wd"
                                 : "llvm.x86.avx512.pmaddw.d.512";
  Type type = sums.getValue().getType();
  return sums + callIntrinsic(name, type, {a & 0xff, (w << 8) >> 8}) +
         callIntrinsic(name, type, {a >> 8, w >> 8});
}

Scalar Backend::emitDot(target::DotAttr dot, Scalar sums, Scalar lhs,
                        Scalar rhs) const {
  int64_t bits = 32 * dot.getColumns();
  if (dot.getName() == "pmaddwd")
    return emitPmaddwd(bits, sums, lhs, rhs);
  return callIntrinsic("llvm.x86.avx512." + dot.getName() + "." + Twine(bits),
                       sums.getValue().getType(), {sums, lhs, rhs});
}

} // namespace lapidary::x86
