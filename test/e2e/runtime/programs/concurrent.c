// Runs sessions at once, each with workers and an error message of its own.

#include "check.h"

#include <pthread.h>
#include <string.h>

/// z = x / y
const lapidary_model *divide_model(void);

#ifdef EMULATED
enum { Sessions = 4, Runs = 10, Count = 303 };
#else
enum { Sessions = 16, Runs = 20, Count = 100003 };
#endif

typedef struct {
  pthread_t thread;
  int number;
  float x[Count], y[Count];
} Caller;

static void *call(void *argument) {
  Caller *caller = argument;
  lapidary_session *session;
  CHECK_OK(lapidary_session_create(divide_model(), "threads=3", &session));
  CHECK(lapidary_reset_input(session, 100 + caller->number) != LAPIDARY_OK);
  CHECK_OK(setVector(session, 0, caller->x, Count));
  CHECK_OK(setVector(session, 1, caller->y, Count));

  for (int run = 0; run < Runs; ++run) {
    for (int i = 0; i < Count; ++i) {
      caller->x[i] = (float)(i + run);
      caller->y[i] = (float)(caller->number + 1);
    }
    CHECK_OK(lapidary_run(session));
    const float *z = firstOutput(session);
    for (int i = 0; i < Count; ++i)
      CHECK(z[i] == caller->x[i] / caller->y[i]);
  }

  char own[32];
  snprintf(own, sizeof own, "no input %d", 100 + caller->number);
  CHECK(strstr(lapidary_last_error(), own) != NULL);
  lapidary_session_destroy(session);
  return NULL;
}

int main(void) {
  static Caller callers[Sessions];
  for (int i = 0; i < Sessions; ++i) {
    callers[i].number = i;
    CHECK(pthread_create(&callers[i].thread, NULL, call, &callers[i]) == 0);
  }
  for (int i = 0; i < Sessions; ++i)
    pthread_join(callers[i].thread, NULL);
  CHECK(*lapidary_last_error() == '\0');
  return 0;
}
