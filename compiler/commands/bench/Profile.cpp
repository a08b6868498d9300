#include "compiler/commands/bench/Profile.h"

#include "compiler/commands/bench/Timing.h"

#include "llvm/Support/FormatVariadic.h"

#include <bit>

using namespace llvm;

namespace lapidary::bench {

void Row::add(const Row &other) {
  nanoseconds += other.nanoseconds;
  flops += other.flops;
  bytes += other.bytes;
  launches += other.launches;
  leastNanoseconds += other.leastNanoseconds;
}

std::string getShortName(const Step &step) {
  std::string name = step.nodes.empty() ? "(no node)" : step.nodes.front();
  if (step.nodes.size() > 1)
    name += formatv(" +{0}", step.nodes.size() - 1);
  return step.part.empty() ? name : name + " [" + step.part + "]";
}

/// A roofline with caches. A launch may find all that it touches in the nearest
/// cache that holds it. But since a kernel last read its weights, a whole run's
/// have gone by: `allWeights`.
static void findLimit(Row &row, Machine &machine, int64_t allWeights) {
  auto allow = [&](int64_t amount, StringRef bound, auto getRate) {
    double time = amount > 0 ? static_cast<double>(amount) / getRate() : 0;
    if (time > row.leastNanoseconds) {
      row.leastNanoseconds = time;
      row.bound = bound;
    }
  };
  Arithmetic arithmetic = row.step->arithmetic;
  allow(row.flops, getName(arithmetic),
        [&] { return machine.getPeak(arithmetic); });
  allow(row.bytes, "bytes", [&] {
    auto touched = static_cast<uint64_t>(row.bytes / row.launches);
    return machine.getBandwidth(static_cast<int64_t>(std::bit_floor(touched)));
  });
  allow(row.weightBytes, "weights",
        [&] { return machine.getBandwidth(allWeights); });
}

void Profile::findLimits(int64_t libraryWeights) {
  if (!machine)
    return;
  int64_t allWeights = 0;
  for (const Row &row : steps)
    allWeights += row.weightBytes;
  // Kernels may share their weights.
  allWeights = std::min(allWeights, libraryWeights);
  for (Row &row : steps)
    findLimit(row, *machine, allWeights);
}

/// `times` has each step's in each run.
static void tabulate(Profile &profile, ArrayRef<Step> steps,
                     MutableArrayRef<std::vector<int64_t>> times) {
  std::vector<int64_t> &launches = profile.launchCounts;
  launches.resize(steps.size());
  for (const Launch &launch : profile.launches)
    ++launches[launch.step];
  for (auto [index, step, work] : enumerate(steps, profile.work)) {
    // Those of the other version or branch have not run.
    if (launches[index] == 0 && work.bytes == 0)
      continue;
    profile.steps.push_back({&step, percentile(times[index], 50), work.flops,
                             work.bytes, std::max<int64_t>(launches[index], 1),
                             step.weightBytes});
  }
}

/// Reading the clock at each step costs time, so the profile has a session of
/// its own.
Expected<Profile> Profile::measure(const LoadedModel &model, int32_t runs) {
  const ModelLibrary &library = *model.library;
  Profile profile;
  std::vector<std::vector<int64_t>> times(library.steps.size());
  Expected<Session> session = model.createSession("profile=1");
  if (!session)
    return session.takeError();
  auto record = [&](int64_t nanoseconds) {
    std::vector<StepProfile> work = session->profile();
    for (auto [step, samples] : zip_equal(work, times))
      samples.push_back(step.nanoseconds);
    if (nanoseconds >= profile.nanoseconds)
      return;
    profile.nanoseconds = nanoseconds;
    profile.launches = session->launches();
    profile.work = std::move(work);
  };
  if (Error error = bench::measure(*session, runs, record))
    return error;
  if (!library.signature.requirements.device)
    profile.machine.emplace(session->cpuLevel(), library.variants,
                            session->threads());
  tabulate(profile, library.steps, times);
  return profile;
}

} // namespace lapidary::bench
