// Calling the application's function for a node that --extern-op binds, and the
// lapidary_call_* functions that it calls back.

#include "runtime/core/model.h"
#include "runtime/core/tensor.h"
#include "runtime/core/texts.h"
#include "runtime/error.h"
#include "runtime/ops/call.h"
#include "runtime/ops/payloads.h"

#include <string.h>

/// The scratch memory. The outputs that the session holds have a slot each.
enum { DataSlot, SpellingSlot, FirstHeldSlot };

/// An output that the function has asked for, or else zeros.
typedef struct {
  void *data;
  int64_t count;
} Given;

struct lapidary_call {
  /// First in every release.
  const Dispatch *dispatch;
  const Call *call;
  lapidary_extern_payload header;
  Text ports;
  const char *symbol;
  /// By operand: the elements as the function sees them, and the outputs.
  const void **inputData;
  Given *outputs;
  /// The latest failure.
  Error message;
};

static lapidary_extern_port portAtPlace(const lapidary_call *self, Side side,
                                        int64_t index) {
  lapidary_extern_port port;
  int64_t place = side == Inputs ? index : self->header.inputCount + index;
  memcpy(&port, self->ports.bytes + place * sizeof port, sizeof port);
  return port;
}

static int32_t callPortCount(const lapidary_call *self, Side side) {
  return (int32_t)(side == Inputs ? self->header.inputCount
                                  : self->header.outputCount);
}

/// Keeps the message of a failure for the run, and returns `status`.
static int32_t remember(lapidary_call *self, int32_t status,
                        const Error *error) {
  if (status != LAPIDARY_OK)
    self->message = *error;
  return status;
}

static int32_t findCallPort(lapidary_call *self, Side side, int32_t index,
                            lapidary_extern_port *port, Error *error) {
  if (index < 0 || index >= callPortCount(self, side)) {
    fail(error, LAPIDARY_ERROR_ARGUMENT, "there is no %s %d; the node has %d",
         nounOf(side), index, callPortCount(self, side));
    return remember(self, LAPIDARY_ERROR_ARGUMENT, error);
  }
  *port = portAtPlace(self, side, index);
  return LAPIDARY_OK;
}

static int32_t describeOperand(const lapidary_call *self, int64_t operand,
                               int32_t *dtype, const int64_t **shape,
                               int32_t *rank, const void **data) {
  static const lapidary_operand none;
  const lapidary_operand *x =
      operand < 0 ? &none : &self->call->inputs[operand];
  if (dtype)
    *dtype = (int32_t)x->dtype;
  if (shape)
    *shape = x->shape;
  if (rank)
    *rank = (int32_t)x->rank;
  if (data)
    *data = operand < 0 ? NULL : self->inputData[operand];
  return LAPIDARY_OK;
}

static int32_t callInput(lapidary_call *self, int32_t index, int32_t *dtype,
                         const int64_t **shape, int32_t *rank,
                         const void **data, Error *error) {
  lapidary_extern_port port;
  int32_t status = findCallPort(self, Inputs, index, &port, error);
  if (status != LAPIDARY_OK)
    return status;
  return describeOperand(self, port.operand, dtype, shape, rank, data);
}

static int32_t callAttribute(lapidary_call *self, const char *name,
                             int32_t *dtype, const int64_t **shape,
                             int32_t *rank, const void **data, Error *error) {
  if (!name)
    return remember(
        self, fail(error, LAPIDARY_ERROR_ARGUMENT, "'name' is NULL"), error);
  const char *other = self->symbol;
  for (int64_t i = 0; i < self->header.attributeCount; ++i) {
    other += strlen(other) + 1;
    if (strcmp(other, name) == 0)
      return describeOperand(self, i, dtype, shape, rank, data);
  }
  return describeOperand(self, -1, dtype, shape, rank, data);
}

/// The shape that the model gives an output, or NULL if the function decides.
static const int64_t *declaredShape(const lapidary_call *self,
                                    lapidary_extern_port port) {
  return self->header.holdsOutputs ? NULL
                                   : self->call->outputs[port.operand].shape;
}

