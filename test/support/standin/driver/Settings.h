// The machine that the environment asks for. README.md lists the variables.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_SETTINGS_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_SETTINGS_H

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace standin {

/// A call that is to fail.
struct Injection {
  /// A function, or "*" for any.
  std::string name;
  /// 1 for the next such call; 0 for none.
  int64_t countdown = 0;
  int status = 0;
};

struct Settings {
  /// One for each device: 90 for sm_90.
  std::vector<int> architectures;
  int driverVersion = 0;
  bool isStub = false;
  size_t deviceBytes = 0;
  bool offersAlgorithms = true;
  Injection injection;
  std::string logPath;
};

/// Ends the process if a variable is malformed.
const Settings &getSettings();

} // namespace standin

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_SETTINGS_H
