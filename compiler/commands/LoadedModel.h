#ifndef LAPIDARY_COMPILER_COMMANDS_LOADEDMODEL_H
#define LAPIDARY_COMPILER_COMMANDS_LOADEDMODEL_H

#include "compiler/commands/Arguments.h"
#include "compiler/commands/Session.h"

namespace lapidary {

namespace precision {
struct Narrowing;
} // namespace precision

namespace seed {
class SizeRules;
} // namespace seed

/// The model of a command line, with all that the line says of how to run it.
struct LoadedModel {
  llvm::ArrayRef<Port> inputPorts() const { return library->signature.inputs; }
  llvm::ArrayRef<Port> outputPorts() const {
    return library->signature.outputs;
  }

  /// Fails for an input that has no value, no default, and may not be absent.
  llvm::Error requireInputs() const;

  llvm::Expected<Session>
  createSession(llvm::StringRef moreOptions = "") const {
    return Session::create(*library, inputs,
                           sessionOptions + moreOptions.str());
  }

  CompileOptions options;
  std::unique_ptr<ModelLibrary> library;
  std::shared_ptr<const seed::SizeRules> sizeRules;
  std::shared_ptr<const precision::Narrowing> narrowing;
  PortValues inputs;
  std::string sessionOptions;
};

/// Whether a command takes and gives the states, or leaves them to the session.
enum class States : uint8_t { Exposed, Hidden };

llvm::Expected<LoadedModel> loadModel(const Arguments &arguments,
                                      States states = States::Exposed);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMMANDS_LOADEDMODEL_H
