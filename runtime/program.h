// The contract between generated code and the runtime that ships in the same
// library. It is private to one release: both sides always travel together.

#ifndef LAPIDARY_RUNTIME_PROGRAM_H
#define LAPIDARY_RUNTIME_PROGRAM_H

#include <stdint.h>

/// Runs share `part` of `parts` of a kernel. Shares write disjoint elements,
/// and how many there are never changes a result. Returns non-zero if it met an
/// index out of range in the data.
typedef int32_t (*lapidary_kernel)(void *const *buffers, const int64_t *sizes,
                                   int64_t part, int64_t parts);

/// What a model's host program sees of the session that runs it. Every field is
/// pointer-sized, so generated code addresses it as an array of pointers.
typedef struct lapidary_host lapidary_host;
struct lapidary_host {
  /// The model's weights, aligned to 64 bytes.
  const void *weights;
  /// Each input's elements. An unset input points at its default.
  const void *const *inputs;
  /// The value of each size symbol. The runtime fills in those that the inputs'
  /// shapes decide; the program has the others written.
  int64_t *sizes;
  /// Returns arena `index`, grown to hold `bytes` and aligned to 64. The
  /// program asks once a run for each. NULL means that the run has failed.
  void *(*arena)(lapidary_host *host, int64_t index, int64_t bytes);
  /// Returns memory for output `index`, which has `shape` in this run. It
  /// overlaps no input. NULL means that the run has failed.
  void *(*output)(lapidary_host *host, int64_t index, const int64_t *shape);
  /// Runs every share of the kernel of step `index`, and returns when all are
  /// done. `arguments` starts with its buffers. `flops` and `bytes` estimate
  /// the work. Non-zero means that the run has failed.
  int32_t (*launch)(lapidary_host *host, int64_t index, void *const *arguments,
                    int64_t flops, int64_t bytes);
  /// Gives the size symbol `slot` the int64 at `address`, as the launches so
  /// far have left it. Non-zero means that the run has failed.
  int32_t (*readSize)(lapidary_host *host, int64_t slot, const void *address);
  /// Fails the run because the sizes `lhs` and `rhs` break the rule `message`.
  void (*reject)(lapidary_host *host, const char *message, int64_t lhs,
                 int64_t rhs);
};

/// A model's host program. It returns early once `host` reports a failure.
typedef void (*lapidary_program)(lapidary_host *host);

#endif // LAPIDARY_RUNTIME_PROGRAM_H
