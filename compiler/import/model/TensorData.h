#ifndef LAPIDARY_COMPILER_IMPORT_MODEL_TENSORDATA_H
#define LAPIDARY_COMPILER_IMPORT_MODEL_TENSORDATA_H

#include "compiler/import/model/ExternalData.h"

#include "mlir/IR/AsmState.h"
#include "onnx/onnx_pb.h"
#include "llvm/Support/Error.h"

namespace lapidary {

llvm::Error checkRank(int64_t rank);

/// Returns the number of a tensor's elements. It is an error if the type is
/// unknown, a dimension is negative, or the size in bytes overflows.
llvm::Expected<int64_t> getElementCount(int32_t typeCode,
                                        llvm::ArrayRef<int64_t> shape);

/// Returns the elements of `tensor`, checked against its shape and type: in
/// little-endian order, aligned to their size, a bool being a byte of 0 or 1.
/// One of 6, 4 or 2 bits takes the low bits of a byte. Strings are an error.
///
/// A model's weights are held only once, so the data is moved out of `tensor`,
/// or mapped from its external file in `folder`. An error's message
/// continues one that has named the tensor: "its data has 3 bytes, but...".
llvm::Expected<mlir::AsmResourceBlob>
takeTensorBytes(::onnx::TensorProto &tensor,
                const importer::DataFolder &folder);

/// Returns the elements of a tensor of strings, checked against its shape.
llvm::Expected<llvm::SmallVector<llvm::StringRef>>
getStrings(const ::onnx::TensorProto &tensor);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_IMPORT_MODEL_TENSORDATA_H
