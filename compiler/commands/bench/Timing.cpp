#include "compiler/commands/bench/Timing.h"

#include "llvm/Support/FormatVariadic.h"

#include <chrono>

using namespace llvm;
using namespace std::chrono_literals;

namespace lapidary::bench {

using Clock = std::chrono::steady_clock;

/// Long enough to fault in the weights and to start the threads.
static constexpr auto warmUpTime = 100ms;
static constexpr auto measuringTime = 1s;
static constexpr int32_t fewestRuns = 5;
static constexpr int32_t mostRuns = 100000;

Error measure(Session &session, int32_t runs,
              function_ref<void(int64_t)> record) {
  for (auto end = Clock::now() + warmUpTime; Clock::now() < end;) {
    if (Error error = session.rewind())
      return error;
    if (Error error = session.run())
      return error;
  }

  auto end = Clock::now() + measuringTime;
  for (int32_t done = 0; done < (runs != 0 ? runs : mostRuns); ++done) {
    if (Error error = session.rewind())
      return error;
    auto start = Clock::now();
    if (runs == 0 && done >= fewestRuns && start >= end)
      break;
    if (Error error = session.run())
      return error;
    record(std::chrono::nanoseconds(Clock::now() - start).count());
  }
  return Error::success();
}

int64_t percentile(std::vector<int64_t> &samples, size_t percent) {
  auto place = std::next(
      samples.begin(), static_cast<ptrdiff_t>(samples.size() * percent / 100));
  std::ranges::nth_element(samples, place);
  return *place;
}

std::string formatTime(int64_t nanoseconds) {
  if (nanoseconds < 1000000)
    return formatv("{0:f2} us", static_cast<double>(nanoseconds) / 1e3);
  return formatv("{0:f2} ms", static_cast<double>(nanoseconds) / 1e6);
}

} // namespace lapidary::bench
