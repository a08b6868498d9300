#include "python/native/Runner.h"
#include "python/native/Call.h"

namespace lapidary::python {

/// The use of one session by one call.
class Lease {
public:
  explicit Lease(Runner &runner, Cancellation *cancellation = nullptr)
      : runner(runner), cancellation(cancellation), turn(awaitTurn(runner)),
        session(take(runner)) {
    setCancelled(cancellation && cancellation->requested);
    if (cancellation)
      cancellation->runs.push_back(this);
  }
  Lease(const Lease &) = delete;
  Lease &operator=(const Lease &) = delete;
  ~Lease() {
    if (cancellation)
      std::erase(cancellation->runs, this);
    runner.idle.push_back(session);
  }

  lapidary_session *get() const { return session; }
  void setCancelled(bool value) const {
    (value ? runner.library.cancel : runner.library.resume)(session);
  }

private:
  /// Whoever has the turn needs Python's lock to give it up.
  static std::unique_lock<std::mutex> awaitTurn(Runner &runner) {
    if (!runner.hasState())
      return {};
    std::unique_lock turn(runner.turn, std::try_to_lock);
    if (!turn)
      unlocked([&] { turn.lock(); });
    return turn;
  }

  /// The latest to be used has its memory in the caches.
  static lapidary_session *take(Runner &runner) {
    if (runner.idle.empty())
      return runner.createSession();
    lapidary_session *session = runner.idle.back();
    runner.idle.pop_back();
    return session;
  }

  Runner &runner;
  Cancellation *cancellation;
  std::unique_lock<std::mutex> turn;
  lapidary_session *session;
};

void Cancellation::request(bool value) {
  requested = value;
  for (const Lease *run : runs)
    run->setCancelled(value);
}

Runner::Runner(const Library &library, nb::object options,
               std::optional<uintptr_t> stream)
    : library(library), options(std::move(options)), stream(stream) {
  idle.push_back(createSession());
}

Runner::~Runner() {
  for (lapidary_session *session : idle)
    library.session_destroy(session);
}

lapidary_session *Runner::createSession() {
  auto bytes = nb::borrow<nb::bytes>(own(PyIter_Next(options.ptr())));
  const char *text = bytes.c_str();
  lapidary_session *session = nullptr;
  int32_t status = LAPIDARY_OK;
  unlocked(
      [&] { status = library.session_create(library.model, text, &session); });
  library.check(status);
  device = library.session_device(session);
  if (device < 0)
    stream.reset();
  if (stream) // NOLINTNEXTLINE(performance-no-int-to-ptr)
    library.set_stream(session, reinterpret_cast<void *>(*stream));
  return session;
}

static std::vector<const Port *> selectOutputs(const Ports &outputs,
                                               nb::handle names) {
  if (nb::isinstance<nb::str>(names))
    throw nb::type_error("output_names must be a list of names, or None");
  std::vector<const Port *> wanted;
  wanted.reserve(outputs.all.size());
  if (!names.is_none())
    for (nb::handle name : names)
      wanted.push_back(&outputs.find(name));
  if (wanted.empty())
    for (const Port &port : outputs.all)
      wanted.push_back(&port);
  return wanted;
}

nb::list Runner::run(nb::handle names, nb::handle feed,
                     Cancellation *cancellation,
                     const std::optional<nb::dict> &destinations) {
  std::vector<const Port *> wanted = selectOutputs(library.outputs, names);
  Lease session(*this, cancellation);
  Call call(library, session.get());
  call.setInputs(nb::isinstance<nb::dict>(feed)
                     ? nb::borrow<nb::dict>(feed)
                     : nb::cast<nb::dict>(marshal("to_dict", feed)));
  call.setOutputs(wanted, destinations);
  int32_t status = LAPIDARY_OK;
  unlocked([&] {
    status = library.run(session.get());
    if (stream && status == LAPIDARY_OK)
      status = library.synchronize(session.get());
  });
  library.check(status);
  nb::list results;
  for (const Port *port : wanted)
    results.append(call.takeOutput(*port));
  return results;
}

// A library with no state may be of a release that lacks these functions.

void Runner::resetState() {
  if (hasState())
    library.check(library.reset_state(Lease(*this).get()));
}

void Runner::truncateState(int64_t length) {
  if (hasState())
    library.check(library.truncate_state(Lease(*this).get(), length));
}

int64_t Runner::getStateLength() {
  int64_t length = 0;
  if (hasState())
    library.check(library.get_state_length(Lease(*this).get(), &length));
  return length;
}

nb::object Runner::getState(nb::handle name) {
  const Port &port = library.states.find(name);
  Lease session(*this);
  return Call(library, session.get()).takeState(port);
}

void Runner::setState(nb::handle name, nb::handle value) {
  const Port &port = library.states.find(name);
  Lease session(*this);
  Call(library, session.get()).setState(port, value);
}

} // namespace lapidary::python
