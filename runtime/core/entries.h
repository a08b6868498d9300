// The entries of a `Dispatch` that every target has the same.

#ifndef LAPIDARY_RUNTIME_CORE_ENTRIES_H
#define LAPIDARY_RUNTIME_CORE_ENTRIES_H

#include "runtime/core/inputs.h"
#include "runtime/core/lifetime.h"
#include "runtime/core/metadata.h"
#include "runtime/core/model.h"
#include "runtime/core/outputs.h"
#include "runtime/core/profile.h"
#include "runtime/core/results.h"
#include "runtime/core/run.h"
#include "runtime/core/sequences.h"
#include "runtime/core/states.h"

// clang-format off
#define SHARED_ENTRIES \
  .size = sizeof(Dispatch), \
  .portCount = portCount, \
  .requiredInputCount = requiredInputCount, \
  .portInfo = portInfo, \
  .dimensionName = dimensionName, \
  .findPort = findPort, \
  .stepCount = stepCount, \
  .createSession = createSession, \
  .destroySession = destroySession, \
  .setInput = setInput, \
  .inputBuffer = inputBuffer, \
  .resetInput = resetInput, \
  .setOutput = setOutput, \
  .runSession = runSession, \
  .getOutput = getOutput, \
  .getStepProfile = getStepProfile, \
  .portKind = portKind, \
  .setStringInput = setStringInput, \
  .getStringOutput = getStringOutput, \
  .startSequence = startSequence, \
  .appendToSequence = appendToSequence, \
  .getSequenceLength = getSequenceLength, \
  .getSequenceTensor = getSequenceTensor, \
  .setInputKeys = setInputKeys, \
  .getOutputKeys = getOutputKeys, \
  .outputPresent = outputPresent, \
  .setCancelled = setCancelled, \
  .getModelText = getModelText, \
  .getModelVersion = getModelVersion, \
  .metadataCount = metadataCount, \
  .getMetadata = getMetadata, \
  .findMetadata = findMetadata, \
  .getLaunches = getLaunches, \
  .stateCount = stateCount, \
  .stateInfo = stateInfo, \
  .findState = findState, \
  .resetState = resetState, \
  .truncateState = truncateState, \
  .getStateLength = getStateLength, \
  .getState = getState, \
  .setState = setState
// clang-format on

#endif // LAPIDARY_RUNTIME_CORE_ENTRIES_H
