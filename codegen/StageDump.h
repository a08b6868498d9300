#ifndef LAPIDARY_CODEGEN_STAGEDUMP_H
#define LAPIDARY_CODEGEN_STAGEDUMP_H

#include "mlir/IR/Operation.h"
#include "llvm/Support/Error.h"

#include <map>
#include <string>

namespace lapidary {

/// The files that `--dump-dir` asks for. With no directory it does nothing.
class StageDump {
public:
  explicit StageDump(std::string directory) : directory(std::move(directory)) {}

  bool isEnabled() const { return !directory.empty(); }
  /// Appends to the file `name`.
  void add(const llvm::Twine &name, llvm::StringRef text);
  /// Appends `op`, with its locations and without its weights.
  void add(const llvm::Twine &name, mlir::Operation *op);
  llvm::Error write() const;

private:
  std::string directory;
  std::map<std::string, std::string> files;
};

} // namespace lapidary

#endif // LAPIDARY_CODEGEN_STAGEDUMP_H
