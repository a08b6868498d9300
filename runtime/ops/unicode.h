// Characters in UTF-8. A byte that is part of none is left as it is.

#ifndef LAPIDARY_RUNTIME_OPS_UNICODE_H
#define LAPIDARY_RUNTIME_OPS_UNICODE_H

#include "runtime/core/string_table.h"

/// Returns the first character of `text`, which is not empty, and sets its
/// `length`. A byte that starts none is read as the replacement character.
int32_t readCharacter(Text text, int64_t *length);

/// Returns the bytes of the white space character that `text` starts with, or
/// 0.
int64_t measureSpace(Text text);

typedef enum { Lower, Upper } Case;

/// No change of case makes a text longer than this many times its bytes.
enum { MostCaseGrowth = 2 };

/// Applies Unicode's simple case mappings, which give one character for one.
/// The result is in `memory`.
Text changeCase(Text text, Case wanted, bool isTurkic, char *memory);

#endif // LAPIDARY_RUNTIME_OPS_UNICODE_H
