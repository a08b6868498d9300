// Stops a Loop that would never end, from another thread.

#define _GNU_SOURCE

#include "test/e2e/runtime/programs/check.h"

#include <pthread.h>
#include <unistd.h>

/// Takes a count of steps, and a number. It gives the number.
const lapidary_model *endless_model(void);

static void *cancelSoon(void *session) {
  usleep(20000);
  CHECK_OK(lapidary_cancel(session));
  return NULL;
}

int main(void) {
  alarm(100);
  lapidary_session *session;
  int64_t steps = 0;
  const float x = 1;
  CHECK_OK(lapidary_session_create(endless_model(), NULL, &session));
  CHECK_OK(lapidary_set_input(session, 0, LAPIDARY_INT64, NULL, 0, &steps,
                              sizeof steps));
  CHECK_OK(setVector(session, 1, &x, 1));
  for (int i = 0; i < 3; ++i) {
    steps = INT64_MAX;
    pthread_t timer;
    CHECK(pthread_create(&timer, NULL, cancelSoon, session) == 0);
    CHECK(lapidary_run(session) == LAPIDARY_ERROR_CANCELLED);
    pthread_join(timer, NULL);

    steps = 2;
    CHECK(lapidary_run(session) == LAPIDARY_ERROR_CANCELLED);
    CHECK_OK(lapidary_resume(session));
    CHECK_OK(lapidary_run(session));
    CHECK(*firstOutput(session) == x);
  }
  CHECK(lapidary_cancel(NULL) == LAPIDARY_ERROR_ARGUMENT);
  lapidary_session_destroy(session);
  return 0;
}
