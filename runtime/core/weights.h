// Weights that are in a file. Only a model that has such is linked with this.

#ifndef LAPIDARY_RUNTIME_CORE_WEIGHTS_H
#define LAPIDARY_RUNTIME_CORE_WEIGHTS_H

#include "runtime/core/options.h"

typedef struct WeightsLoader {
  /// Sets `session->weights`, which is then to be unmapped.
  int32_t (*map)(lapidary_session *session, const Options *options,
                 Error *error);
  void (*unmap)(lapidary_session *session);
} WeightsLoader;

extern const WeightsLoader weightsLoader;

#endif // LAPIDARY_RUNTIME_CORE_WEIGHTS_H
