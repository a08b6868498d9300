#ifndef LAPIDARY_CODEGEN_CPU_PROBE_H
#define LAPIDARY_CODEGEN_CPU_PROBE_H

#include "codegen/MachineCode.h"

namespace lapidary::cpu {

/// Loops that do one thing as fast as a core of this machine can, with the
/// instructions of one variant.
class Probe {
public:
  /// One core's prefetchers keep more lines in flight over several streams.
  static constexpr int64_t streamCount = 4;
  /// What a step reads of each.
  static constexpr int64_t streamStep = 128;

  virtual ~Probe() = default;

  /// The instructions, as a sentence calls them.
  virtual std::string describe() const = 0;
  /// Multiplies and adds for a few milliseconds. Returns the flops.
  virtual double multiplyAndAdd(Arithmetic arithmetic) const = 0;
  /// Reads the streams of `length` bytes that lie end to end from `data` on.
  virtual void readStreams(const char *data, int64_t length) const = 0;
};

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_PROBE_H
