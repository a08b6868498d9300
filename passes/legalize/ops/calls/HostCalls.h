#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_CALLS_HOSTCALLS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_CALLS_HOSTCALLS_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// Builds a call of one of the functions in runtime/ops/call.h:
///
///     HostCall(n, "rankStrings").input(x, LAPIDARY_STRING)
///         .output(x.shape(), LAPIDARY_INT64).make()
///
/// A dtype is ONNX's code, which tells strings from their stored type.
class HostCall {
public:
  HostCall(Node &n, StringRef function) : n(n), function(function) {}

  HostCall &input(Tensor x, int64_t dtype);
  HostCall &output(ArrayRef<Expr> shape, int64_t dtype);
  /// Each adds to the payload.
  HostCall &bytes(StringRef text);
  template <typename Record> HostCall &records(ArrayRef<Record> list) {
    static_assert(std::has_unique_object_representations_v<Record>);
    return bytes({reinterpret_cast<const char *>(list.data()),
                  list.size() * sizeof(Record)});
  }
  template <typename Record> HostCall &record(const Record &fields) {
    return records(ArrayRef(fields));
  }

  Results make();

private:
  Node &n;
  StringRef function;
  SmallVector<Value> inputs;
  SmallVector<Type> outputs;
  SmallVector<int64_t> inputDtypes, outputDtypes;
  std::string payload;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_CALLS_HOSTCALLS_H
