// The contract between the public functions and a model's runtime.
//
// A program may hold models of many releases, and the linker keeps one copy of
// each public function, from any of them. So nothing in this file may change,
// except that the table may grow at its end.

#ifndef LAPIDARY_RUNTIME_DISPATCH_H
#define LAPIDARY_RUNTIME_DISPATCH_H

#include "runtime/include/lapidary.h"

/// Where a call that fails leaves its message.
typedef struct {
  char text[1024];
} Error;

typedef enum { Inputs, Outputs } Side;

/// A runtime's entry points. A pointer to one is the first field of every
/// model, session and call, so the handle that an entry is given is never null.
typedef struct Dispatch {
  /// The size of this table in the release that made it.
  size_t size;
  int32_t (*portCount)(const lapidary_model *, Side);
  int32_t (*requiredInputCount)(const lapidary_model *);
  int32_t (*portInfo)(const lapidary_model *, Side, int32_t, const char **,
                      int32_t *, const int64_t **, int32_t *, Error *);
  int32_t (*dimensionName)(const lapidary_model *, Side, int32_t, int32_t,
                           const char **, Error *);
  int32_t (*findPort)(const lapidary_model *, Side, const char *, int32_t *,
                      Error *);
  int32_t (*stepCount)(const lapidary_model *);
  int32_t (*createSession)(const lapidary_model *, const char *,
                           lapidary_session **, Error *);
  void (*destroySession)(lapidary_session *);
  int32_t (*sessionLevel)(const lapidary_session *);
  int32_t (*sessionThreads)(const lapidary_session *);
  int32_t (*setInput)(lapidary_session *, int32_t, int32_t, const int64_t *,
                      int32_t, const void *, int64_t, Error *);
  int32_t (*inputBuffer)(lapidary_session *, int32_t, int32_t, const int64_t *,
                         int32_t, void **, Error *);
  int32_t (*resetInput)(lapidary_session *, int32_t, Error *);
  int32_t (*setOutput)(lapidary_session *, int32_t, void *, int64_t, Error *);
  int32_t (*runSession)(lapidary_session *, Error *);
  int32_t (*getOutput)(lapidary_session *, int32_t, const int64_t **, int32_t *,
                       const void **, Error *);
  int32_t (*getStepProfile)(const lapidary_session *, int32_t, const char **,
                            int64_t *, int64_t *, int64_t *, Error *);
  // These are NULL for a target that has no device.
  int32_t (*sessionDevice)(const lapidary_session *);
  int32_t (*describeDevice)(const lapidary_session *, const char **, Error *);
  int32_t (*setDeviceInput)(lapidary_session *, int32_t, int32_t,
                            const int64_t *, int32_t, const void *, int64_t,
                            Error *);
  int32_t (*setDeviceOutput)(lapidary_session *, int32_t, void *, int64_t,
                             Error *);
  int32_t (*getDeviceOutput)(lapidary_session *, int32_t, const int64_t **,
                             int32_t *, const void **, Error *);
  int32_t (*setStream)(lapidary_session *, void *, Error *);
  int32_t (*resetStream)(lapidary_session *, Error *);
  int32_t (*synchronize)(lapidary_session *, Error *);
  // These are for every target again.
  int32_t (*portKind)(const lapidary_model *, Side, int32_t, int32_t *,
                      int32_t *, int32_t *, Error *);
  int32_t (*setStringInput)(lapidary_session *, int32_t, const int64_t *,
                            int32_t, const char *const *, const int64_t *,
                            Error *);
  int32_t (*getStringOutput)(lapidary_session *, int32_t, const int64_t **,
                             int32_t *, const char *const **, const int64_t **,
                             Error *);
  int32_t (*startSequence)(lapidary_session *, int32_t, Error *);
  int32_t (*appendToSequence)(lapidary_session *, int32_t, int32_t,
                              const int64_t *, int32_t, const void *, int64_t,
                              Error *);
  int32_t (*getSequenceLength)(lapidary_session *, int32_t, int64_t *, Error *);
  int32_t (*getSequenceTensor)(lapidary_session *, int32_t, int64_t,
                               const int64_t **, int32_t *, const void **,
                               Error *);
  int32_t (*setInputKeys)(lapidary_session *, int32_t, int32_t, int64_t,
                          const void *, int64_t, Error *);
  int32_t (*getOutputKeys)(lapidary_session *, int32_t, int64_t *,
                           const void **, Error *);
  int32_t (*outputPresent)(lapidary_session *, int32_t, int32_t *, Error *);
  // These are only in the table that a `lapidary_call` points to.
  int32_t (*callPortCount)(const lapidary_call *, Side);
  int32_t (*callInput)(lapidary_call *, int32_t, int32_t *, const int64_t **,
                       int32_t *, const void **, Error *);
  int32_t (*callAttribute)(lapidary_call *, const char *, int32_t *,
                           const int64_t **, int32_t *, const void **, Error *);
  int32_t (*callOutput)(lapidary_call *, int32_t, int32_t, const int64_t *,
                        int32_t, void **, Error *);
  int32_t (*callOutputString)(lapidary_call *, int32_t, int64_t, const char *,
                              int64_t, Error *);
  int32_t (*callFail)(lapidary_call *, const char *, Error *);
  // These are for every target.
  int32_t (*setCancelled)(lapidary_session *, int32_t, Error *);
  int32_t (*getModelText)(const lapidary_model *, int32_t, const char **,
                          int64_t *, Error *);
  int32_t (*getModelVersion)(const lapidary_model *, int64_t *, Error *);
  int32_t (*metadataCount)(const lapidary_model *);
  int32_t (*getMetadata)(const lapidary_model *, int32_t, const char **,
                         int64_t *, const char **, int64_t *, Error *);
  int32_t (*findMetadata)(const lapidary_model *, const char *, int32_t *,
                          Error *);
  int32_t (*getLaunches)(const lapidary_session *, int64_t *, const int64_t **,
                         Error *);
  int32_t (*stateCount)(const lapidary_model *);
  int32_t (*stateInfo)(const lapidary_model *, int32_t, const char **,
                       int32_t *, const int64_t **, int32_t *, int32_t *,
                       Error *);
  int32_t (*findState)(const lapidary_model *, const char *, int32_t *,
                       Error *);
  int32_t (*resetState)(lapidary_session *, Error *);
  int32_t (*truncateState)(lapidary_session *, int64_t, Error *);
  int32_t (*getStateLength)(const lapidary_session *, int64_t *, Error *);
  int32_t (*getState)(lapidary_session *, int32_t, const int64_t **, int32_t *,
                      const void **, Error *);
  int32_t (*setState)(lapidary_session *, int32_t, int32_t, const int64_t *,
                      int32_t, const void *, int64_t, Error *);
} Dispatch;

#endif // LAPIDARY_RUNTIME_DISPATCH_H
