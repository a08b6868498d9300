// The part of Windows' API that the runtime calls, so that building it needs no
// SDK. All of it is in kernel32.dll, which every toolchain links by default.

#ifndef LAPIDARY_RUNTIME_OS_WINDOWS_SYSTEM_H
#define LAPIDARY_RUNTIME_OS_WINDOWS_SYSTEM_H

#include "runtime/dispatch.h"

#include <stddef.h>
#include <stdint.h>

typedef void *Handle;

/// SYSTEM_LOGICAL_PROCESSOR_INFORMATION
typedef struct {
  uint64_t processors;
  int32_t relationship;
  uint64_t details[2];
} ProcessorRecord;

enum { Utf8 = 65001 };
enum { KeepReferenceCount = 2, ModuleFromAddress = 4 };
#define FOREVER UINT32_MAX

#define CALL(result, name, parameters)                                         \
  __declspec(dllimport) result name parameters;
#include "runtime/os/windows/kernel32.def"

/// Adds the text of the calling thread's latest error to the message.
void appendSystemError(Error *error);

#endif // LAPIDARY_RUNTIME_OS_WINDOWS_SYSTEM_H
