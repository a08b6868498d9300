#include "compiler/commands/TensorProtoFile.h"
#include "compiler/import/TensorData.h"

#include "llvm/Support/Path.h"

#include <onnx/onnx_pb.h>

using namespace lapidary;
using namespace llvm;

Expected<Tensor> lapidary::parseTensorProto(MemoryBufferRef file) {
  StringRef path = file.getBufferIdentifier();
  onnx::TensorProto proto;
  if (!proto.ParseFromString(file.getBuffer()) || !proto.has_data_type())
    return make_error<InputError>(
        "'" + path + "' is neither an ONNX TensorProto nor a .npy file");
  Tensor tensor{proto.name(),
                proto.data_type(),
                {proto.dims().begin(), proto.dims().end()}};
  if (Error error = takeTensorBytes(proto, sys::path::parent_path(path))
                        .moveInto(tensor.bytes))
    return make_error<InputError>("'" + path +
                                  "': " + toString(std::move(error)));
  return tensor;
}

Expected<std::string> lapidary::serializeTensorProto(const Tensor &tensor) {
  onnx::TensorProto proto;
  proto.set_name(tensor.name);
  proto.set_data_type(tensor.dtype);
  proto.mutable_dims()->Assign(tensor.shape.begin(), tensor.shape.end());
  ArrayRef<char> bytes = tensor.bytes.getData();
  proto.set_raw_data(bytes.data(), bytes.size());
  if (proto.ByteSizeLong() > INT32_MAX)
    return createStringError(
        "'" + tensor.name +
        "' exceeds the 2 GB that a .pb file holds; use the C API");
  return proto.SerializeAsString();
}
