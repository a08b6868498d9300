// What the public functions are made of. Each only forwards to the runtime that
// its model was compiled with, so any release's copy serves every model.
//
// On Windows they are not weak, and a linker takes an object whole from the
// first library that has it. So the functions that a release adds must go into
// a file of their own.

#ifndef LAPIDARY_RUNTIME_API_FORWARDING_H
#define LAPIDARY_RUNTIME_API_FORWARDING_H

#include "runtime/dispatch.h"

#include <stdbool.h>
#include <string.h>

#ifdef _WIN32
#define PUBLIC
#else
#define PUBLIC __attribute__((weak, visibility("default")))
#endif

/// The program's lapidary_last_error() may be that of an older DLL, which does
/// not export its variable. So the message goes where that function points.
static inline Error *threadError(void) {
  return (Error *)lapidary_last_error();
}

static inline const Dispatch *dispatchOf(const void *handle) {
  return *(const Dispatch *const *)handle;
}

static inline bool report(const char *message) {
  memcpy(threadError()->text, message, strlen(message) + 1);
  return false;
}

static inline bool isInTable(const void *handle, size_t entryOffset) {
  if (!handle)
    return report("the model or the session is NULL");
  if (entryOffset >= dispatchOf(handle)->size)
    return report("the model is older than this function; compile it again");
  return true;
}

static inline bool suitsTarget(bool hasEntry) {
  return hasEntry || report("the model runs on the CPU, and this function is "
                            "for a GPU; compile it with --target cuda");
}

#define FIRST(first, ...) first

/// Calls an entry of the table that its first argument points to.
#define FORWARD(entry, otherwise, ...)                                         \
  (isInTable(FIRST(__VA_ARGS__, 0), offsetof(Dispatch, entry)) &&              \
           suitsTarget(dispatchOf(FIRST(__VA_ARGS__, 0))->entry != NULL)       \
       ? dispatchOf(FIRST(__VA_ARGS__, 0))->entry(__VA_ARGS__)                 \
       : (otherwise))

/// Forwards to an entry that returns a number, and cannot fail.
#define QUERY(entry, ...) FORWARD(entry, -1, __VA_ARGS__)

/// Forwards to an entry that returns a status.
#define CALL(entry, ...)                                                       \
  FORWARD(entry,                                                               \
          FIRST(__VA_ARGS__, 0) ? LAPIDARY_ERROR_UNSUPPORTED                   \
                                : LAPIDARY_ERROR_ARGUMENT,                     \
          __VA_ARGS__, threadError())

#endif // LAPIDARY_RUNTIME_API_FORWARDING_H
