// The options of a session, from the string that the caller gives.

#ifndef LAPIDARY_RUNTIME_OPTIONS_H
#define LAPIDARY_RUNTIME_OPTIONS_H

#include "runtime/dispatch.h"

#include <stdbool.h>

typedef struct {
  /// 0 leaves the choice to the runtime.
  int32_t threads;
  int32_t highestLevel;
  bool profile;
} Options;

/// `text` is NULL or `key=value` pairs between semicolons. Space around either
/// is ignored, and a value may be double-quoted.
int32_t parseOptions(const char *text, Options *options, Error *error);

#endif // LAPIDARY_RUNTIME_OPTIONS_H
