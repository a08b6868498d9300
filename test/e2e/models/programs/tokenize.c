// tokenize TOKENIZER TEXTS: prints the tokens of the chat example for each
// text, on a line. A zero byte follows each text.

#include "examples/chat/tokenizer.h"

#include <stdio.h>
#include <string.h>

enum { MostBytes = 1 << 20 };

static char texts[MostBytes + 1];
static int64_t tokens[MostBytes];

int main(int argc, char **argv) {
  FILE *file = argc == 3 ? fopen(argv[2], "rb") : NULL;
  if (!file)
    return 2;
  const char *end = texts + fread(texts, 1, MostBytes, file);
  fclose(file);
  Tokenizer *tokenizer = loadTokenizer(argv[1]);
  if (!tokenizer)
    return 2;
  for (const char *text = texts; text < end; text += strlen(text) + 1) {
    size_t count = encode(tokenizer, text, tokens);
    for (size_t i = 0; i < count; ++i)
      printf("%d ", (int)tokens[i]);
    puts("");
  }
  freeTokenizer(tokenizer);
  return 0;
}
