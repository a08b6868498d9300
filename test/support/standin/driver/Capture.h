// Stream captures in progress, and what they forbid. A call that breaks a rule
// also invalidates the captures that it conflicts with.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_CAPTURE_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_CAPTURE_H

#include "test/support/standin/driver/Work.h"

namespace standin {

struct Capture {
  Context *context;
  Thread *thread;
  CUstreamCaptureMode mode;
  /// Whether its stream synchronizes with the legacy stream.
  bool isBlocking;
  bool isInvalidated = false;
  std::vector<Action> actions;

  /// Invalidates it, and refuses the call.
  [[noreturn]] void spoil(CUresult status, const char *reason);
};

/// The rules hold for as long as the result lives.
std::shared_ptr<Capture> beginCapture(Capture capture);

/// Lifts the rules of the captures in a context that is being reset.
void forgetCaptures(const Context &context);

/// For a call that a graph would not repeat, such as an allocation or a wait.
/// The capture modes decide whether it is allowed.
void requireSafeFromCapture();

/// For a wait on the whole context, which no mode allows.
void requireNoCapture(const Context &context);

/// For a use of the legacy stream, which would join every blocking stream.
void requireNoBlockingCapture(const Context &context);
bool hasBlockingCapture(const Context &context);

} // namespace standin

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_CAPTURE_H
