// SmolLM2's tokenizer: byte-level BPE, over the tables that prepare.py writes.

#ifndef CHAT_TOKENIZER_H
#define CHAT_TOKENIZER_H

#include <stddef.h>
#include <stdint.h>

typedef struct Tokenizer Tokenizer;

/// Returns NULL if the file cannot be read, or is cut short.
Tokenizer *loadTokenizer(const char *path);
void freeTokenizer(Tokenizer *tokenizer);

/// Returns the number of tokens, for which `tokens` needs as much room as
/// `text` has bytes. No text gives a special token, such as <|im_end|>.
size_t encode(const Tokenizer *tokenizer, const char *text, int64_t *tokens);

/// Gives the bytes of a token, which may be a part of a character.
const char *spell(const Tokenizer *tokenizer, int64_t token, size_t *length);

/// The token that is spelled `text`, or -1.
int64_t findToken(const Tokenizer *tokenizer, const char *text);

/// How many bytes the character of UTF-8 has that starts with `first`.
size_t countBytes(char first);

#endif // CHAT_TOKENIZER_H
