// The functions on the host that a model's program calls, for what no kernel
// can do. A model is linked only with the files whose functions it calls.

#ifndef LAPIDARY_RUNTIME_OPS_CALL_H
#define LAPIDARY_RUNTIME_OPS_CALL_H

#include "runtime/core/host_call.h"

/// (a, b) -> a and b joined. All have one shape.
HostFunction concatStrings;
/// (x) -> how many pieces each string has.
HostFunction countPieces;
/// (x) -> the pieces of each string along a last axis, and then "".
HostFunction splitStrings;
/// (x) -> how many tokens each string has, with its marks if it has any others.
HostFunction countTokens;
/// (x) -> the tokens of each string along a last axis, and then padding.
HostFunction tokenizeStrings;
/// (x) -> whether each string matches as a whole. The payload is an automaton.
HostFunction matchStrings;
/// (x, stop words) -> (the other strings in the wanted case and then "", how
/// many they are).
HostFunction normalizeStrings;
/// (x) -> the place of each string among the distinct ones, in sorted order.
HostFunction rankStrings;
/// (numbers) -> strings, and back. The numbers are float32, float64, int64 or
/// uint64.
HostFunction formatNumbers, parseNumbers;
/// (inputs and attributes) -> the outputs of an application's function; or a
/// row of sizes for each output, which the session then holds.
HostFunction callExtern;
/// (those sizes) -> the outputs that the session holds.
HostFunction fetchHeldOutputs;
/// (any) -> any, by a function of the compiler's. Only the libraries that it
/// makes for itself have this, to look within a model as samples run.
HostFunction observe;

// For the functions.

int64_t countOf(const lapidary_operand *operand);

static inline Text textAt(const Call *call, const lapidary_operand *operand,
                          int64_t i) {
  return textOf(&call->session->strings, ((const int64_t *)operand->data)[i]);
}

/// Sets `*number` to that of `text`.
int32_t storeText(const Call *call, Text text, int64_t *number);

/// Sets `*memory` to `bytes` that are valid until `slot` is next asked for.
int32_t getScratch(const Call *call, int64_t slot, int64_t bytes,
                   void **memory);

/// Copies the record that the payload starts with, and returns the rest.
Text readPayload(Text payload, void *record, int64_t bytes);

#endif // LAPIDARY_RUNTIME_OPS_CALL_H
