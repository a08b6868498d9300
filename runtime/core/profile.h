// What the steps of a session's latest run took.

#ifndef LAPIDARY_RUNTIME_CORE_PROFILE_H
#define LAPIDARY_RUNTIME_CORE_PROFILE_H

#include "runtime/dispatch.h"

typedef struct {
  int64_t nanoseconds, flops, bytes;
} StepProfile;

typedef struct Profile {
  /// When the run started, by `osNanoseconds`.
  int64_t start;
  int64_t launchCount;
  /// As lapidary_get_launches() gives them.
  int64_t launches[LAPIDARY_MAX_LAUNCHES][3];
  StepProfile steps[];
} Profile;

/// Returns memory for `osFree`, or NULL.
Profile *createProfile(const lapidary_model *model);

/// Forgets the last run.
void restartProfile(Profile *profile, const lapidary_model *model);

/// `start` is by `osNanoseconds`.
void noteLaunch(Profile *profile, int64_t step, int64_t start,
                int64_t nanoseconds);

int32_t getStepProfile(const lapidary_session *session, int32_t index,
                       const char **nodes, int64_t *nanoseconds, int64_t *flops,
                       int64_t *bytes, Error *error);
int32_t getLaunches(const lapidary_session *session, int64_t *count,
                    const int64_t **rows, Error *error);

#endif // LAPIDARY_RUNTIME_CORE_PROFILE_H
