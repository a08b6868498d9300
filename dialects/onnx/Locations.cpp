#include "dialects/onnx/Locations.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/StringExtras.h"

#include <array>

using namespace mlir;

namespace lapidary {

/// Indexed by `ValueRole`.
static constexpr std::array<llvm::StringLiteral, 3> roleNames = {
    "input", "initializer", "output"};

bool isRole(StringRef detail) { return llvm::is_contained(roleNames, detail); }

Location getNodeLoc(MLIRContext *context, const Twine &name,
                    const Twine &detail) {
  return NameLoc::get(StringAttr::get(context, name),
                      NameLoc::get(StringAttr::get(context, detail)));
}

Location getValueLoc(MLIRContext *context, ValueRole role, StringRef name) {
  return getNodeLoc(context, name, roleNames[llvm::to_underlying(role)]);
}

NodeDetail::NodeDetail(StringRef detail) {
  auto [name, version] = detail.split(", opset ");
  op = name;
  if (int64_t number = 0; llvm::to_integer(version, number))
    opset = number;
}

llvm::SetVector<StringRef> getNodeNames(Location location) {
  llvm::SetVector<StringRef> names;
  auto collect = [&](auto &self, Location part) -> void {
    if (auto fused = dyn_cast<FusedLoc>(part))
      for (Location nested : fused.getLocations())
        self(self, nested);
    else if (auto node = dyn_cast<NameLoc>(part))
      names.insert(node.getName());
  };
  collect(collect, location);
  return names;
}

} // namespace lapidary
