#ifndef LAPIDARY_SUPPORT_SCRATCHDIRECTORY_H
#define LAPIDARY_SUPPORT_SCRATCHDIRECTORY_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"

#include <string>
#include <vector>

namespace lapidary {

using Paths = std::vector<std::string>;

/// Has `fill` write the file at `path`, in place; "-" is standard output.
llvm::Error writeFile(llvm::StringRef path,
                      llvm::function_ref<void(llvm::raw_pwrite_stream &)> fill);

/// A directory for work in progress, removed with all that it still holds. Its
/// files are also removed if a signal ends the process.
///
/// It stands in for LLVM's temporary files, `writeToOutput` among them, which
/// put a random digit for each `%` of a path, even in the name of a folder.
class ScratchDirectory {
public:
  /// Creates one inside `parent`, so that its files can be renamed into there.
  static llvm::Expected<ScratchDirectory> createIn(llvm::StringRef parent);
  /// Creates one among the system's temporary files.
  static llvm::Expected<ScratchDirectory> create();

  ScratchDirectory(ScratchDirectory &&other) noexcept
      : root(std::exchange(other.root, {})), files(std::move(other.files)) {}
  ~ScratchDirectory();

  const std::string &getPath() const { return root; }

  /// Returns the path for a file that someone else is about to write.
  std::string reserve(const llvm::Twine &name);

  /// Each writes a file, and returns its path.
  llvm::Expected<std::string>
  write(const llvm::Twine &name,
        llvm::function_ref<void(llvm::raw_pwrite_stream &)> fill);
  llvm::Expected<std::string> write(llvm::MemoryBufferRef file);

private:
  explicit ScratchDirectory(std::string root) : root(std::move(root)) {}

  std::string root;
  std::vector<std::string> files;
};

} // namespace lapidary

#endif // LAPIDARY_SUPPORT_SCRATCHDIRECTORY_H
