#ifndef LAPIDARY_COMPILER_IMPORT_IMPORTER_H
#define LAPIDARY_COMPILER_IMPORT_IMPORTER_H

#include "compiler/import/ModelMetadata.h"
#include "compiler/import/model/RejectedError.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/Error.h"

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace lapidary {

/// The least and the greatest size that a run may give a dimension.
struct DimensionRange {
  int64_t min = 0, max = INT64_MAX;

  bool contains(int64_t size) const { return min <= size && size <= max; }
};

struct ImportOptions {
  /// A binary or a text ONNX model.
  std::string path;
  /// Sizes for symbolic dimensions, by their names.
  std::map<std::string, int64_t> dims;
  /// For those that stay dynamic: their bounds, and the sizes to tune for.
  std::map<std::string, DimensionRange> ranges;
  std::map<std::string, int64_t> typicalSizes;
  /// Shapes for inputs, by their names.
  std::map<std::string, std::vector<int64_t>> shapes;
  /// For each input that is a state, the output that the session keeps for it.
  /// A `*` stands for any text, and for the same in both names.
  std::map<std::string, std::string> states;
  /// Makes constants of the initializers that a caller could override.
  bool freezeInitializers = false;
  /// Whether `dims` may have names that the model lacks, as ONNX Runtime
  /// allows.
  bool allowUnusedDims = false;
  /// Reads an opset that is newer than any that is known as the newest known.
  bool allowNewerOpset = false;
  /// The C functions that stand for operators, by names such as "acme.FastNms".
  /// The default domain may be left out.
  std::map<std::string, std::string> externOps;
  /// If set, it is told of the files of external data that are read.
  std::function<void(llvm::StringRef)> noteDataFile;
};

/// Reads a model into the `onnx` dialect, as the function `@main`.
///
/// A node that is rejected gets a diagnostic and becomes an `onnx.rejected` op,
/// so that legalization can add its own rejections to the same report. A fault
/// that leaves no graph to go on with gives a `RejectedError`; any other error
/// is about a file or an option.
///
/// An operator for which `hasLowering` (given a name such as "onnx.Add") is
/// false is expanded through its ONNX function body, where it has one.
///
/// `metadata`, unless it is null, gets what the model says of itself.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
importModel(mlir::MLIRContext &context, const ImportOptions &options,
            llvm::function_ref<bool(llvm::StringRef)> hasLowering,
            ModelMetadata *metadata = nullptr);

inline mlir::func::FuncOp getMain(mlir::ModuleOp module) {
  return *module.getOps<mlir::func::FuncOp>().begin();
}

} // namespace lapidary

#endif // LAPIDARY_COMPILER_IMPORT_IMPORTER_H
