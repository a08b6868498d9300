#ifndef LAPIDARY_COMPILER_COMMANDS_SESSION_H
#define LAPIDARY_COMPILER_COMMANDS_SESSION_H

#include "compiler/commands/ModelLibrary.h"
#include "compiler/commands/Values.h"

namespace lapidary {

/// What one kernel took in a run.
struct StepProfile {
  int64_t nanoseconds = 0;
  int64_t flops = 0;
  int64_t bytes = 0;
};

/// One time that a step ran. It starts so long after its run.
struct Launch {
  int64_t step, start, nanoseconds;
};

/// A session on a loaded model, driven through the C API as an app drives it.
class Session {
public:
  /// The session borrows `library` and `inputs`.
  static llvm::Expected<Session> create(const ModelLibrary &library,
                                        const PortValues &inputs,
                                        const std::string &options);

  /// Lines that say what the session runs on.
  std::string describe() const;
  int cpuLevel() const;
  int32_t threads() const;

  /// The session borrows `value`.
  llvm::Error setInput(int32_t number, const PortValue &value);
  llvm::Error run();
  /// Gives the states the values that they were set to, for the same run again.
  llvm::Error rewind();

  /// Its numbers are views of the session's memory, valid until the next run.
  PortValue output(int32_t number) const;

  /// Copies of all of them.
  std::vector<PortValue> copyOutputs() const;

  /// The steps of the latest run, if the session was created to profile.
  std::vector<StepProfile> profile() const;
  std::vector<Launch> launches() const;

private:
  explicit Session(const ModelLibrary &library);

  llvm::Error check(int32_t status) const;
  llvm::Error setState(int32_t index, const HostTensor &tensor);

  const ModelLibrary &library;
  std::unique_ptr<lapidary_session, decltype(&lapidary_session_destroy)> handle;
  /// What each state was set to, by its number.
  std::map<int32_t, const HostTensor *> states;
  /// Looked up once, since calls of it are timed.
  decltype(&lapidary_run) runFunction;
};

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMMANDS_SESSION_H
