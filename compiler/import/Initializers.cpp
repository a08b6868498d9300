#include "compiler/import/Initializers.h"

#include "compiler/import/model/Rejection.h"
#include "dialects/nn/Constants.h"
#include "dialects/onnx/Locations.h"

#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace lapidary::importer {

Initializers::Initializers(::onnx::GraphProto &graph, NodeBuilder &builder)
    : builder(builder) {
  for (auto &tensor : *graph.mutable_initializer())
    tensors[tensor.name()].emplace_back(&tensor);
  for (auto &tensor : *graph.mutable_sparse_initializer())
    tensors[tensor.values().name()].emplace_back(&tensor);
}

/// Whether `value` holds what `first` does. If it has bytes of its own, they
/// are freed.
static bool isRepetition(ElementsAttr value, ElementsAttr first) {
  return value == first ||
         (value.getType() == first.getType() &&
          isa<DenseResourceElementsAttr>(value) &&
          takeBytes(value).getData() == viewBytes(first).getData());
}

llvm::Expected<ElementsAttr> Initializers::take(StringRef name) {
  auto *found = tensors.find(name);
  if (found == tensors.end() || found->second.empty())
    return ElementsAttr();
  ElementsAttr first;
  for (Tensor given : std::exchange(found->second, {})) {
    llvm::Expected<ElementsAttr> value = std::visit(
        [&](auto *tensor) { return builder.getConstants().take(*tensor); },
        given);
    if (!value)
      return value;
    if (!first)
      first = *value;
    else if (!isRepetition(*value, first))
      return reject("more than one initializer has this name, and they differ");
  }
  return first;
}

void Initializers::define(Scope &scope) {
  for (const auto &[name, left] : tensors) {
    if (left.empty() || !scope.isUsed(name))
      continue;
    Location loc =
        getValueLoc(builder.getContext(), ValueRole::Initializer, name);
    llvm::Expected<ElementsAttr> value = take(name);
    scope.defineInput(name,
                      value ? builder.createConstant(loc, *value)
                            : builder.createRejected(loc, value.takeError()));
  }
}

} // namespace lapidary::importer
