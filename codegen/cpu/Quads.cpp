#include "codegen/cpu/Quads.h"

#include "dialects/nn/Formula.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace lapidary::x86 {

using nn::ByteProduct;

std::optional<ByteProduct> findQuads(exec::KernelOp kernel, const Cpu &cpu) {
  nn::ReduceOp dot = nn::findDot(kernel);
  std::optional<ByteProduct> product = ByteProduct::match(dot);
  ArrayRef<Expr> extents = kernel.getExtents();
  if (!product || dot.getExtents().back() != ByteProduct::quad ||
      extents.empty() || !extents.back().getConstant() ||
      cpu.encoding != cpu.level)
    return std::nullopt;
  unsigned column = extents.size() - 1, last = column + dot.getExtents().size();
  auto readsQuads = [&](nn::LoadOp load) {
    return load.getIndices()[0].getStride(last) == 1 && padsWithZeros(load) &&
           llvm::none_of(load.getGuards(), [&](const Expr &guard) {
             return guard.usesLoop(last) || guard.usesLoop(column);
           });
  };
  bool fits =
      readsQuads(product->activations) && readsQuads(product->weights) &&
      !nn::usesLoop(product->activations, column) &&
      getVectorStride(product->weights, column, cpu.getLanes(dot.getType())) ==
          ByteProduct::quad;
  return fits ? product : std::nullopt;
}

static Scalar call(Emitter &e, StringRef intrinsic, Type type,
                   ValueRange operands) {
  return {e, LLVM::CallIntrinsicOp::create(
                 e, type, e.getStringAttr("llvm.x86." + intrinsic), operands)
                 .getResult(0)};
}

/// With no VNNI, the bytes are widened to 16 bits. `vpmaddubsw` would need no
/// widening, but it saturates.
static Scalar multiplyQuads(Emitter &e, Scalar sum, Scalar activations,
                            Scalar weights) {
  auto type = cast<VectorType>(sum.getValue().getType());
  if (e.cpu.hasVnni)
    return call(e, "avx512.vpdpbusd." + std::to_string(e.cpu.getVectorBits()),
                type, {sum, activations, weights});

  auto halves = VectorType::get(2 * type.getNumElements(), e.getI16Type());
  Scalar a(e, LLVM::BitcastOp::create(e, halves, activations.getValue()),
           /*isUnsigned=*/true);
  Scalar w(e, LLVM::BitcastOp::create(e, halves, weights.getValue()));
  constexpr std::array names = {"sse2.pmadd.wd", "avx2.pmadd.wd",
                                "avx512.pmaddw.d.512"};
  StringRef name = names[e.cpu.level - 2];
  return sum + call(e, name, type, {a & 0xff, (w << 8) >> 8}) +
         call(e, name, type, {a >> 8, w >> 8});
}

/// `value` with `lanes` lanes, of which the first are its own.
static Scalar resize(Emitter &e, Value value, int64_t lanes) {
  auto type = dyn_cast<VectorType>(value.getType());
  if (!type || lanes == 1)
    return e.splat({e, e.getLane(value, 0)}, {.lanes = lanes});
  if (type.getNumElements() == lanes)
    return {e, value};
  auto picked = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
    return std::min(lane, type.getNumElements() - 1);
  });
  return {e, vector::ShuffleOp::create(e, value, value, picked)};
}

Value accumulateQuad(Emitter &e, ByteProduct product, Point &point, Value sum) {
  // The instructions take only whole vectors.
  auto whole = [&](Value value) {
    return resize(e, value, e.cpu.getLanes(e.getI32Type()));
  };
  Value weights = e.loadQuads(product.weights, sum.getType(), point);
  Value activations = e.loadQuads(product.activations, e.getI32Type(), point);
  return resize(
      e, multiplyQuads(e, whole(sum), whole(activations), whole(weights)),
      point.lanes);
}

} // namespace lapidary::x86
