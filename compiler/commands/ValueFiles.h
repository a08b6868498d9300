#ifndef LAPIDARY_COMPILER_COMMANDS_VALUEFILES_H
#define LAPIDARY_COMPILER_COMMANDS_VALUEFILES_H

#include "compiler/CompiledModel.h"
#include "compiler/commands/Arguments.h"
#include "compiler/commands/Values.h"

namespace lapidary {

/// Files with values for a model's inputs or outputs. They are opened before
/// there is a model, so that a wrong path shows before a long compile, and are
/// parsed once its ports say how.
class ValueFiles {
public:
  /// `noun` is "input" or "output".
  explicit ValueFiles(llvm::StringRef noun) : noun(noun) {}

  /// Adds each NOUN_N.pb.
  llvm::Error addFolder(llvm::StringRef directory);
  /// Adds a file for the port `name`, which overrides one from a folder.
  llvm::Error addNamed(llvm::StringRef name, llvm::StringRef path) {
    return add(path, std::nullopt, name);
  }
  /// Adds each array of an .npz file, for the port of its name. numpy calls
  /// those that have none `arr_N`, and they go by position.
  llvm::Error addArchive(llvm::StringRef path);
  /// The files that were added, or their archives.
  llvm::ArrayRef<std::string> getPaths() const { return paths; }
  bool empty() const { return files.empty(); }

  /// Gives each value to the port that it names, or else to the one at its
  /// position.
  llvm::Expected<PortValues> match(llvm::ArrayRef<Port> ports) const;

private:
  struct File {
    std::unique_ptr<llvm::MemoryBuffer> bytes;
    /// The N of NOUN_N.pb or of arr_N.
    std::optional<size_t> position;
    std::string name;
  };

  llvm::Error add(llvm::StringRef path, std::optional<size_t> position,
                  llvm::StringRef name);
  llvm::Expected<size_t> findPort(const File &file,
                                  llvm::ArrayRef<Port> ports) const;

  llvm::StringRef noun;
  std::vector<File> files;
  std::vector<std::string> paths;
};

/// Those of --inputs, --data and --input.
llvm::Expected<ValueFiles> readInputFiles(const Arguments &arguments);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMMANDS_VALUEFILES_H
