// What every call into either library goes through: the lock, the log, the
// counts and injected failures.
//
// One lock guards all state. That state is never destroyed, since callers may
// release their objects from exit handlers.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_CALL_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_CALL_H

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace standin {

/// Ends a call with a `CUresult` or a `cublasStatus_t`.
struct Failure {
  int status;
  std::string reason;
  /// Whether the caller broke a rule, rather than met a limit of the machine.
  bool isViolation;
};

/// Fails the call, which broke a rule.
[[noreturn, gnu::format(printf, 2, 3)]] void refuse(int status,
                                                    const char *reason, ...);
/// Fails the call in a way that a correct caller has to expect.
[[noreturn, gnu::format(printf, 2, 3)]] void decline(int status,
                                                     const char *reason, ...);
/// Adds a detail to the call's line in the log.
[[gnu::format(printf, 1, 2)]] void note(const char *detail, ...);
/// Counts a broken rule, and explains it on stderr.
void reportViolation(const std::string &message);

enum class Counter : uint8_t {
  // Live objects.
  Allocations,
  HostAllocations,
  Streams,
  Events,
  Modules,
  Graphs,
  ExecutableGraphs,
  ContextRetains,
  CublasHandles,
  CublasDescriptors,
  // All else.
  Bytes,
  BytesUploaded,
  BytesDownloaded,
  KernelsRun,
  ProductsRun,
  Waits,
  Violations,
};

void count(Counter counter, int64_t change = 1);

/// A number that is no address and is never given out again, so that a stale or
/// mistaken handle is always noticed.
uintptr_t makeHandle();

/// What becomes of a call that is made to fail.
enum class OnInjection : uint8_t {
  Skip,
  /// For calls that release or wait: no caller could clean up without them.
  RunAnyway,
};

/// Whether the present call is made to fail, but runs anyway.
bool isInjected();

/// "cuMemAlloc" for "cuMemAlloc_v2".
std::string_view dropVersion(std::string_view symbol);

using Body = std::function<void()>;

/// Runs `body` as a call of `symbol`. Returns 0 or the status of its `Failure`.
int serve(const Body &body, OnInjection onInjection = OnInjection::Skip,
          const char *symbol = __builtin_FUNCTION());

} // namespace standin

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_CALL_H
