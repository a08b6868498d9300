#include "compiler/package/Ports.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace lapidary;

const Dtype &lapidary::dtypeOf(const Port &port) {
  const Dtype *dtype = findDtype(port.dtype);
  assert(dtype && "the pipeline rejects the types that the C API lacks");
  return *dtype;
}

bool lapidary::isStaticArray(const Port &port) {
  return port.parts.size() == 1 && port.dtype != LAPIDARY_STRING &&
         llvm::all_of(port.shape, [](const Dimension &dimension) {
           return dimension.size >= 0;
         });
}

static std::string formatShape(const Port &port) {
  if (!port.hasRank)
    return "";
  auto sizes = llvm::map_to_vector(
      port.shape, [](const Dimension &dimension) -> std::string {
        if (dimension.size >= 0)
          return std::to_string(dimension.size);
        return dimension.name.empty() ? "?" : dimension.name;
      });
  return llvm::formatv("[{0}]", llvm::iterator_range(sizes));
}

std::string lapidary::formatType(const Port &port) {
  std::string type = dtypeOf(port).name.str();
  if (hasKeys(port))
    type = llvm::formatv("map<{0}, {1}>", findDtype(port.keyDtype)->name, type);
  else
    type += formatShape(port);
  if (isSequence(port))
    type = "sequence<" + type + ">";
  if (hasKeys(port))
    type += formatShape(port);
  return port.isOptional ? "optional<" + type + ">" : type;
}

std::string lapidary::formatState(const State &state) {
  std::string text = formatType(state.input);
  if (state.grows)
    text += ", grows along axis " + std::to_string(state.outerAxis);
  return text;
}
