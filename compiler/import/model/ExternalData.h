#ifndef LAPIDARY_COMPILER_IMPORT_MODEL_EXTERNALDATA_H
#define LAPIDARY_COMPILER_IMPORT_MODEL_EXTERNALDATA_H

#include "onnx/onnx_pb.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <functional>

namespace lapidary::importer {

/// Where a model's external data is.
struct DataFolder {
  /// The path of the model, beside which it lies.
  std::string model;
  /// If set, it is given the path of a file each time that one is read.
  std::function<void(llvm::StringRef)> noteFile;
};

/// Maps the `size` bytes that `tensor` keeps in a file. A model may come from
/// anywhere and its weights end up in the output, so the file has to be within
/// the model's folder, symbolic links resolved. A model that is itself a link
/// has two: that of the link, and that of the file.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
mapExternalData(const ::onnx::TensorProto &tensor, uint64_t size,
                const DataFolder &folder);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_MODEL_EXTERNALDATA_H
