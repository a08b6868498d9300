#include "runtime/core/profile.h"
#include "runtime/core/session.h"
#include "runtime/error.h"
#include "runtime/os/os.h"

#include <string.h>

Profile *createProfile(const lapidary_model *model) {
  // The pages of the launches cost nothing until they are touched.
  Profile *profile =
      osAllocate(sizeof *profile + model->stepCount * sizeof(StepProfile));
  if (profile)
    restartProfile(profile, model);
  return profile;
}

void restartProfile(Profile *profile, const lapidary_model *model) {
  memset(profile->steps, 0, model->stepCount * sizeof(StepProfile));
  profile->launchCount = 0;
  profile->start = osNanoseconds();
}

void noteLaunch(Profile *profile, int64_t step, int64_t start,
                int64_t nanoseconds) {
  profile->steps[step].nanoseconds += nanoseconds;
  if (profile->launchCount == LAPIDARY_MAX_LAUNCHES)
    return;
  int64_t *row = profile->launches[profile->launchCount++];
  row[0] = step;
  row[1] = start - profile->start;
  row[2] = nanoseconds;
}

static int32_t failAsUnprofiled(Error *error) {
  return fail(error, LAPIDARY_ERROR_STATE,
              "the session keeps no profile; create it with profile=1");
}

int32_t getStepProfile(const lapidary_session *session, int32_t index,
                       const char **nodes, int64_t *nanoseconds, int64_t *flops,
                       int64_t *bytes, Error *error) {
  const lapidary_model *model = session->model;
  if (!session->profile)
    return failAsUnprofiled(error);
  if (index < 0 || index >= model->stepCount)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "there is no step %d; the model has %" PRId64, index,
                model->stepCount);
  const StepProfile *step = &session->profile->steps[index];
  if (nodes)
    *nodes = model->steps[index].nodes;
  if (nanoseconds)
    *nanoseconds = step->nanoseconds;
  if (flops)
    *flops = step->flops;
  if (bytes)
    *bytes = step->bytes;
  return LAPIDARY_OK;
}

int32_t getLaunches(const lapidary_session *session, int64_t *count,
                    const int64_t **rows, Error *error) {
  if (!session->profile)
    return failAsUnprofiled(error);
  if (count)
    *count = session->profile->launchCount;
  if (rows)
    *rows = session->profile->launches[0];
  return LAPIDARY_OK;
}
