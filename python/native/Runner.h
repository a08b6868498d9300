#ifndef LAPIDARY_PYTHON_NATIVE_RUNNER_H
#define LAPIDARY_PYTHON_NATIVE_RUNNER_H

#include "python/native/Library.h"

#include <mutex>

namespace lapidary::python {

class Lease;

/// Stops the runs that it is given to. Python's lock guards it.
class Cancellation {
public:
  bool isRequested() const { return requested; }
  void request(bool value);

private:
  friend class Lease;
  bool requested = false;
  std::vector<const Lease *> runs;
};

/// Runs a model for any number of threads at once.
///
/// A session of the C API is for one thread at a time, so each call leases one
/// that is idle, or makes another. They share the weights and the workers.
/// Python's lock guards the list, and is released while a session works.
///
/// A model with state has one session, at which the calls take turns.
class Runner {
public:
  /// `options` is an iterator of the options of each session, as bytes.
  /// `stream` is a CUDA stream for all runs, in place of the sessions' own.
  Runner(const Library &library, nb::object options,
         std::optional<uintptr_t> stream);
  Runner(const Runner &) = delete;
  Runner &operator=(const Runner &) = delete;
  ~Runner();

  /// The number of the GPU, or -1.
  int32_t getDevice() const { return device; }

  /// Returns the outputs in `names`, or all if that is None or empty.
  nb::list run(nb::handle names, nb::handle feed, Cancellation *cancellation,
               const std::optional<nb::dict> &destinations);

  void resetState();
  void truncateState(int64_t length);
  int64_t getStateLength();
  nb::object getState(nb::handle name);
  void setState(nb::handle name, nb::handle value);

private:
  friend class Lease;
  lapidary_session *createSession();
  bool hasState() const { return !library.states.all.empty(); }

  const Library &library;
  nb::object options;
  std::optional<uintptr_t> stream;
  int32_t device = -1;
  std::vector<lapidary_session *> idle;
  /// Held by the call that has the session of a model with state.
  std::mutex turn;
};

} // namespace lapidary::python

#endif // LAPIDARY_PYTHON_NATIVE_RUNNER_H
