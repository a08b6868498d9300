#include "passes/legalize/ops/Lowerings.h"

namespace lapidary {

template <typename OpT, typename MathOp>
static void addFunction(Registry &ops) {
  ops.elementwise<OpT>([](Scalar x) { return x.apply<MathOp>(); });
}

void addTrigonometry(Registry &ops) {
  addFunction<onnx::TanOp, math::TanOp>(ops);
  addFunction<onnx::AsinOp, math::AsinOp>(ops);
  addFunction<onnx::AcosOp, math::AcosOp>(ops);
  addFunction<onnx::AtanOp, math::AtanOp>(ops);
  addFunction<onnx::SinhOp, math::SinhOp>(ops);
  addFunction<onnx::CoshOp, math::CoshOp>(ops);
  addFunction<onnx::AsinhOp, math::AsinhOp>(ops);
  addFunction<onnx::AcoshOp, math::AcoshOp>(ops);
  addFunction<onnx::AtanhOp, math::AtanhOp>(ops);
}

} // namespace lapidary
