#include "compiler/commands/bench/Machine.h"

#include "compiler/Backends.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Threading.h"

#include <atomic>
#include <chrono>
#include <thread>

using namespace llvm;

namespace lapidary::bench {

using Clock = std::chrono::steady_clock;

StringRef getName(Arithmetic arithmetic) {
  constexpr std::array names = {"float32", "float64", "bfloat16",
                                "int8",    "int16",   "int32"};
  return names[to_underlying(arithmetic)];
}

/// More threads than CPUs can do no more.
Machine::Machine(int level, ArrayRef<Variant> variants, int32_t threads)
    : probe(getHostBackend().makeProbe(level, variants)),
      threads(std::min(threads,
                       static_cast<int32_t>(
                           hardware_concurrency().compute_thread_count()))) {}

/// Has all threads do `work` at once, which returns how much it has done.
/// Returns the amount a nanosecond, in the best of some trials.
static double measureRate(int32_t threads,
                          llvm::function_ref<double(int32_t)> work) {
  constexpr int32_t trials = 9;
  struct Share {
    Clock::time_point start, end;
    double amount = 0;
  };
  std::vector<std::vector<Share>> shares(trials, std::vector<Share>(threads));
  std::atomic<int32_t> arrivals = 0;
  auto takePart = [&](int32_t thread) {
    for (int32_t trial = 0; trial < trials; ++trial) {
      // A thread that slept here would start late.
      for (++arrivals; arrivals < (trial + 1) * threads;)
        std::this_thread::yield();
      Clock::time_point start = Clock::now();
      double amount = work(thread);
      shares[trial][thread] = {start, Clock::now(), amount};
    }
  };
  std::vector<std::jthread> crew;
  for (int32_t thread = 1; thread < threads; ++thread)
    crew.emplace_back(takePart, thread);
  takePart(0);
  crew.clear();

  double best = 0;
  for (const std::vector<Share> &trial : shares) {
    std::chrono::duration<double, std::nano> time =
        std::ranges::max(trial, {}, &Share::end).end -
        std::ranges::min(trial, {}, &Share::start).start;
    best = std::max(best, trial.front().amount * threads / time.count());
  }
  return best;
}

double Machine::getPeak(Arithmetic arithmetic) {
  auto [entry, isNew] = peaks.try_emplace(arithmetic);
  if (isNew)
    entry->second = measureRate(
        threads, [&](int32_t) { return probe->multiplyAndAdd(arithmetic); });
  return entry->second;
}

double Machine::getBandwidth(int64_t bytes) {
  constexpr int64_t streamCount = cpu::Probe::streamCount,
                    streamStep = cpu::Probe::streamStep;
  constexpr int64_t fewestBytes = 16 << 10, bytesPerTrial = 64 << 20;
  bytes = std::clamp(bytes, fewestBytes, mostBytes);
  auto [entry, isNew] = bandwidths.try_emplace(bytes);
  if (!isNew)
    return entry->second;
  // Odd, so that the streams do not compete for the same sets of a cache.
  int64_t length =
      (bytes / threads / streamCount / streamStep | 1) * streamStep;
  int64_t share = length * streamCount,
          passes = divideCeilSigned(bytesPerTrial, share);
  struct alignas(streamStep) Line {
    std::array<char, streamStep> bytes{1};
  };
  std::vector<Line> lines(share * threads / streamStep);
  return entry->second = measureRate(threads, [&](int32_t thread) {
           const auto *first = reinterpret_cast<const char *>(lines.data());
           for (int64_t pass = 0; pass < passes; ++pass)
             probe->readStreams(first + thread * share, length);
           return static_cast<double>(share * passes);
         });
}

static std::string formatBytes(int64_t bytes) {
  return bytes < 1 << 20 ? formatv("{0} KiB", bytes >> 10).str()
                         : formatv("{0} MiB", bytes >> 20).str();
}

void Machine::print(raw_ostream &os) const {
  os << formatv("limits of {0} thread{1} with {2}, measured now:\n", threads,
                threads == 1 ? "" : "s", probe->describe());
  for (auto [arithmetic, peak] : peaks)
    os << formatv("  {0}: {1:f1} GFLOP/s\n", getName(arithmetic), peak);
  // A size is left out if it lies in the same cache as the one shown before.
  double shown = INFINITY;
  for (auto [bytes, rate] : bandwidths)
    if (rate < shown / 1.5 || bytes == bandwidths.rbegin()->first)
      os << formatv("  reading {0}: {1:f1} GB/s\n", formatBytes(bytes),
                    shown = rate);
}

} // namespace lapidary::bench
