// Puts a session through errors, failed allocations or a long life, as its
// argument says. The model is BUSY of test_runtime.py.

#define _GNU_SOURCE

#include "test/e2e/runtime/programs/allocations.h"
#include "test/e2e/runtime/programs/check.h"

#include <malloc.h>
#include <string.h>

const lapidary_model *busy_model(void);

enum { Numbers, Index, Texts, Items };
enum { Stacked, Picked, Joined, Longer };
enum { Large = 1 << 17 };

static float numbers[Large];

/// A step that fails for memory must work when it is tried again.
#define TRY(call)                                                              \
  do {                                                                         \
    int32_t status = (call);                                                   \
    if (status != LAPIDARY_OK) {                                               \
      CHECK(status == LAPIDARY_ERROR_MEMORY && doomedAllocation != 0);         \
      CHECK_OK(call);                                                          \
    }                                                                          \
  } while (0)

static lapidary_session *create(void) {
  lapidary_session *session;
  TRY(lapidary_session_create(busy_model(), "threads=3", &session));
  return session;
}

static void setIndex(lapidary_session *session, int64_t index) {
  void *place;
  TRY(lapidary_input_buffer(session, Index, LAPIDARY_INT64, NULL, 0, &place));
  memcpy(place, &index, sizeof index);
}

static void setInputs(lapidary_session *session, int64_t count,
                      const char *text) {
  const int64_t one = 1;
  TRY(setVector(session, Numbers, numbers, count));
  setIndex(session, count - 1);
  TRY(lapidary_set_string_input(session, Texts, &one, 1, &text, NULL));
  TRY(lapidary_start_sequence(session, Items));
  for (int i = 0; i < 2; ++i)
    TRY(lapidary_append_to_sequence(session, Items, LAPIDARY_FLOAT32, &count, 1,
                                    numbers, 4 * count));
}

static void checkRun(lapidary_session *session, int64_t count, int number) {
  char text[32], doubled[64];
  snprintf(text, sizeof text, "text %d", number);
  snprintf(doubled, sizeof doubled, "%s%s", text, text);
  setInputs(session, count, text);
  TRY(lapidary_run(session));

  const void *picked;
  const char *const *joined;
  int64_t length;
  CHECK(firstOutput(session)[3 * count - 1] == 8 * numbers[count - 1]);
  CHECK_OK(lapidary_get_output(session, Picked, NULL, NULL, &picked));
  CHECK(*(const float *)picked == numbers[count - 1]);
  CHECK_OK(
      lapidary_get_string_output(session, Joined, NULL, NULL, &joined, NULL));
  CHECK(strcmp(joined[0], doubled) == 0);
  CHECK_OK(lapidary_get_sequence_length(session, Longer, &length));
  CHECK(length == 3);
}

static void failEachAllocation(int64_t large) {
  for (doomedAllocation = 1;; ++doomedAllocation) {
    allocations = 0;
    lapidary_session *session = create();
    checkRun(session, 3, 1);
    checkRun(session, large, 2);
    lapidary_session_destroy(session);
    CHECK(alive == 0);
    if (allocations < doomedAllocation)
      break;
  }
  printf("%d\n", allocations);
}

static void recoverFromEachError(void) {
  lapidary_session *session = create();
  CHECK(lapidary_run(session) == LAPIDARY_ERROR_STATE);
  checkRun(session, 5, 1);

  setIndex(session, 5);
  CHECK(lapidary_run(session) == LAPIDARY_ERROR_DATA);
  CHECK(lapidary_get_output(session, 0, NULL, NULL, NULL) ==
        LAPIDARY_ERROR_STATE);
  checkRun(session, 6, 2);

  CHECK(setVector(session, Index, numbers, 1) == LAPIDARY_ERROR_TENSOR);
  CHECK(setVector(session, 9, numbers, 1) == LAPIDARY_ERROR_ARGUMENT);
  checkRun(session, 7, 3);

  float tooSmall[1];
  CHECK_OK(lapidary_set_output(session, Stacked, tooSmall, sizeof tooSmall));
  CHECK(lapidary_run(session) == LAPIDARY_ERROR_TENSOR);
  CHECK_OK(lapidary_set_output(session, Stacked, NULL, 0));
  checkRun(session, 8, 4);

  CHECK_OK(lapidary_cancel(session));
  CHECK(lapidary_run(session) == LAPIDARY_ERROR_CANCELLED);
  CHECK_OK(lapidary_resume(session));
  checkRun(session, 9, 5);
  lapidary_session_destroy(session);
  CHECK(alive == 0);
}

static long countResidentPages(void) {
  char line[128];
  FILE *file = fopen("/proc/self/statm", "r");
  CHECK(file && fgets(line, sizeof line, file));
  fclose(file);
  return strtol(strchr(line, ' '), NULL, 10);
}

/// Every run has a new text, and one in a hundred wakes the workers.
static void endure(void) {
  lapidary_session *session = create();
  int settled = 0;
  for (int run = 0; run < 100000; ++run) {
    checkRun(session, run % 100 == 0 ? Large : 1 + run % 7, 100000 + run);
    if (run == 1000)
      settled = allocations;
  }
  CHECK(allocations == settled);
  lapidary_session_destroy(session);

  long pages = 0;
  for (int cycle = 0; cycle < 10000; ++cycle) {
    session = create();
    checkRun(session, cycle % 10 == 0 ? Large : 3, cycle);
    lapidary_session_destroy(session);
    CHECK(alive == 0);
    if (cycle % 1000 != 999)
      continue;
    malloc_trim(0);
    pages = pages ? pages : countResidentPages();
    // A leak of one page for each worker would take 2,000 by the next check.
    CHECK(countResidentPages() < pages + 1000);
  }
}

int main(int argc, char **argv) {
  CHECK(argc >= 2);
  for (int i = 0; i < Large; ++i)
    numbers[i] = (float)(i + 1);
  if (strcmp(argv[1], "allocations") == 0)
    failEachAllocation(argc > 2 ? strtol(argv[2], NULL, 10) : Large);
  else if (strcmp(argv[1], "errors") == 0)
    recoverFromEachError();
  else
    endure();
  return 0;
}
