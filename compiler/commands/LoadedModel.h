#ifndef LAPIDARY_COMPILER_COMMANDS_LOADEDMODEL_H
#define LAPIDARY_COMPILER_COMMANDS_LOADEDMODEL_H

#include "compiler/CompiledModel.h"
#include "compiler/commands/Inputs.h"
#include "runtime/include/lapidary.h"

#include "llvm/Support/DynamicLibrary.h"

namespace lapidary {

/// The model of a command line, compiled to the shared library that `compile`
/// would write, and loaded into this process for good.
struct LoadedModel {
  llvm::sys::DynamicLibrary library;
  const lapidary_model *handle = nullptr;
  Signature signature;
  /// The tensors that the command line gives.
  InputValues inputs;
  /// Those of the session's options that the command line gives.
  std::string sessionOptions;
};

llvm::Expected<LoadedModel> loadModel(const Arguments &arguments);

/// What one kernel took in a run.
struct StepProfile {
  const char *nodes = nullptr;
  int64_t nanoseconds = 0;
  int64_t flops = 0;
  int64_t bytes = 0;
};

/// A session on a loaded model, driven through the C API as an app drives it.
class Session {
public:
  /// The session borrows `model`, and its inputs.
  static llvm::Expected<Session> create(const LoadedModel &model,
                                        bool profile = false);

  /// Lines that say what the session runs on.
  std::string describe() const;

  llvm::Error run();

  /// A view of the session's memory, valid until the next run.
  Tensor output(int32_t index) const;

  /// The steps of the latest run, if the session was created to profile.
  std::vector<StepProfile> profile() const;

private:
  explicit Session(const LoadedModel &model);

  llvm::Error check(int32_t status) const;

  const LoadedModel &model;
  std::unique_ptr<lapidary_session, decltype(&lapidary_session_destroy)> handle;
  /// Looked up once, since calls of it are timed.
  decltype(&lapidary_run) runFunction;
};

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMMANDS_LOADEDMODEL_H
