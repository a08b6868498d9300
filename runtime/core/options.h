// The options of a session, from the string that the caller gives.

#ifndef LAPIDARY_RUNTIME_CORE_OPTIONS_H
#define LAPIDARY_RUNTIME_CORE_OPTIONS_H

#include "runtime/dispatch.h"

#include <stdbool.h>

/// A piece of the caller's string.
typedef struct {
  const char *start;
  size_t length;
} Span;

typedef struct {
  /// 0 leaves the choice to the runtime.
  int32_t threads;
  /// Code of a lower level may have any extensions.
  int32_t highestLevel, mostExtensions;
  int64_t seed;
  bool profile;
  /// The path of the weights file; `start` is NULL if none is given.
  Span weights;
  int32_t device;
  /// Of the newest GPU whose code may run: 80 for sm_80.
  int32_t highestArchitecture;
  /// 0 for none.
  int64_t memoryLimit;
  bool graphs;
  bool cublas;
  /// The key of an option that was given and needs a GPU, or NULL.
  const char *deviceKey;
} Options;

/// `text` is NULL or `key=value` pairs between semicolons. Space around either
/// is ignored, and a value may be double-quoted.
int32_t parseOptions(const char *text, Options *options, Error *error);

#endif // LAPIDARY_RUNTIME_CORE_OPTIONS_H
