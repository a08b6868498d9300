#include "codegen/StageDump.h"
#include "support/OutputFiles.h"

#include "llvm/Support/FileSystem.h"

namespace lapidary {

void StageDump::add(const llvm::Twine &name, llvm::StringRef text) {
  if (isEnabled())
    files[name.str()] += text;
}

void StageDump::add(const llvm::Twine &name, mlir::Operation *op) {
  if (!isEnabled())
    return;
  constexpr int64_t largestResource = 1024;
  llvm::raw_string_ostream os(files[name.str()]);
  op->print(os,
            mlir::OpPrintingFlags().enableDebugInfo().elideLargeResourceString(
                largestResource));
}

llvm::Error StageDump::write() const {
  if (!isEnabled())
    return llvm::Error::success();
  if (std::error_code error = llvm::sys::fs::create_directories(directory))
    return llvm::createFileError(directory, error);
  for (const auto &[name, text] : files)
    if (llvm::Error error = replaceFile(directory + "/" + name, text))
      return error;
  return llvm::Error::success();
}

} // namespace lapidary