static int32_t checkOutput(const lapidary_call *self, int32_t index,
                           int32_t dtype, const int64_t *shape, int32_t rank,
                           Error *error) {
  lapidary_extern_port port = portAtPlace(self, Outputs, index);
  if (rank != port.rank)
    return fail(error, LAPIDARY_ERROR_TENSOR,
                "output %d has rank %d, but the model declares rank %" PRId64,
                index, rank, port.rank);
  if (rank > 0 && !shape)
    return fail(error, LAPIDARY_ERROR_ARGUMENT, "'shape' is NULL");
  const int64_t *declared = declaredShape(self, port);
  bool agrees = dtype == port.dtype;
  for (int32_t axis = 0; declared && axis < rank; ++axis)
    agrees &= shape[axis] == declared[axis];
  if (agrees && tensorBytes(dtype, shape, rank) >= 0)
    return LAPIDARY_OK;
  fail(error, LAPIDARY_ERROR_TENSOR, "output %d is ", index);
  appendType(error, dtype, shape, rank);
  append(error, agrees ? ", which is impossible" : ", but the model declares ");
  if (!agrees)
    appendType(error, port.dtype, declared ? declared : shape, rank);
  return LAPIDARY_ERROR_TENSOR;
}

/// Finds memory for an output, and tells the program its shape if it must know.
static int32_t placeCallOutput(lapidary_call *self, lapidary_extern_port port,
                               const int64_t *shape, Error *error) {
  Call call = *self->call;
  call.error = error;
  Given *given = &self->outputs[port.operand];
  int64_t count = countElements(shape, port.rank);
  int64_t bytes = count * dtypeBytes(port.dtype);
  *given = (Given){0};
  if (self->header.holdsOutputs) {
    const lapidary_operand *sizes = &call.outputs[0];
    for (int64_t axis = 0; axis < port.rank; ++axis)
      ((int64_t *)sizes->data)[port.operand * sizes->shape[1] + axis] =
          shape[axis];
    int32_t status =
        getScratch(&call, FirstHeldSlot + port.operand, bytes, &given->data);
    if (status != LAPIDARY_OK)
      return status;
  } else {
    given->data = call.outputs[port.operand].data;
  }
  given->count = count;
  if (port.dtype == LAPIDARY_STRING)
    memset(given->data, 0, bytes);
  return LAPIDARY_OK;
}

static int32_t callOutput(lapidary_call *self, int32_t index, int32_t dtype,
                          const int64_t *shape, int32_t rank, void **data,
                          Error *error) {
  if (data)
    *data = NULL;
  lapidary_extern_port port;
  int32_t status = findCallPort(self, Outputs, index, &port, error);
  if (status != LAPIDARY_OK || port.operand < 0)
    return status;
  status = checkOutput(self, index, dtype, shape, rank, error);
  if (status == LAPIDARY_OK)
    status = placeCallOutput(self, port, shape, error);
  if (status == LAPIDARY_OK && data && dtype != LAPIDARY_STRING)
    *data = self->outputs[port.operand].data;
  return remember(self, status, error);
}

static int32_t callOutputString(lapidary_call *self, int32_t index,
                                int64_t position, const char *text,
                                int64_t length, Error *error) {
  lapidary_extern_port port;
  int32_t status = findCallPort(self, Outputs, index, &port, error);
  if (status != LAPIDARY_OK || port.operand < 0)
    return status;
  Given given = self->outputs[port.operand];
  Call call = *self->call;
  call.error = error;
  if (port.dtype != LAPIDARY_STRING || position < 0 || position >= given.count)
    status = fail(error, LAPIDARY_ERROR_ARGUMENT,
                  "output %d has no string %" PRId64
                  "; lapidary_call_output() must give it its shape first",
                  index, position);
  else if (!text || length < 0)
    status = fail(error, LAPIDARY_ERROR_ARGUMENT,
                  "'text' is NULL, or 'length' is negative");
  else
    status = storeText(&call, (Text){text, length},
                       (int64_t *)given.data + position);
  return remember(self, status, error);
}

