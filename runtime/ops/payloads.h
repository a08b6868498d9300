// What the lowerings tell the functions of call.h, beside their operands.

#ifndef LAPIDARY_RUNTIME_OPS_PAYLOADS_H
#define LAPIDARY_RUNTIME_OPS_PAYLOADS_H

#include "runtime/program.h"

#include <stdint.h>

/// For `countPieces` and `splitStrings`. The delimiter follows; none stands for
/// white space.
typedef struct {
  /// Negative for no limit.
  int64_t mostSplits;
} lapidary_split_payload;

/// For `normalizeStrings`. Each is 0 or 1.
typedef struct {
  int64_t lowers, uppers, isCaseSensitive;
  /// Whether the dotted and the dotless i are two letters.
  int64_t isTurkic;
} lapidary_normalize_payload;

enum {
  /// Takes a character that is in one of the `first` ranges which follow it.
  RegexSet,
  /// The characters from `first` to `second`.
  RegexRange,
  /// Goes on both `first` and `second` steps from here.
  RegexFork,
  /// Each goes on if it is at such a place. A border is that of an ASCII word.
  RegexAtStart,
  RegexAtEnd,
  RegexAtBorder,
  RegexAtNoBorder,
  /// The last step of an automaton.
  RegexMatch,
};

typedef struct {
  int32_t kind, first, second;
} lapidary_regex_step;

/// For `countTokens` and `tokenizeStrings`. The steps of automata follow.
typedef struct {
  /// 1 if each automaton finds separators; 0 if the only one finds tokens.
  int64_t separates;
  /// 1 to put the characters 2 and 3 round the tokens of each string.
  int64_t marks;
  int64_t fewestCharacters;
  /// The string that fills up a row.
  int64_t padding;
} lapidary_tokenize_payload;

/// For `callExtern`. A `lapidary_extern_port` follows for each input and output
/// of the node; then the symbol and the attributes' names, each with a zero
/// byte after it. The attributes' values are the first operands.
typedef struct {
  int64_t attributeCount, inputCount, outputCount;
  /// 1 if the function decides a size, so that the session holds its outputs.
  int64_t holdsOutputs;
} lapidary_extern_payload;

typedef struct {
  /// Its place among the call's inputs, or the outputs that the node has; -1 if
  /// the node leaves it out.
  int64_t operand;
  int64_t dtype, rank;
} lapidary_extern_port;

/// For `observe`.
typedef struct {
  void (*function)(void *observer, const lapidary_operand *inputs,
                   const lapidary_operand *outputs);
  void *observer;
} lapidary_observe_payload;

#endif // LAPIDARY_RUNTIME_OPS_PAYLOADS_H
