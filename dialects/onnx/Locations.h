// How an MLIR location names a part of the model.

#ifndef LAPIDARY_DIALECTS_ONNX_LOCATIONS_H
#define LAPIDARY_DIALECTS_ONNX_LOCATIONS_H

#include "mlir/IR/Location.h"
#include "llvm/ADT/SetVector.h"

#include <optional>

namespace lapidary {

/// Returns the location of the node `name`. `detail` says what the node is:
/// "Add, opset 13", or "acme.FastNms" outside the default domain.
mlir::Location getNodeLoc(mlir::MLIRContext *context, const llvm::Twine &name,
                          const llvm::Twine &detail);

/// The named things in a graph that are not nodes.
enum class ValueRole : uint8_t { Input, Initializer, Output };

/// Returns the location of a graph's input, initializer or output.
mlir::Location getValueLoc(mlir::MLIRContext *context, ValueRole role,
                           llvm::StringRef name);

/// Whether `detail` is that of a value, and so names its role.
bool isRole(llvm::StringRef detail);

/// A node's detail, taken apart.
struct NodeDetail {
  explicit NodeDetail(llvm::StringRef detail);

  llvm::StringRef op;
  std::optional<int64_t> opset;
};

/// The names of the nodes that a location stands for.
llvm::SetVector<llvm::StringRef> getNodeNames(mlir::Location location);

} // namespace lapidary

#endif // LAPIDARY_DIALECTS_ONNX_LOCATIONS_H
