#include "compiler/package/Ports.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/YAMLParser.h"

using namespace lapidary;

const Dtype &lapidary::dtypeOf(const Port &port) {
  const Dtype *dtype = findDtype(port.dtype);
  assert(dtype && "the pipeline rejects the types that the C API lacks");
  return *dtype;
}

bool lapidary::hasStaticShape(const Port &port) {
  return llvm::all_of(port.shape, [](const Dimension &dimension) {
    return dimension.size >= 0;
  });
}

std::string lapidary::formatType(const Port &port) {
  auto sizes = llvm::map_to_vector(
      port.shape, [](const Dimension &dimension) -> std::string {
        if (dimension.size >= 0)
          return std::to_string(dimension.size);
        return dimension.name.empty() ? "?" : dimension.name;
      });
  return llvm::formatv("{0}[{1}]", dtypeOf(port).name,
                       llvm::iterator_range(sizes));
}

std::string lapidary::printable(llvm::StringRef name) {
  return llvm::yaml::escape(name, /*EscapePrintable=*/false);
}
