#include "passes/legalize/ops/calls/HostCalls.h"

#include "dialects/onnx/ElementTypes.h"

namespace lapidary {

static Type getStoredType(Node &n, int64_t dtype) {
  return getStoredType(onnx::getElementType(n.getContext(), dtype));
}

HostCall &HostCall::input(Tensor x, int64_t dtype) {
  inputs.push_back(n.convert(x, getStoredType(n, dtype)).getValue());
  inputDtypes.push_back(dtype);
  return *this;
}

HostCall &HostCall::output(ArrayRef<Expr> shape, int64_t dtype) {
  outputs.push_back(nn::TensorType::get(shape, getStoredType(n, dtype)));
  outputDtypes.push_back(dtype);
  return *this;
}

HostCall &HostCall::bytes(StringRef text) {
  payload += text;
  return *this;
}

Results HostCall::make() {
  SmallVector<int64_t> dtypes = inputDtypes;
  dtypes.append(outputDtypes);
  auto call = nn::CallOp::create(n, outputs, function, inputs, dtypes, payload);
  Results results;
  for (Value result : call.getResults())
    results.push_back(n.tensor(result));
  return results;
}

} // namespace lapidary
