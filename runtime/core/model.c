#include "runtime/core/model.h"
#include "runtime/error.h"

#include <string.h>

static const lapidary_ports *portsOf(const lapidary_model *model, Side side) {
  return side == Inputs ? &model->inputPorts : &model->outputPorts;
}

static const lapidary_part *typeAt(const lapidary_model *model, Side side,
                                   int32_t index) {
  return portsOf(model, side)->ports[index].type;
}

int32_t portCount(const lapidary_model *model, Side side) {
  return (int32_t)portsOf(model, side)->count;
}

int32_t requiredInputCount(const lapidary_model *model) {
  int32_t count = 0;
  while (count < portCount(model, Inputs) &&
         typeAt(model, Inputs, count)->defaultOffset < 0)
    ++count;
  return count;
}

int32_t stepCount(const lapidary_model *model) {
  return (int32_t)model->stepCount;
}

static void appendPorts(Error *error, const lapidary_model *model, Side side) {
  append(error, "; the model has %s", portCount(model, side) ? "" : "none");
  for (int32_t i = 0; i < portCount(model, side); ++i)
    append(error, "%s%d '%s'", i ? ", " : "", i, typeAt(model, side, i)->name);
}

const lapidary_port *portAt(const lapidary_model *model, Side side,
                            int32_t index, Error *error) {
  if (index >= 0 && index < portCount(model, side))
    return &portsOf(model, side)->ports[index];
  fail(error, LAPIDARY_ERROR_ARGUMENT, "there is no %s %d", nounOf(side),
       index);
  appendPorts(error, model, side);
  return NULL;
}

const char *describeUse(Side side, int64_t kind) {
  if (kind == LAPIDARY_TENSOR)
    return side == Inputs ? "a tensor, for lapidary_set_input()"
                          : "a tensor, for lapidary_get_output()";
  if (kind == LAPIDARY_SEQUENCE)
    return side == Inputs ? "a sequence, for lapidary_start_sequence() and "
                            "lapidary_append_to_sequence()"
                          : "a sequence, for lapidary_get_sequence_tensor()";
  return side == Inputs ? "keys and values, for lapidary_set_input_keys() and "
                          "lapidary_set_input()"
                        : "keys and values, for lapidary_get_output_keys() and "
                          "lapidary_get_output()";
}

const lapidary_port *portWith(Aspect aspect, const lapidary_model *model,
                              Side side, int32_t index, Error *error) {
  const lapidary_port *port = portAt(model, side, index, error);
  if (!port)
    return NULL;
  bool isSequence = port->kind == LAPIDARY_SEQUENCE;
  if (aspect == Keys ? hasKeys(port) : isSequence == (aspect == Tensors))
    return port;
  fail(error, LAPIDARY_ERROR_ARGUMENT, "%s '%s' holds %s", nounOf(side),
       port->type->name, describeUse(side, port->kind));
  return NULL;
}

int32_t portKind(const lapidary_model *model, Side side, int32_t index,
                 int32_t *kind, int32_t *isOptional, int32_t *keyDtype,
                 Error *error) {
  const lapidary_port *port = portAt(model, side, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  const lapidary_part *parts = side == Inputs ? model->inputs : model->outputs;
  if (kind)
    *kind = (int32_t)port->kind;
  if (isOptional)
    *isOptional = (int32_t)port->isOptional;
  if (keyDtype)
    *keyDtype = hasKeys(port) ? (int32_t)parts[port->part].dtype : 0;
  return LAPIDARY_OK;
}

int32_t portInfo(const lapidary_model *model, Side side, int32_t index,
                 const char **name, int32_t *dtype, const int64_t **shape,
                 int32_t *rank, Error *error) {
  const lapidary_port *port = portAt(model, side, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  if (name)
    *name = port->type->name;
  if (dtype)
    *dtype = (int32_t)port->type->dtype;
  if (shape)
    *shape = port->type->shape;
  if (rank)
    *rank = (int32_t)port->type->rank;
  return LAPIDARY_OK;
}

int32_t dimensionName(const lapidary_model *model, Side side, int32_t index,
                      int32_t axis, const char **name, Error *error) {
  const lapidary_port *port = portAt(model, side, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  if (axis < 0 || axis >= port->type->rank)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "%s '%s' has rank %" PRId64 ", so it has no axis %d",
                nounOf(side), port->type->name, port->type->rank, axis);
  if (!name)
    return fail(error, LAPIDARY_ERROR_ARGUMENT, "'name' is NULL");
  *name = port->type->dimensionNames[axis];
  return LAPIDARY_OK;
}

int32_t findPort(const lapidary_model *model, Side side, const char *name,
                 int32_t *index, Error *error) {
  if (!name || !index)
    return fail(error, LAPIDARY_ERROR_ARGUMENT, "'name' or 'index' is NULL");
  for (int32_t i = 0; i < portCount(model, side); ++i) {
    if (strcmp(typeAt(model, side, i)->name, name) == 0) {
      *index = i;
      return LAPIDARY_OK;
    }
  }
  fail(error, LAPIDARY_ERROR_ARGUMENT, "there is no %s '%s'", nounOf(side),
       name);
  appendPorts(error, model, side);
  return LAPIDARY_ERROR_ARGUMENT;
}
