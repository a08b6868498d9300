// The rows of Machine.mlir.

#include "codegen_x86/Backend.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace lapidary::x86 {

using cpu::callIntrinsic;
using cpu::reinterpret;

static int64_t countBits(Scalar vector) {
  return cast<VectorType>(vector.getValue().getType()).getNumElements() *
         vector.getWidth();
}

/// The sums of the products of neighbouring int16s, as int32s.
static Scalar multiplyPairs(Scalar lhs, Scalar rhs) {
  int64_t bits = countBits(lhs);
  StringRef name = bits == 128   ? "llvm.x86.sse2.pmadd.wd"
                   : bits == 256 ? "llvm.x86.avx2.pmadd.wd"
                                 : "llvm.x86.avx512.pmaddw.d.512";
  return callIntrinsic(
      name, VectorType::get(bits / 32, lhs.getBuilder().getI32Type()),
      {lhs, rhs});
}

/// Over unrolled steps, LLVM would add a sum's terms to each other first, and
/// spill the tile to make room for them. A fence keeps their order.
static Scalar addInOrder(Scalar sums, Scalar terms) {
  Scalar next = reinterpret(sums + terms, sums.getBuilder().getF32Type());
  return reinterpret(
      callIntrinsic("llvm.arithmetic.fence", next.getValue().getType(), next),
      sums.getType());
}

/// The bytes are widened to 16 bits. `pmaddubsw` would need no widening, but it
/// saturates on whole bytes.
static Scalar emitPmaddwd(Scalar sums, Scalar lhs, Scalar rhs) {
  ImplicitLocOpBuilder &b = sums.getBuilder();
  Scalar a(b, reinterpret(lhs, b.getI16Type()), /*isUnsigned=*/true);
  Scalar w = reinterpret(rhs, b.getI16Type());
  return sums + multiplyPairs(a & 0xff, (w << 8) >> 8) +
         multiplyPairs(a >> 8, w >> 8);
}

/// The sums of the products of neighbouring bytes, as int16s that saturate.
static Scalar multiplyBytes(Scalar lhs, Scalar rhs) {
  ImplicitLocOpBuilder &b = lhs.getBuilder();
  int64_t bits = countBits(lhs);
  StringRef name = bits == 128   ? "llvm.x86.ssse3.pmadd.ub.sw.128"
                   : bits == 256 ? "llvm.x86.avx2.pmadd.ub.sw"
                                 : "llvm.x86.avx512.pmaddubs.w.512";
  return callIntrinsic(
      name, VectorType::get(bits / 16, b.getI16Type()),
      {reinterpret(lhs, b.getI8Type()), reinterpret(rhs, b.getI8Type())});
}

Scalar Backend::widenSums(Scalar pairs) const {
  Scalar sums = reinterpret(pairs, pairs.getBuilder().getI16Type());
  return multiplyPairs(sums, sums.like(1).spreadLike(sums));
}

/// AVX2 takes four shuffles to narrow one vector, and as many to pack four.
std::optional<Scalar>
Backend::packBytes(const std::array<Scalar, 4> &words) const {
  if (countBits(words.front()) != 256)
    return std::nullopt;
  ImplicitLocOpBuilder &b = words.front().getBuilder();
  auto pack = [&](size_t first) {
    return callIntrinsic("llvm.x86.avx2.packusdw",
                         VectorType::get(16, b.getI16Type()),
                         {words[first] & 0xff, words[first + 1] & 0xff});
  };
  Scalar quads = reinterpret(callIntrinsic("llvm.x86.avx2.packuswb",
                                           VectorType::get(32, b.getI8Type()),
                                           {pack(0), pack(2)}),
                             b.getI32Type());
  // Each half of a register is packed apart.
  constexpr std::array<int64_t, 8> order = {0, 4, 1, 5, 2, 6, 3, 7};
  return reinterpret({b, vector::ShuffleOp::create(b, quads, quads, order)},
                     b.getI8Type());
}

Scalar Backend::emitDot(target::DotAttr dot, Scalar sums, Scalar lhs,
                        Scalar rhs) const {
  if (dot.getName() == "pmaddwd")
    return emitPmaddwd(sums, lhs, rhs);
  ImplicitLocOpBuilder &b = sums.getBuilder();
  if (dot.getName() == "pmaddwd16")
    return addInOrder(sums, multiplyPairs(reinterpret(lhs, b.getI16Type()),
                                          reinterpret(rhs, b.getI16Type())));
  if (dot.getName() == "vdpbf16ps")
    return callIntrinsic("llvm.x86.avx512bf16.dpbf16ps.512",
                         sums.getValue().getType(),
                         {sums, reinterpret(lhs, b.getBF16Type()),
                          reinterpret(rhs, b.getBF16Type())});
  if (dot.getName() == "pmaddubsw")
    return reinterpret(reinterpret(sums, b.getI16Type()) +
                           multiplyBytes(lhs, rhs),
                       b.getI32Type());
  if (dot.getName() == "pmaddubsw7")
    return addInOrder(sums, widenSums(multiplyBytes(lhs, rhs)));
  return callIntrinsic("llvm.x86.avx512." + dot.getName() + "." +
                           Twine(countBits(sums)),
                       sums.getValue().getType(), {sums, lhs, rhs});
}

} // namespace lapidary::x86
