// Calls the public functions on a model of a release that had none of them.

#include "check.h"

int main(void) {
  static const size_t emptyTable = sizeof(size_t);
  static const size_t *const fields = &emptyTable;
  const lapidary_model *model = (const lapidary_model *)&fields;

  lapidary_session *session;
  CHECK(lapidary_input_count(model) == -1);
  CHECK(lapidary_session_create(model, NULL, &session) ==
        LAPIDARY_ERROR_UNSUPPORTED);
  CHECK(session == NULL);
  CHECK(lapidary_metadata_count(model) == -1);
  CHECK(lapidary_get_model_text(model, LAPIDARY_DOMAIN, NULL, NULL) ==
        LAPIDARY_ERROR_UNSUPPORTED);
  CHECK(lapidary_state_count(model) == 0);
  CHECK(lapidary_state_count(NULL) == -1);
  CHECK(lapidary_reset_state((lapidary_session *)&fields) ==
        LAPIDARY_ERROR_UNSUPPORTED);
  return 0;
}
