#include "tokenizer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CodePoints = 0x110000, LargestTable = 1 << 26 };

/// The classes of characters, as prepare.py numbers them.
typedef enum { Other, Letter, Digit, Space, End } Class;

/// Two tokens that become one. That of the lowest rank is applied first.
typedef struct {
  int32_t left, right, rank, merged;
} Merge;

/// The file has this, and then each of the tables.
typedef struct {
  int32_t tokenCount, mergeCount, textBytes;
  /// -1 for the few bytes that the vocabulary lacks.
  int32_t tokenOfByte[256];
} Header;

struct Tokenizer {
  Header header;
  /// Where each token's text starts, and where the last ends.
  int32_t *starts;
  /// Sorted by their two tokens.
  Merge *merges;
  unsigned char *classes;
  char *texts;
};

static void *readTable(FILE *file, size_t size, int64_t count) {
  size_t bytes = size * count;
  if (bytes == 0 || bytes > LargestTable)
    return NULL;
  void *table = malloc(bytes);
  if (table && fread(table, bytes, 1, file) == 1)
    return table;
  free(table);
  return NULL;
}

static int readTables(FILE *file, Tokenizer *t) {
  t->starts = readTable(file, sizeof(int32_t), t->header.tokenCount + 1LL);
  if (!t->starts)
    return 0;
  t->merges = readTable(file, sizeof(Merge), t->header.mergeCount);
  if (!t->merges)
    return 0;
  t->classes = readTable(file, 1, CodePoints);
  if (!t->classes)
    return 0;
  t->texts = readTable(file, 1, t->header.textBytes);
  return t->texts != NULL;
}

Tokenizer *loadTokenizer(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file)
    return NULL;
  Tokenizer *t = calloc(1, sizeof *t);
  int isRead = t && fread(&t->header, sizeof t->header, 1, file) == 1 &&
               readTables(file, t);
  fclose(file);
  if (isRead)
    return t;
  freeTokenizer(t);
  return NULL;
}

void freeTokenizer(Tokenizer *tokenizer) {
  if (!tokenizer)
    return;
  free(tokenizer->starts);
  free(tokenizer->merges);
  free(tokenizer->classes);
  free(tokenizer->texts);
  free(tokenizer);
}

size_t countBytes(char first) {
  unsigned char byte = first;
  return 1 + (byte >= 0xc0) + (byte >= 0xe0) + (byte >= 0xf0);
}

typedef struct {
  Class class;
  const char *end;
} Character;

/// A byte that is no UTF-8 counts as a character of its own.
static Character readCharacter(const Tokenizer *tokenizer, const char *text) {
  if (!*text)
    return (Character){End, text};
  size_t count = countBytes(*text);
  uint32_t code = (unsigned char)*text & (count == 1 ? 0xff : 0xff >> count);
  for (size_t i = 1; i < count; ++i) {
    if ((text[i] & 0xc0) != 0x80)
      return (Character){Other, text + 1};
    code = code << 6 | (text[i] & 0x3f);
  }
  if (code >= CodePoints || (count == 1 && code >= 0x80))
    return (Character){Other, text + 1};
  return (Character){tokenizer->classes[code], text + count};
}

/// No token crosses the end of a word. A word is a digit; the ending of a
/// contraction; or a run of one class, which may have a space before it.
static const char *findEndOfWord(const Tokenizer *tokenizer, const char *text) {
  static const char *const endings[] = {"'s", "'t",  "'re", "'ve",
                                        "'m", "'ll", "'d"};
  for (size_t i = 0; i < sizeof endings / sizeof *endings; ++i)
    if (strncmp(text, endings[i], strlen(endings[i])) == 0)
      return text + strlen(endings[i]);

  Character first = readCharacter(tokenizer, text);
  if (first.class == Digit)
    return first.end;
  Character next = readCharacter(tokenizer, first.end);
  Class class = first.class;
  if (*text == ' ' && (next.class == Letter || next.class == Other))
    class = next.class;
  const char *last = text, *end = first.end;
  for (; next.class == class; next = readCharacter(tokenizer, end)) {
    last = end;
    end = next.end;
  }
  // The last of several spaces is left to the word that follows.
  int leavesOne = class == Space && last != text &&
                  (next.class == Letter || next.class == Other);
  return leavesOne ? last : end;
}

static int compareMerges(const void *lhs, const void *rhs) {
  const Merge *a = lhs, *b = rhs;
  return a->left != b->left ? a->left - b->left : a->right - b->right;
}

/// Returns how many of the `count` tokens of a word remain.
static size_t merge(const Tokenizer *tokenizer, int64_t *tokens, size_t count) {
  for (;; --count) {
    const Merge *best = NULL;
    size_t place = 0;
    for (size_t i = 0; i + 1 < count; ++i) {
      Merge pair = {.left = (int32_t)tokens[i],
                    .right = (int32_t)tokens[i + 1]};
      const Merge *found =
          bsearch(&pair, tokenizer->merges, tokenizer->header.mergeCount,
                  sizeof pair, compareMerges);
      if (found && (!best || found->rank < best->rank)) {
        best = found;
        place = i;
      }
    }
    if (!best)
      return count;
    tokens[place] = best->merged;
    for (size_t i = place + 2; i < count; ++i)
      tokens[i - 1] = tokens[i];
  }
}

size_t encode(const Tokenizer *tokenizer, const char *text, int64_t *tokens) {
  size_t count = 0;
  while (*text) {
    size_t length = 0;
    for (const char *end = findEndOfWord(tokenizer, text); text < end; ++text) {
      int32_t token = tokenizer->header.tokenOfByte[(unsigned char)*text];
      if (token >= 0)
        tokens[count + length++] = token;
    }
    count += merge(tokenizer, tokens + count, length);
  }
  return count;
}

const char *spell(const Tokenizer *tokenizer, int64_t token, size_t *length) {
  *length = 0;
  if (token >= tokenizer->header.tokenCount)
    return "";
  *length = tokenizer->starts[token + 1] - tokenizer->starts[token];
  return tokenizer->texts + tokenizer->starts[token];
}

int64_t findToken(const Tokenizer *tokenizer, const char *text) {
  for (int64_t token = 0; token < tokenizer->header.tokenCount; ++token) {
    size_t length;
    const char *bytes = spell(tokenizer, token, &length);
    if (length == strlen(text) && memcmp(bytes, text, length) == 0)
      return token;
  }
  return -1;
}
