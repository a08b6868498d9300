#include "test/support/standin/driver/Settings.h"

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace standin {
namespace {

/// An environment variable, which is consumed field by field.
class Variable {
public:
  Variable(const char *name, const char *fallback) : name(name) {
    const char *value = std::getenv(name); // NOLINT(concurrency-mt-unsafe)
    rest = value ? value : fallback;
  }

  bool empty() const { return rest.empty(); }
  bool is(std::string_view word) const { return rest == word; }

  std::string_view takeText(char separator = '\0') {
    std::string_view field = rest.substr(0, rest.find(separator));
    rest.remove_prefix(std::min(field.size() + 1, rest.size()));
    return field;
  }

  template <typename Number> Number takeNumber(char separator = '\0') {
    std::string_view field = takeText(separator);
    Number number = 0;
    auto [end, error] = std::from_chars(field.begin(), field.end(), number);
    if (error != std::errc() || end != field.end())
      reject();
    return number;
  }

  /// A test that ran on some other machine than it asked for would mislead.
  [[noreturn]] void reject() const {
    std::fprintf(stderr, "stand-in: %s is malformed\n", name);
    std::_Exit(2);
  }

private:
  const char *name;
  std::string_view rest;
};

Settings readSettings() {
  Settings settings;
  for (Variable list("LAPIDARY_STANDIN_SM", "90"); !list.empty();)
    settings.architectures.push_back(list.takeNumber<int>(','));

  Variable driver("LAPIDARY_STANDIN_DRIVER", "13000");
  settings.isStub = driver.is("stub");
  if (!settings.isStub)
    settings.driverVersion = driver.takeNumber<int>();

  settings.deviceBytes =
      Variable("LAPIDARY_STANDIN_MEMORY", "17179869184").takeNumber<size_t>();

  Variable cublas("LAPIDARY_STANDIN_CUBLAS", "");
  settings.offersAlgorithms = cublas.empty();
  if (!cublas.empty() && !cublas.is("no-algorithm"))
    cublas.reject();

  if (Variable fail("LAPIDARY_STANDIN_FAIL", ""); !fail.empty())
    settings.injection = {std::string(fail.takeText(':')),
                          fail.takeNumber<int64_t>(':'),
                          fail.takeNumber<int>()};

  settings.logPath = Variable("LAPIDARY_STANDIN_LOG", "").takeText();
  return settings;
}

} // namespace

const Settings &getSettings() {
  static const auto &settings = *new Settings(readSettings());
  return settings;
}

} // namespace standin
