// chat TOKENIZER [MOST]: talks with SmolLM2-135M-Instruct. Each line of the
// input is a turn, whose answer has at most MOST tokens. "/new" starts again.
//
// The session keeps the keys and values of all tokens so far, so a run takes
// only the new ones.

#include "smollm.h"
#include "tokenizer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The first is the number of tokens that the model was trained for.
enum { Context = 8192, LongestAnswer = 2048, LongestLine = 4096 };

static lapidary_session *session;
static Tokenizer *tokenizer;

/// The tokens that the model has yet to see.
static int64_t pending[Context];
static size_t pendingCount;

static void check(int32_t status) {
  if (status == LAPIDARY_OK)
    return;
  fprintf(stderr, "%s\n", lapidary_last_error());
  exit(1); // NOLINT(concurrency-mt-unsafe): only this thread calls it.
}

static int64_t countSeen(void) {
  int64_t length;
  check(lapidary_get_state_length(session, &length));
  return length;
}

/// Sets an input to a row of `count` numbers, and returns them to be filled.
static int64_t *setRow(int32_t input, int64_t count) {
  void *row;
  check(lapidary_input_buffer(session, input, LAPIDARY_INT64,
                              (int64_t[]){1, count}, 2, &row));
  return row;
}

/// Shows the model what is pending, and returns the likeliest next token.
static int64_t predict(void) {
  const lapidary_model *model = smollm_model();
  int64_t seen = countSeen(), count = (int64_t)pendingCount;
  int32_t index;
  check(lapidary_find_input(model, "input_ids", &index));
  memcpy(setRow(index, count), pending, count * sizeof *pending);
  pendingCount = 0;

  check(lapidary_find_input(model, "attention_mask", &index));
  int64_t *mask = setRow(index, seen + count);
  for (int64_t i = 0; i < seen + count; ++i)
    mask[i] = 1;

  // A model with GroupQueryAttention counts the positions itself.
  if (lapidary_find_input(model, "position_ids", &index) == LAPIDARY_OK) {
    int64_t *positions = setRow(index, count);
    for (int64_t i = 0; i < count; ++i)
      positions[i] = seen + i;
  }
  check(lapidary_run(session));

  const int64_t *shape;
  const void *data;
  check(lapidary_find_output(model, "logits", &index));
  check(lapidary_get_output(session, index, &shape, NULL, &data));
  const float *logits = (const float *)data + (shape[1] - 1) * shape[2];
  int64_t best = 0;
  for (int64_t token = 1; token < shape[2]; ++token)
    best = logits[token] > logits[best] ? token : best;
  return best;
}

// The chat template has each message as "<|im_start|>ROLE\nTEXT<|im_end|>\n".

static int64_t messageStart, messageEnd;

static void startMessage(const char *role, const char *text) {
  char whole[LongestLine + 16];
  snprintf(whole, sizeof whole, "%s\n%s", role, text);
  pending[pendingCount++] = messageStart;
  pendingCount += encode(tokenizer, whole, pending + pendingCount);
}

static void endMessage(void) {
  pending[pendingCount++] = messageEnd;
  pendingCount += encode(tokenizer, "\n", pending + pendingCount);
}

/// The start of a character whose other bytes have yet to come.
typedef struct {
  char bytes[4];
  size_t count;
} Partial;

/// A token may end within a character, so only whole ones are written.
static void printToken(Partial *partial, int64_t token) {
  size_t length;
  const char *text = spell(tokenizer, token, &length);
  for (size_t i = 0; i < length; ++i) {
    int continues = (text[i] & 0xc0) == 0x80;
    if (!continues)
      partial->count = 0;
    else if (partial->count == 0)
      continue;
    partial->bytes[partial->count++] = text[i];
    if (partial->count == countBytes(partial->bytes[0])) {
      fwrite(partial->bytes, 1, partial->count, stdout);
      partial->count = 0;
    }
  }
  fflush(stdout);
}

static void answer(const char *line, long most) {
  startMessage("user", line);
  endMessage();
  startMessage("assistant", "");
  Partial partial = {.count = 0};
  for (long count = 0; count < most; ++count) {
    int64_t token = predict();
    if (token == messageEnd)
      break;
    printToken(&partial, token);
    pending[pendingCount++] = token;
  }
  endMessage();
  puts("");
  fflush(stdout);
}

/// Returns 0 at the end of the input. A line that is too long is cut short.
static int readLine(char *line) {
  fputs("> ", stderr);
  size_t length = 0;
  int byte = getchar();
  for (; byte != '\n' && byte != EOF; byte = getchar())
    if (length + 1 < LongestLine && byte != '\r')
      line[length++] = (char)byte;
  line[length] = 0;
  return byte != EOF || length > 0;
}

static void converse(long most) {
  startMessage("system", "You are a helpful AI assistant named SmolLM, trained "
                         "by Hugging Face");
  endMessage();
  predict();
  int64_t systemLength = countSeen();

  char line[LongestLine];
  while (readLine(line)) {
    // No text has more tokens than bytes, and a turn's template has few.
    enum { TemplateTokens = 32 };
    int isNew = strcmp(line, "/new") == 0;
    if (isNew ||
        countSeen() + (int64_t)strlen(line) + TemplateTokens + most > Context) {
      fputs("(a new conversation)\n", stderr);
      check(lapidary_truncate_state(session, systemLength));
      pendingCount = 0;
    }
    if (!isNew)
      answer(line, most);
  }
}

int main(int argc, char **argv) {
  long most = argc == 3 ? strtol(argv[2], NULL, 10) : LongestAnswer / 4;
  if (argc < 2 || argc > 3 || most < 1 || most > LongestAnswer) {
    fprintf(stderr, "usage: chat TOKENIZER [MOST], with MOST from 1 to %d\n",
            LongestAnswer);
    return 2;
  }
  tokenizer = loadTokenizer(argv[1]);
  if (!tokenizer) {
    fprintf(stderr, "'%s' is no file that prepare.py has written\n", argv[1]);
    return 2;
  }
  messageStart = findToken(tokenizer, "<|im_start|>");
  messageEnd = findToken(tokenizer, "<|im_end|>");
  check(lapidary_session_create(smollm_model(), NULL, &session));
  converse(most);
  lapidary_session_destroy(session);
  freeTokenizer(tokenizer);
  return 0;
}