static int32_t callFail(lapidary_call *self, const char *message,
                        Error *error) {
  // The message may be the very text that `error` has.
  fail(&self->message, LAPIDARY_ERROR_EXTERN, "%s", message ? message : "");
  *error = self->message;
  return LAPIDARY_ERROR_EXTERN;
}

static const Dispatch callDispatch = {.size = sizeof(Dispatch),
                                      .callPortCount = callPortCount,
                                      .callInput = callInput,
                                      .callAttribute = callAttribute,
                                      .callOutput = callOutput,
                                      .callOutputString = callOutputString,
                                      .callFail = callFail};

/// Gives the function its view of the inputs, and no outputs yet.
static int32_t prepareOperands(lapidary_call *self) {
  const Call *call = self->call;
  int64_t count = call->inputCount, strings = 0;
  for (int64_t i = 0; i < count; ++i)
    if (call->inputs[i].dtype == LAPIDARY_STRING)
      strings += countOf(&call->inputs[i]);
  int64_t bytes = count * (int64_t)sizeof(void *) +
                  self->header.outputCount * (int64_t)sizeof(Given);
  void *tables, *spelling;
  int32_t status = getScratch(call, DataSlot, bytes, &tables);
  if (status == LAPIDARY_OK)
    status = getScratch(call, SpellingSlot, strings * SpelledBytes, &spelling);
  if (status != LAPIDARY_OK)
    return status;

  self->inputData = memset(tables, 0, bytes);
  self->outputs = (Given *)(self->inputData + count);
  for (int64_t i = 0; i < count; ++i) {
    const lapidary_operand *x = &call->inputs[i];
    self->inputData[i] = x->dtype == LAPIDARY_STRING ? spelling : x->data;
    if (x->dtype != LAPIDARY_STRING)
      continue;
    spellOut(&call->session->strings, x->data, countOf(x), spelling);
    spelling = (char *)spelling + countOf(x) * SpelledBytes;
  }
  return LAPIDARY_OK;
}

static int32_t judge(const lapidary_call *self, int32_t returned) {
  Error *error = self->call->error;
  if (returned != LAPIDARY_OK && self->message.text[0] == '\0')
    return fail(error, LAPIDARY_ERROR_EXTERN, "%s() returned %d", self->symbol,
                returned);
  if (returned != LAPIDARY_OK)
    return fail(error, LAPIDARY_ERROR_EXTERN, "%s() failed: %s", self->symbol,
                self->message.text);
  for (int32_t i = 0; i < self->header.outputCount; ++i) {
    int64_t operand = portAtPlace(self, Outputs, i).operand;
    if (operand >= 0 && !self->outputs[operand].data)
      return fail(error, LAPIDARY_ERROR_EXTERN,
                  "%s() did not give output %d: %s", self->symbol, i,
                  self->message.text[0] ? self->message.text
                                        : "call lapidary_call_output() for it");
  }
  return LAPIDARY_OK;
}

int32_t callExtern(const Call *call) {
  lapidary_call self = {.dispatch = &callDispatch, .call = call};
  self.ports = readPayload(call->payload, &self.header, sizeof self.header);
  self.symbol =
      self.ports.bytes + (self.header.inputCount + self.header.outputCount) *
                             sizeof(lapidary_extern_port);
  int32_t status = prepareOperands(&self);
  if (status != LAPIDARY_OK)
    return status;
  const lapidary_extern *found = call->session->model->externs;
  while (strcmp(found->symbol, self.symbol) != 0)
    ++found;
  return judge(&self, found->function(&self));
}

int32_t fetchHeldOutputs(const Call *call) {
  for (int64_t i = 0; i < call->outputCount; ++i) {
    const lapidary_operand *output = &call->outputs[i];
    void *held;
    int32_t status = getScratch(call, FirstHeldSlot + i, output->bytes, &held);
    if (status != LAPIDARY_OK)
      return status;
    memcpy(output->data, held, output->bytes);
  }
  return LAPIDARY_OK;
}
