// An input's texts are kept one after another, each behind its length.

#include "runtime/core/texts.h"
#include "runtime/error.h"

#include <string.h>

Texts viewTexts(const void *data, int64_t count, int64_t bytes) {
  const char *const *pointers = data;
  bool hasLengths = bytes > count * (int64_t)sizeof *pointers;
  return (Texts){count, pointers,
                 hasLengths ? (const int64_t *)(pointers + count) : NULL};
}

/// Returns -1 if there is no such text.
static int64_t lengthAt(Texts texts, int64_t i) {
  const char *text = texts.pointers[i];
  if (!texts.lengths)
    return text ? (int64_t)strlen(text) : -1;
  return text || texts.lengths[i] == 0 ? texts.lengths[i] : -1;
}

int32_t copyTexts(lapidary_session *session, int64_t index, Texts texts,
                  int64_t keep, Error *error) {
  const lapidary_part *part = &session->model->inputs[index];
  Input *input = &session->inputs[index];
  int64_t total = keep;
  for (int64_t i = 0; i < texts.count; ++i) {
    int64_t length = lengthAt(texts, i);
    if (length < 0 ||
        __builtin_add_overflow(total, (uint64_t)length + sizeof length, &total))
      return fail(error, LAPIDARY_ERROR_ARGUMENT,
                  "string %" PRId64
                  " of input '%s' is NULL, or has an impossible length",
                  i, part->name);
  }
  int32_t status =
      extendInput(part, &input->owned, total, input->owned.capacity, error);
  if (status != LAPIDARY_OK)
    return status;

  char *next = (char *)input->owned.data + keep;
  for (int64_t i = 0; i < texts.count; ++i) {
    int64_t length = lengthAt(texts, i);
    memcpy(next, &length, sizeof length);
    if (length > 0)
      memcpy(next + sizeof length, texts.pointers[i], length);
    next += sizeof length + length;
  }
  input->textBytes = total;
  return LAPIDARY_OK;
}

int32_t numberTexts(lapidary_session *session, int64_t index, Error *error) {
  const lapidary_part *part = &session->model->inputs[index];
  Input *input = &session->inputs[index];
  int32_t status = extendInput(part, &input->derived, input->bytes, 0, error);
  if (status != LAPIDARY_OK)
    return status;
  int64_t *number = input->derived.data;
  session->inputData[index] = number;
  for (int64_t offset = 0; offset < input->textBytes; ++number) {
    const char *next = (const char *)input->owned.data + offset;
    Text text = {.bytes = next + sizeof text.length};
    memcpy(&text.length, next, sizeof text.length);
    offset += (int64_t)sizeof text.length + text.length;
    *number = internText(&session->strings, text);
    if (*number < 0)
      return fail(error, LAPIDARY_ERROR_MEMORY,
                  "out of memory for the strings of input '%s'", part->name);
  }
  return LAPIDARY_OK;
}

void spellOut(const StringTable *table, const int64_t *numbers, int64_t count,
              void *data) {
  const char **pointers = data;
  int64_t *lengths = (int64_t *)(pointers + count);
  for (int64_t i = 0; i < count; ++i) {
    Text text = textOf(table, numbers[i]);
    pointers[i] = text.bytes;
    lengths[i] = text.length;
  }
}
