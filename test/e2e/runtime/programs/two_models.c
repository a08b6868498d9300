// Uses two models, whichever library the public functions come from.

#include "check.h"

#include <string.h>

const lapidary_model *cache_model(void);
const lapidary_model *divide_model(void);

static void checkModel(const lapidary_model *model, const char *firstInput,
                       float expected) {
  lapidary_session *session;
  CHECK_OK(lapidary_session_create(model, NULL, &session));
  CHECK(lapidary_run(session) == LAPIDARY_ERROR_STATE);
  CHECK(strstr(lapidary_last_error(), firstInput) != NULL);

  const float six = 6, two = 2;
  CHECK_OK(setVector(session, 0, &six, 1));
  CHECK_OK(setVector(session, 1, &two, 1));
  CHECK_OK(lapidary_run(session));
  CHECK(*firstOutput(session) == expected);
  lapidary_session_destroy(session);
}

int main(void) {
  checkModel(cache_model(), "'past'", 6);
  checkModel(divide_model(), "'x'", 3);
  return 0;
}
