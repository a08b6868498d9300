// The texts of a session's strings. Generated code knows a string only by its
// number here, and equal texts have equal numbers.
//
// The model's own strings come first and stay. The others last from the start
// of one run to the start of the next, so many runs take no more memory than
// the largest.

#ifndef LAPIDARY_RUNTIME_CORE_STRING_TABLE_H
#define LAPIDARY_RUNTIME_CORE_STRING_TABLE_H

#include "runtime/descriptor.h"

#include <stdbool.h>

/// Any bytes. Those of the table are followed by a zero byte, and never move.
typedef struct {
  const char *bytes;
  int64_t length;
} Text;

static inline Text dropFront(Text text, int64_t count) {
  return (Text){text.bytes + count, text.length - count};
}

typedef struct {
  /// By number.
  Text *texts;
  int64_t count, constantCount;
  /// A hash table that is at most half full, of each number plus 1.
  int64_t *slots;
  int64_t slotCount;
  /// The memory for the bytes, and the piece of it that is being filled.
  struct Chunk *chunks, *current;
} StringTable;

/// `table` must be zeroed. False if memory has run out.
bool openStringTable(StringTable *table, const lapidary_model *model);
void closeStringTable(StringTable *table);

/// Forgets all but the model's own strings, and keeps the memory.
void rewindStringTable(StringTable *table);

/// Returns the number of `text`, which is copied if it is new; or -1 if memory
/// has run out.
int64_t internText(StringTable *table, Text text);

/// A number that is not in the table, as an absent value may hold, gives "".
static inline Text textOf(const StringTable *table, int64_t number) {
  return table->texts[number >= 0 && number < table->count ? number : 0];
}

#endif // LAPIDARY_RUNTIME_CORE_STRING_TABLE_H
