// The public function for the timeline of a run.

#include "runtime/api/forwarding.h"

PUBLIC int32_t lapidary_get_launches(const lapidary_session *session,
                                     int64_t *count, const int64_t **rows) {
  return CALL(getLaunches, session, count, rows);
}
