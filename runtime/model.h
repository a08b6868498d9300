// Questions about a model, answered from its descriptor.

#ifndef LAPIDARY_RUNTIME_MODEL_H
#define LAPIDARY_RUNTIME_MODEL_H

#include "runtime/descriptor.h"
#include "runtime/dispatch.h"

/// Returns NULL, with a message, if there is no such port.
const lapidary_port *portAt(const lapidary_model *model, Side side,
                            int32_t index, Error *error);

int32_t portCount(const lapidary_model *model, Side side);
int32_t requiredInputCount(const lapidary_model *model);
int32_t portInfo(const lapidary_model *model, Side side, int32_t index,
                 const char **name, int32_t *dtype, const int64_t **shape,
                 int32_t *rank, Error *error);
int32_t dimensionName(const lapidary_model *model, Side side, int32_t index,
                      int32_t axis, const char **name, Error *error);
int32_t findPort(const lapidary_model *model, Side side, const char *name,
                 int32_t *index, Error *error);
int32_t stepCount(const lapidary_model *model);

#endif // LAPIDARY_RUNTIME_MODEL_H
