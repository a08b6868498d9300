// Feeds an output back as a KV cache is, and counts the allocations.

#include "allocations.h"
#include "check.h"

/// present = Concat(past, token)
const lapidary_model *cache_model(void);

enum { Steps = 300 };

static void generate(lapidary_session *session) {
  const float *past = NULL;
  for (int step = 0; step < Steps; ++step) {
    float token = (float)step;
    CHECK_OK(setVector(session, 0, past, step));
    CHECK_OK(setVector(session, 1, &token, 1));
    CHECK_OK(lapidary_run(session));
    const float *present = firstOutput(session);
    CHECK(present != past);
    for (int i = 0; i <= step; ++i)
      CHECK(present[i] == (float)i);
    past = present;
  }
}

int main(void) {
  lapidary_session *session;
  CHECK_OK(lapidary_session_create(cache_model(), NULL, &session));
  generate(session);
  CHECK(allocations > 0 && allocations < Steps / 5);

  allocations = 0;
  generate(session);
  CHECK(allocations == 0);
  lapidary_session_destroy(session);
  CHECK(alive == 0);
  return 0;
}
