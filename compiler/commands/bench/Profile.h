// Where the time of a model's runs goes.

#ifndef LAPIDARY_COMPILER_COMMANDS_BENCH_PROFILE_H
#define LAPIDARY_COMPILER_COMMANDS_BENCH_PROFILE_H

#include "compiler/commands/LoadedModel.h"
#include "compiler/commands/bench/Machine.h"

namespace lapidary::bench {

/// A step, or an operator with all its steps.
struct Row {
  void add(const Row &other);

  /// The first of its steps; null if they have nothing in common.
  const Step *step = nullptr;
  int64_t nanoseconds = 0, flops = 0, bytes = 0;
  int64_t launches = 0, weightBytes = 0;
  /// The least time that the machine allows, and what sets it.
  double leastNanoseconds = 0;
  llvm::StringRef bound;
};

struct Profile {
  static llvm::Expected<Profile> measure(const LoadedModel &model,
                                         int32_t runs);

  /// Measures the machine, and gives each row its least time.
  void findLimits(int64_t libraryWeights);

  /// The steps that have run, in the order of the program, at their medians.
  std::vector<Row> steps;
  /// None for a GPU, whose limits are not known.
  std::optional<Machine> machine;

  /// The fastest run.
  std::vector<Launch> launches;
  /// How many of those each step has.
  std::vector<int64_t> launchCounts;
  std::vector<StepProfile> work;
  int64_t nanoseconds = INT64_MAX;
};

/// The totals by operator, and the costliest kernels.
void printSummary(const Profile &profile, llvm::raw_ostream &os);
void printSteps(const Profile &profile, llvm::raw_ostream &os);

/// The fastest run, in Chrome's trace event format.
std::string formatTrace(const Profile &profile, const LoadedModel &model);

/// The step's first node, how many are fused with it, and its part.
std::string getShortName(const Step &step);

} // namespace lapidary::bench

#endif // LAPIDARY_COMPILER_COMMANDS_BENCH_PROFILE_H
