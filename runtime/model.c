#include "runtime/model.h"
#include "runtime/error.h"

#include <string.h>

static const char *nounOf(Side side) {
  return side == Inputs ? "input" : "output";
}

static const lapidary_port *portsOf(const lapidary_model *model, Side side) {
  return side == Inputs ? model->inputs : model->outputs;
}

int32_t portCount(const lapidary_model *model, Side side) {
  return (int32_t)(side == Inputs ? model->inputCount : model->outputCount);
}

int32_t requiredInputCount(const lapidary_model *model) {
  int32_t count = 0;
  while (count < model->inputCount && model->inputs[count].defaultOffset < 0)
    ++count;
  return count;
}

int32_t stepCount(const lapidary_model *model) {
  return (int32_t)model->stepCount;
}

static void appendPorts(Error *error, const lapidary_model *model, Side side) {
  append(error, "; the model has %s", portCount(model, side) ? "" : "none");
  for (int32_t i = 0; i < portCount(model, side); ++i)
    append(error, "%s%d '%s'", i ? ", " : "", i, portsOf(model, side)[i].name);
}

const lapidary_port *portAt(const lapidary_model *model, Side side,
                            int32_t index, Error *error) {
  if (index >= 0 && index < portCount(model, side))
    return &portsOf(model, side)[index];
  fail(error, LAPIDARY_ERROR_ARGUMENT, "there is no %s %d", nounOf(side),
       index);
  appendPorts(error, model, side);
  return NULL;
}

int32_t portInfo(const lapidary_model *model, Side side, int32_t index,
                 const char **name, int32_t *dtype, const int64_t **shape,
                 int32_t *rank, Error *error) {
  const lapidary_port *port = portAt(model, side, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  if (name)
    *name = port->name;
  if (dtype)
    *dtype = (int32_t)port->dtype;
  if (shape)
    *shape = port->shape;
  if (rank)
    *rank = (int32_t)port->rank;
  return LAPIDARY_OK;
}

int32_t dimensionName(const lapidary_model *model, Side side, int32_t index,
                      int32_t axis, const char **name, Error *error) {
  const lapidary_port *port = portAt(model, side, index, error);
  if (!port)
    return LAPIDARY_ERROR_ARGUMENT;
  if (axis < 0 || axis >= port->rank)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "%s '%s' has rank %" PRId64 ", so it has no axis %d",
                nounOf(side), port->name, port->rank, axis);
  if (!name)
    return fail(error, LAPIDARY_ERROR_ARGUMENT, "'name' is NULL");
  *name = port->dimensionNames[axis];
  return LAPIDARY_OK;
}

int32_t findPort(const lapidary_model *model, Side side, const char *name,
                 int32_t *index, Error *error) {
  if (!name || !index)
    return fail(error, LAPIDARY_ERROR_ARGUMENT, "'name' or 'index' is NULL");
  for (int32_t i = 0; i < portCount(model, side); ++i) {
    if (strcmp(portsOf(model, side)[i].name, name) == 0) {
      *index = i;
      return LAPIDARY_OK;
    }
  }
  fail(error, LAPIDARY_ERROR_ARGUMENT, "there is no %s '%s'", nounOf(side),
       name);
  appendPorts(error, model, side);
  return LAPIDARY_ERROR_ARGUMENT;
}
