// Questions about a model, answered from its descriptor.

#ifndef LAPIDARY_RUNTIME_CORE_MODEL_H
#define LAPIDARY_RUNTIME_CORE_MODEL_H

#include "runtime/descriptor.h"
#include "runtime/dispatch.h"

#include <stdbool.h>

static inline const char *nounOf(Side side) {
  return side == Inputs ? "input" : "output";
}

static inline bool hasKeys(const lapidary_port *port) {
  return port->kind == LAPIDARY_MAP || port->kind == LAPIDARY_MAP_SEQUENCE;
}

/// Whether the last part of the port tells the shapes of its tensors.
static inline bool hasRows(const lapidary_port *port) {
  return port->kind == LAPIDARY_SEQUENCE || port->type->rank < 0;
}

/// The last part of a port: its tensor, its values or its sequence's rows.
static inline int64_t lastPart(const lapidary_port *port) {
  return port->part + (hasKeys(port) || hasRows(port));
}

/// Returns NULL, with a message, if there is no such port.
const lapidary_port *portAt(const lapidary_model *model, Side side,
                            int32_t index, Error *error);

/// What a call asks of a port: its tensor or a map's values, a map's keys, or a
/// sequence's tensors.
typedef enum { Values, Keys, Tensors } Aspect;

/// As `portAt`, but the port must also have `aspect`.
const lapidary_port *portWith(Aspect aspect, const lapidary_model *model,
                              Side side, int32_t index, Error *error);

/// What a port of `kind` holds, and the functions for it.
const char *describeUse(Side side, int64_t kind);

int32_t portKind(const lapidary_model *model, Side side, int32_t index,
                 int32_t *kind, int32_t *isOptional, int32_t *keyDtype,
                 Error *error);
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

#endif // LAPIDARY_RUNTIME_CORE_MODEL_H
