#include "compiler/commands/precision/Tap.h"

#include "runtime/include/lapidary.h"
#include "runtime/ops/payloads.h"

namespace lapidary::precision {

ResultRange Tap::call(TensorBuilder &b, ValueRange inputs, TypeRange outputs) {
  lapidary_observe_payload payload{[](void *tap, const lapidary_operand *given,
                                      const lapidary_operand *wanted) {
                                     static_cast<Tap *>(tap)->handler(given,
                                                                      wanted);
                                   },
                                   this};
  SmallVector<int64_t> dtypes;
  for (TypeRange types : {TypeRange(inputs), outputs})
    for (Type type : types)
      dtypes.push_back(cast<nn::TensorType>(type).getElementType().isF32()
                           ? LAPIDARY_FLOAT32
                           : LAPIDARY_INT64);
  return nn::CallOp::create(b, outputs, "observe", inputs, dtypes,
                            StringRef(reinterpret_cast<const char *>(&payload),
                                      sizeof payload))
      .getResults();
}

Value copyAsFloats(TensorBuilder &b, Value tensor) {
  return b
      .map(nn::getShape(tensor),
           [&](const Index &i) { return b.load(tensor, i).to(b.getF32Type()); })
      .getValue();
}

} // namespace lapidary::precision
