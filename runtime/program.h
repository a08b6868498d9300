// The contract between generated code and the runtime that ships in the same
// library. It is private to one release: both sides always travel together.

#ifndef LAPIDARY_RUNTIME_PROGRAM_H
#define LAPIDARY_RUNTIME_PROGRAM_H

#include <stdint.h>

/// Runs share `part` of `parts` of a kernel. Shares write disjoint elements,
/// and neither their number nor `oneStream`, which is 0 or 1, changes a result.
/// Returns non-zero if it met an index out of range in the data.
typedef int32_t (*lapidary_kernel)(void *const *buffers, const int64_t *sizes,
                                   int64_t part, int64_t parts,
                                   int64_t oneStream);

/// A tensor that goes to a function on the host, or comes from it. It is dense.
typedef struct {
  /// In the kernels' memory.
  void *data;
  int64_t bytes;
  /// ONNX's code. A string is the int64 that the session knows it by, and an
  /// element of 6, 4 or 2 bits takes a byte.
  int64_t dtype;
  int64_t rank;
  const int64_t *shape;
} lapidary_operand;

/// One call of a function on the host.
typedef struct {
  /// Its type is for the lowering and the runtime to agree on.
  void (*function)(void);
  /// The text that names the node, for an error message.
  const char *node;
  /// Bytes from the lowering, with a zero byte after them.
  const char *payload;
  int64_t payloadBytes;
  int64_t inputCount, outputCount;
  /// The inputs and then the outputs.
  const lapidary_operand *operands;
} lapidary_host_call;

/// What a model's host program sees of the session that runs it. Generated code
/// finds each field by its `offsetof`.
typedef struct lapidary_host lapidary_host;
struct lapidary_host {
  /// The model's weights, aligned to 64 bytes.
  const void *weights;
  /// Each input's elements. An unset input points at its default. Only
  /// `update` changes one during a run.
  const void **inputs;
  /// The value of each size symbol. The runtime fills in those that the inputs'
  /// shapes decide; the program has the others written. They are 0 in a new
  /// session, and last from run to run.
  int64_t *sizes;
  /// What random ops draw from, unless they have a seed of their own. It is in
  /// [0, 2^48).
  int64_t seed;
  /// Returns arena `index`, grown to hold `bytes` and aligned to 64. If it
  /// moves, its first `kept` bytes go along, as the launches so far leave them.
  /// A loop asks in each step, perhaps for a little more each time. NULL means
  /// that the run has failed.
  void *(*arena)(lapidary_host *host, int64_t index, int64_t bytes,
                 int64_t kept);
  /// Returns memory for output `index`, which has `shape` in this run. It
  /// overlaps no input. NULL means that the run has failed.
  void *(*output)(lapidary_host *host, int64_t index, const int64_t *shape);
  /// As `output`, for one that may take the place of `input`, of which the
  /// program then changes only the bytes from `first` up to `end`. A state
  /// always does, and moves if it must grow. Any other input is returned only
  /// if the caller has bound both to the same memory.
  void *(*update)(lapidary_host *host, int64_t index, const int64_t *shape,
                  int64_t input, int64_t first, int64_t end);
  /// Runs every share of the kernel of step `index`, and returns when all are
  /// done. `arguments` starts with its buffers. `effort` is a guess at all its
  /// operations, for the thread pool; `flops` and `bytes` are as the profile
  /// gives them. Non-zero means that the run has failed.
  int32_t (*launch)(lapidary_host *host, int64_t index, void *const *arguments,
                    int64_t effort, int64_t flops, int64_t bytes);
  /// Gives the size symbol `slot` the int64 at `address`, as the launches so
  /// far have left it. Non-zero means that the run has failed.
  int32_t (*readSize)(lapidary_host *host, int64_t slot, const void *address);
  /// Makes a call, after the launches so far. Non-zero means that the run has
  /// failed.
  int32_t (*call)(lapidary_host *host, const lapidary_host_call *call);
  /// Fails the run because the sizes `lhs` and `rhs` break the rule `message`.
  void (*reject)(lapidary_host *host, const char *message, int64_t lhs,
                 int64_t rhs);
  /// For each step of a loop, which may launch nothing. Non-zero means that the
  /// run has been cancelled.
  int32_t (*poll)(lapidary_host *host);
};

/// A model's host program. It returns early once `host` reports a failure.
typedef void (*lapidary_program)(lapidary_host *host);

#endif // LAPIDARY_RUNTIME_PROGRAM_H
