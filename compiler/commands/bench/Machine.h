#ifndef LAPIDARY_COMPILER_COMMANDS_BENCH_MACHINE_H
#define LAPIDARY_COMPILER_COMMANDS_BENCH_MACHINE_H

#include "codegen/cpu/Probe.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/raw_ostream.h"

#include <map>

namespace lapidary::bench {

/// The most that some threads of this machine can do with the instructions of
/// one variant. Each figure is measured when it is first asked for.
class Machine {
public:
  /// It takes the best of `variants` that has `level` and runs here.
  Machine(int level, llvm::ArrayRef<Variant> variants, int32_t threads);

  /// In flops a nanosecond.
  double getPeak(Arithmetic arithmetic);

  /// The bytes a nanosecond in reading the same `bytes` over and over, from
  /// whichever cache holds them.
  double getBandwidth(int64_t bytes);

  /// Prints the figures that have been asked for.
  void print(llvm::raw_ostream &os) const;

  /// No cache holds this much.
  static constexpr int64_t mostBytes = int64_t{1} << 30;

private:
  std::unique_ptr<cpu::Probe> probe;
  int32_t threads;
  std::map<Arithmetic, double> peaks;
  std::map<int64_t, double> bandwidths;
};

llvm::StringRef getName(Arithmetic arithmetic);

} // namespace lapidary::bench

#endif // LAPIDARY_COMPILER_COMMANDS_BENCH_MACHINE_H
