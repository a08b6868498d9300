#include "runtime/core/preparation.h"
#include "runtime/core/model.h"
#include "runtime/core/session.h"
#include "runtime/core/tensor.h"
#include "runtime/core/texts.h"
#include "runtime/error.h"

#include <string.h>

enum { Unbound = -1 };

static bool isAbsent(const lapidary_session *session,
                     const lapidary_port *port) {
  return port->isOptional && !session->inputs[port->part].isSet &&
         !session->inputs[lastPart(port)].isSet;
}

static void unbindSizes(lapidary_session *session) {
  const lapidary_model *model = session->model;
  for (int64_t i = 0; i < model->inputCount; ++i)
    for (int64_t axis = 0; axis < model->inputs[i].rank; ++axis)
      if (model->inputs[i].slots[axis] >= 0)
        session->sizes[model->inputs[i].slots[axis]] = Unbound;
}

/// The first part that is set and has a dimension in `slot`. There must be one.
static const lapidary_part *firstPartWith(const lapidary_session *session,
                                          int64_t slot) {
  for (int64_t i = 0;; ++i) {
    const lapidary_part *part = &session->model->inputs[i];
    for (int64_t axis = 0; axis < part->rank; ++axis)
      if (session->inputs[i].isSet && part->slots[axis] == slot)
        return part;
  }
}

static int32_t bindSizes(lapidary_session *session, int64_t index,
                         Error *error) {
  const lapidary_part *part = &session->model->inputs[index];
  for (int64_t axis = 0; axis < part->rank; ++axis) {
    int64_t slot = part->slots[axis], size = session->inputs[index].shape[axis];
    if (slot < 0)
      continue;
    if (session->sizes[slot] != Unbound && session->sizes[slot] != size)
      return fail(error, LAPIDARY_ERROR_TENSOR,
                  "dimension '%s' is %" PRId64 " in input '%s', but %" PRId64
                  " on axis %" PRId64 " of input '%s'; they must be equal",
                  part->dimensionNames[axis], session->sizes[slot],
                  firstPartWith(session, slot)->name, size, axis, part->name);
    session->sizes[slot] = size;
  }
  return LAPIDARY_OK;
}

static int32_t failAsUnset(const lapidary_port *port, Error *error) {
  fail(error, LAPIDARY_ERROR_STATE, "input '%s' is not set; ",
       port->type->name);
  if (port->kind == LAPIDARY_TENSOR) {
    append(error, "give lapidary_set_input() a ");
    appendDeclaredType(error, port->type);
  } else {
    append(error, "it holds %s", describeUse(Inputs, port->kind));
  }
  return LAPIDARY_ERROR_STATE;
}

static int32_t preparePart(lapidary_session *session, const lapidary_port *port,
                           int64_t index, Error *error) {
  const Input *input = &session->inputs[index];
  if (!input->isSet)
    return failAsUnset(port, error);
  int32_t status = bindSizes(session, index, error);
  bool hasTexts = session->model->inputs[index].dtype == LAPIDARY_STRING &&
                  input->textBytes >= 0;
  return status == LAPIDARY_OK && hasTexts ? numberTexts(session, index, error)
                                           : status;
}

/// Gives a part of an absent value zeros, in a shape that agrees with the other
/// inputs. Where that is open, a tensor has the size 1, and all else is empty.
static int32_t prepareStandIn(lapidary_session *session,
                              const lapidary_port *port, int64_t index,
                              Error *error) {
  const lapidary_part *part = &session->model->inputs[index];
  Input *input = &session->inputs[index];
  for (int64_t axis = 0; axis < part->rank; ++axis) {
    int64_t slot = part->slots[axis];
    if (slot >= 0 && session->sizes[slot] == Unbound)
      session->sizes[slot] = port->kind == LAPIDARY_TENSOR;
    input->shape[axis] = slot >= 0 ? session->sizes[slot] : part->shape[axis];
  }
  int64_t bytes = tensorBytes(part->dtype, input->shape, part->rank);
  int32_t status = extendInput(part, &input->derived, bytes, 0, error);
  if (status != LAPIDARY_OK)
    return status;
  bindPart(session, index, input->shape, Host,
           memset(input->derived.data, 0, bytes));
  input->isSet = false;
  return LAPIDARY_OK;
}

static int32_t preparePort(lapidary_session *session, const lapidary_port *port,
                           bool isPresent, Error *error) {
  static const int64_t flags[] = {0, 1};
  if (port->isOptional)
    bindPart(session, port->part - 1, NULL, Host, &flags[isPresent]);
  int32_t status = LAPIDARY_OK;
  for (int64_t i = port->part; i <= lastPart(port) && status == LAPIDARY_OK;
       ++i)
    status = isPresent ? preparePart(session, port, i, error)
                       : prepareStandIn(session, port, i, error);
  return status;
}

/// Prepares the inputs that are present, or else the others.
static int32_t preparePorts(lapidary_session *session, bool present,
                            Error *error) {
  const lapidary_ports *inputs = &session->model->inputPorts;
  int32_t status = LAPIDARY_OK;
  for (int64_t i = 0; i < inputs->count && status == LAPIDARY_OK; ++i)
    if (isAbsent(session, &inputs->ports[i]) != present)
      status = preparePort(session, &inputs->ports[i], present, error);
  return status;
}

int32_t prepareInputs(lapidary_session *session, Error *error) {
  unbindSizes(session);
  rewindStringTable(&session->strings);
  int32_t status = preparePorts(session, true, error);
  return status != LAPIDARY_OK ? status : preparePorts(session, false, error);
}
