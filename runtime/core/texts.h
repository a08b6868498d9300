// Strings at the edge of the library, where they are pointers and lengths.

#ifndef LAPIDARY_RUNTIME_CORE_TEXTS_H
#define LAPIDARY_RUNTIME_CORE_TEXTS_H

#include "runtime/core/session.h"

/// The caller's strings.
typedef struct {
  int64_t count;
  const char *const *pointers;
  /// NULL if each ends at its first zero byte.
  const int64_t *lengths;
} Texts;

/// What the `bytes` at `data` hold, which `checkInput` has accepted.
Texts viewTexts(const void *data, int64_t count, int64_t bytes);

/// Copies `texts` to the input part `index`, behind the first `keep` bytes of
/// those that it has. If it fails, the part is as it was.
int32_t copyTexts(lapidary_session *session, int64_t index, Texts texts,
                  int64_t keep, Error *error);

/// Enters the texts of an input part in the table, and makes their numbers its
/// elements.
int32_t numberTexts(lapidary_session *session, int64_t index, Error *error);

/// Writes the pointers of `count` strings to `data`, and then their lengths.
void spellOut(const StringTable *table, const int64_t *numbers, int64_t count,
              void *data);

enum { SpelledBytes = sizeof(const char *) + sizeof(int64_t) };

#endif // LAPIDARY_RUNTIME_CORE_TEXTS_H
