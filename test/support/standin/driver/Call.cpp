#include "test/support/standin/driver/Call.h"
#include "test/support/standin/driver/Settings.h"

#include <algorithm>
#include <array>
#include <cfenv>
#include <cstdarg>
#include <cstdio>
#include <map>
#include <mutex>
#include <numeric>

namespace standin {
namespace {

/// In the order of `Counter`.
constexpr auto counterNames = std::to_array<std::string_view>(
    {"allocations", "host allocations", "streams", "events", "modules",
     "graphs", "executable graphs", "context retains", "cublas handles",
     "cublas descriptors", "bytes", "bytes uploaded", "bytes downloaded",
     "kernels run", "products run", "waits", "violations"});
static_assert(counterNames.size() == size_t(Counter::Violations) + 1);

struct Books {
  std::mutex mutex;
  std::array<int64_t, counterNames.size()> counters = {};
  std::map<std::string_view, int64_t> calls;
  Injection injection = getSettings().injection;
  FILE *log = std::fopen(getSettings().logPath.c_str(), "ae");

  // Of the present call.
  std::string details;
  bool isInjected = false;
};

Books &getBooks() {
  static auto &books = *new Books;
  return books;
}

/// A device does not share the calling thread's rounding, flushing or traps.
class DefaultFloatingPoint {
public:
  DefaultFloatingPoint() {
    std::fegetenv(&callers);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatingPoint() { std::fesetenv(&callers); }

private:
  std::fenv_t callers;
};

std::string format(const char *pattern, va_list arguments) {
  std::array<char, 1024> text;
  std::vsnprintf(text.data(), text.size(), pattern, arguments);
  return text.data();
}

bool isDue(Injection &injection, std::string_view name) {
  if (injection.name != "*" && injection.name != name)
    return false;
  return --injection.countdown == 0;
}

int run(const Body &body, const std::string &name) {
  DefaultFloatingPoint floatingPoint;
  try {
    body();
    return 0;
  } catch (const Failure &failure) {
    note("(%s)", failure.reason.c_str());
    if (failure.isViolation)
      reportViolation(name + ": " + failure.reason);
    return failure.status;
  }
}

} // namespace

void refuse(int status, const char *reason, ...) {
  va_list arguments;
  va_start(arguments, reason);
  std::string text = format(reason, arguments);
  va_end(arguments);
  throw Failure{status, text, /*isViolation=*/true};
}

void decline(int status, const char *reason, ...) {
  va_list arguments;
  va_start(arguments, reason);
  std::string text = format(reason, arguments);
  va_end(arguments);
  throw Failure{status, text, /*isViolation=*/false};
}

void note(const char *detail, ...) {
  va_list arguments;
  va_start(arguments, detail);
  getBooks().details += ' ' + format(detail, arguments);
  va_end(arguments);
}

void reportViolation(const std::string &message) {
  count(Counter::Violations);
  std::fprintf(stderr, "stand-in: %s\n", message.c_str());
}

void count(Counter counter, int64_t change) {
  getBooks().counters[size_t(counter)] += change;
}

uintptr_t makeHandle() {
  static uintptr_t last = uintptr_t(1) << 60;
  return last += 16;
}

bool isInjected() { return getBooks().isInjected; }

std::string_view dropVersion(std::string_view symbol) {
  return symbol.substr(0, symbol.find('_'));
}

int serve(const Body &body, OnInjection onInjection, const char *symbol) {
  Books &books = getBooks();
  std::lock_guard lock(books.mutex);
  std::string name(dropVersion(symbol));
  ++books.calls[dropVersion(symbol)];
  ++books.calls["*"];
  books.details.clear();
  books.isInjected = isDue(books.injection, name);

  int status = 0;
  if (!books.isInjected || onInjection == OnInjection::RunAnyway)
    status = run(body, name);
  if (books.isInjected) {
    status = books.injection.status;
    note("(injected)");
  }
  if (books.log) {
    std::fprintf(books.log, "%s %d%s\n", name.c_str(), status,
                 books.details.c_str());
    std::fflush(books.log);
  }
  return status;
}

extern "C" int64_t standinCountCalls(const char *name) {
  Books &books = getBooks();
  std::lock_guard lock(books.mutex);
  auto found = books.calls.find(name);
  return found == books.calls.end() ? 0 : found->second;
}

extern "C" int64_t standinCount(const char *kind) {
  Books &books = getBooks();
  std::lock_guard lock(books.mutex);
  if (std::string_view(kind) == "objects")
    return std::reduce(books.counters.begin(),
                       books.counters.begin() + size_t(Counter::Bytes));
  size_t index = std::ranges::find(counterNames, kind) - counterNames.begin();
  return index < counterNames.size() ? books.counters[index] : -1;
}

extern "C" void standinFail(const char *name, int64_t nth, int32_t status) {
  Books &books = getBooks();
  std::lock_guard lock(books.mutex);
  books.injection = {name, nth, status};
}

} // namespace standin
