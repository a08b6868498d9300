#ifndef LAPIDARY_COMPILER_COMMANDS_BENCH_TIMING_H
#define LAPIDARY_COMPILER_COMMANDS_BENCH_TIMING_H

#include "compiler/commands/Session.h"

namespace lapidary::bench {

/// Warms `session` up, and tells `record` the nanoseconds of each run after
/// that. There are `runs` of them, or if that is 0, about a second's worth.
llvm::Error measure(Session &session, int32_t runs,
                    llvm::function_ref<void(int64_t)> record);

/// It reorders the `samples`.
int64_t percentile(std::vector<int64_t> &samples, size_t percent);

std::string formatTime(int64_t nanoseconds);

} // namespace lapidary::bench

#endif // LAPIDARY_COMPILER_COMMANDS_BENCH_TIMING_H
