#ifndef LAPIDARY_COMPILER_IMPORT_TENSORDATA_H
#define LAPIDARY_COMPILER_IMPORT_TENSORDATA_H

#include "mlir/IR/AsmState.h"
#include "onnx/onnx_pb.h"
#include "llvm/Support/Error.h"

namespace lapidary {

/// Returns the size of a tensor. It is an error if the type is not plain, a
/// dimension is negative, or the size overflows.
llvm::Expected<int64_t> getTensorBytes(int32_t typeCode,
                                       llvm::ArrayRef<int64_t> shape);

/// Returns the elements of `tensor`, checked against its shape and type: in
/// little-endian order, aligned to their size, a bool being a byte of 0 or 1.
///
/// A model's weights are held only once, so the data is moved out of `tensor`,
/// or mapped from its external file under `directory`. An error's message
/// continues one that has named the tensor: "its data has 3 bytes, but...".
llvm::Expected<mlir::AsmResourceBlob>
takeTensorBytes(::onnx::TensorProto &tensor, llvm::StringRef directory);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_IMPORT_TENSORDATA_H
