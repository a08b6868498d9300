#ifndef LAPIDARY_COMPILER_COMMANDS_MODELLIBRARY_H
#define LAPIDARY_COMPILER_COMMANDS_MODELLIBRARY_H

#include "compiler/Compile.h"
#include "runtime/include/lapidary.h"
#include "support/ScratchDirectory.h"

#include "llvm/Support/DynamicLibrary.h"

namespace lapidary {

/// A model, compiled to the shared library that `compile` would write, and
/// loaded into this process for as long as this lives.
class ModelLibrary {
public:
  static llvm::Expected<std::unique_ptr<ModelLibrary>>
  load(const CompileOptions &options, llvm::raw_ostream &diagnostics);

  ModelLibrary() = default;
  ModelLibrary(const ModelLibrary &) = delete;
  ModelLibrary &operator=(const ModelLibrary &) = delete;
  ~ModelLibrary();

  template <typename Function> Function *find(const char *name) const {
    return reinterpret_cast<Function *>(library.getAddressOfSymbol(name));
  }

  /// Has `signature` list the ports of the states too, as the model does. A
  /// `Session` then takes and gives a state as it does any other tensor.
  void exposeStates();

  const lapidary_model *handle = nullptr;
  /// The states whose ports are in `signature`.
  std::vector<State> exposed;
  Signature signature;
  std::vector<Step> steps;
  std::vector<Variant> variants;

private:
  llvm::Error link(CompiledModel compiled);

  mutable llvm::sys::DynamicLibrary library;
  /// Holds the weights, if they are in a file.
  std::optional<ScratchDirectory> files;
};

/// Loads a shared library that this process has just made.
llvm::Expected<llvm::sys::DynamicLibrary>
loadBuiltLibrary(const std::string &path);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMMANDS_MODELLIBRARY_H
