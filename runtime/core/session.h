// What a session holds, and the few steps on it that several entry points
// share.

#ifndef LAPIDARY_RUNTIME_CORE_SESSION_H
#define LAPIDARY_RUNTIME_CORE_SESSION_H

#include "runtime/core/buffer.h"
#include "runtime/core/string_table.h"
#include "runtime/descriptor.h"
#include "runtime/dispatch.h"

/// A part of an input.
typedef struct {
  bool isSet;
  /// Where the caller has the elements.
  Space space;
  int64_t *shape;
  int64_t bytes;
  /// What `inputBuffer` hands out, or the session's copy of what it was given.
  Buffer owned;
  /// How much of `owned` holds texts; -1 if the part has its default.
  int64_t textBytes;
  /// What each run makes anew: the numbers of those texts, or what stands in
  /// for an absent value.
  Buffer derived;
} Input;

/// An output's memory. There is more than one only where the caller has made an
/// input of an earlier result.
typedef struct OutputStore {
  Buffer buffer;
  struct OutputStore *next;
} OutputStore;

/// Where the run in progress writes a state's next value.
typedef enum { Nowhere, InPlace, InSpare } StatePlace;

/// What the session keeps from one run for the next.
typedef struct {
  const lapidary_state *info;
  /// The input that it feeds.
  const lapidary_part *type;
  /// In the model's order of axes.
  int64_t *shape;
  /// Whether it is zeros, which the next run makes, in the shape that it needs.
  bool isFirst;
  /// Both are in the kernels' memory.
  Buffer buffer, spare;
  StatePlace next;
  /// What of `buffer` the run in progress overwrites, and has put in `spare`.
  int64_t savedOffset, savedBytes;
  /// What `getState` hands out: the shape, and then the elements.
  Buffer copy;
} State;

/// A part of an output.
typedef struct {
  /// The result of the latest run in each space; NULL where it is not.
  void *data[SpaceCount];
  int64_t *shape;
  int64_t bytes;
  /// Where the caller wants the result; a `data` of NULL is anywhere in
  /// `space`.
  Space space;
  Buffer destination;
  OutputStore stores[SpaceCount];
  /// For strings, their pointers and lengths.
  Buffer texts;
  /// NULL unless the session keeps the result.
  State *state;
} Output;

struct lapidary_session {
  /// First in every release.
  const Dispatch *dispatch;
  const lapidary_model *model;
  /// In the host's memory: the library's, or a mapped file's.
  const char *weights;
  struct Backend *backend;
  /// Whether the latest run succeeded.
  bool hasResults;
  /// The one field that other threads write.
  _Atomic bool isCancelled;
  Input *inputs;
  /// Each input's elements, as the caller gave them.
  const void **inputData;
  Output *outputs;
  State *states;
  Buffer *arenas;
  /// Zero in a new session. The program may keep its own from run to run.
  int64_t *sizes;
  int64_t seed;
  StringTable strings;
  /// An array of buffers, for the functions on the host.
  Buffer scratch;
  int64_t scratchCount;
  /// NULL unless the session is profiled.
  struct Profile *profile;
};

int32_t failToAllocateSession(Error *error);

/// Sets the part `index` to elements that have been checked.
void bindPart(lapidary_session *session, int64_t index, const int64_t *shape,
              Space space, const void *data);

/// As `extend`, for host memory of the input `part`, which a failure names.
int32_t extendInput(const lapidary_part *part, Buffer *buffer, int64_t bytes,
                    int64_t keep, Error *error);

bool overlapsInput(const lapidary_session *session, const void *data,
                   int64_t bytes);

#endif // LAPIDARY_RUNTIME_CORE_SESSION_H
