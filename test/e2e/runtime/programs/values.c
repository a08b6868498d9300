// Passes each kind of value that is no plain tensor, as the C API's page shows.

#include "allocations.h"
#include "check.h"

#include <string.h>

/// test_values.py has the model.
const lapidary_model *values_model(void);

enum { Words, Parts, Extra, Counts, Scores };
enum { Shouted, MoreParts, SameExtra, Features, Classes };

static void setWords(lapidary_session *session, const char *first) {
  const char *texts[] = {first, "a\0b"};
  const int64_t shape[] = {2}, lengths[] = {(int64_t)strlen(first), 3};
  CHECK_OK(lapidary_set_string_input(session, Words, shape, 1, texts, lengths));
}

static void setOthers(lapidary_session *session) {
  static const float values[] = {1, 2, 3, 4, 5, 6};
  static const int64_t matrix[] = {3, 2};
  const char *keys[] = {"z", "x"};
  CHECK_OK(lapidary_start_sequence(session, Parts));
  CHECK_OK(lapidary_set_input_keys(session, Counts, LAPIDARY_STRING, 2, keys,
                                   sizeof keys));
  CHECK_OK(setVector(session, Counts, values, 2));
  CHECK_OK(lapidary_set_input(session, Scores, LAPIDARY_FLOAT32, matrix, 2,
                              values, sizeof values));
}

static void checkKinds(const lapidary_model *model) {
  int32_t kind, isOptional, keyDtype, dtype;
  CHECK(lapidary_input_count(model) == 5 && lapidary_output_count(model) == 5);
  CHECK_OK(lapidary_input_kind(model, Extra, &kind, &isOptional, &keyDtype));
  CHECK(kind == LAPIDARY_TENSOR && isOptional && keyDtype == 0);
  CHECK_OK(lapidary_output_kind(model, Classes, &kind, &isOptional, &keyDtype));
  CHECK(kind == LAPIDARY_MAP_SEQUENCE && !isOptional &&
        keyDtype == LAPIDARY_STRING);
  CHECK_OK(lapidary_input_info(model, Parts, NULL, &dtype, NULL, NULL));
  CHECK(dtype == LAPIDARY_FLOAT32);
}

static void checkStrings(lapidary_session *session) {
  const int64_t *shape, *lengths;
  const char *const *texts;
  CHECK_OK(lapidary_get_string_output(session, Shouted, &shape, NULL, &texts,
                                      &lengths));
  CHECK(shape[0] == 2 && strcmp(texts[0], "hey!") == 0);
  CHECK(lengths[1] == 4 && memcmp(texts[1], "a\0b!", 5) == 0);

  // An output may be the next input, and keeps its zero bytes.
  CHECK_OK(lapidary_set_input(session, Words, LAPIDARY_STRING, shape, 1, texts,
                              2 * (sizeof *texts + sizeof *lengths)));
  CHECK_OK(lapidary_run(session));
  texts = (const char *const *)firstOutput(session);
  CHECK(strcmp(texts[0], "hey!!") == 0 && memcmp(texts[1], "a\0b!!", 6) == 0);
}

static void checkSequence(lapidary_session *session) {
  float row[40];
  for (int64_t count = 0; count < 40; ++count) {
    row[count] = (float)count;
    CHECK_OK(lapidary_append_to_sequence(session, Parts, LAPIDARY_FLOAT32,
                                         &count, 1, row,
                                         count * (int64_t)sizeof *row));
  }
  CHECK_OK(lapidary_run(session));
  int64_t length;
  CHECK_OK(lapidary_get_sequence_length(session, MoreParts, &length));
  CHECK(length == 41);
  for (int64_t i = 0; i < length; ++i) {
    const int64_t *shape;
    int32_t rank;
    const void *data;
    CHECK_OK(lapidary_get_sequence_tensor(session, MoreParts, i, &shape, &rank,
                                          &data));
    CHECK(i < 40 ? rank == 1 && shape[0] == i &&
                       memcmp(data, row, i * sizeof *row) == 0
                 : rank == 2 && shape[0] == 3 && ((const float *)data)[5] == 6);
  }
}

static void checkOptional(lapidary_session *session) {
  static const float extra[] = {7, 8, 9};
  int32_t isPresent;
  const void *data;
  for (int round = 0; round < 3; ++round) {
    CHECK_OK(round == 1 ? setVector(session, Extra, extra, 3)
                        : lapidary_reset_input(session, Extra));
    CHECK_OK(lapidary_run(session));
    CHECK_OK(lapidary_output_present(session, SameExtra, &isPresent));
    int32_t status = lapidary_get_output(session, SameExtra, NULL, NULL, &data);
    CHECK(isPresent == (round == 1));
    CHECK(isPresent ? memcmp(data, (const char *)extra, sizeof extra) == 0
                    : status == LAPIDARY_ERROR_STATE);
  }
}

static void checkMaps(lapidary_session *session) {
  static const float features[] = {2, 0, 1};
  const int64_t *shape;
  int64_t count;
  const void *data;
  CHECK_OK(lapidary_get_output(session, Features, NULL, NULL, &data));
  for (int i = 0; i < 3; ++i)
    CHECK(((const float *)data)[i] == features[i]);
  CHECK_OK(lapidary_get_output_keys(session, Classes, &count, &data));
  CHECK(count == 2 && strcmp(((const char *const *)data)[1], "dog") == 0);
  CHECK_OK(lapidary_get_output(session, Classes, &shape, NULL, &data));
  CHECK(shape[0] == 3 && shape[1] == 2 && ((const float *)data)[3] == 4);
}

static void checkMemoryIsFlat(lapidary_session *session) {
  for (int run = 0; run < 500; ++run) {
    char word[1000];
    snprintf(word, sizeof word, "%0999d", run);
    setWords(session, word);
    CHECK_OK(lapidary_run(session));
    allocations = run == 0 ? 0 : allocations;
  }
  CHECK(allocations == 0);
}

int main(void) {
  checkKinds(values_model());
  lapidary_session *session;
  CHECK_OK(lapidary_session_create(values_model(), NULL, &session));
  setWords(session, "hey");
  setOthers(session);
  CHECK_OK(lapidary_run(session));
  checkStrings(session);
  checkMaps(session);
  checkOptional(session);
  checkSequence(session);
  checkMemoryIsFlat(session);
  lapidary_session_destroy(session);
  CHECK(alive == 0);
  return 0;
}
