// Writing the message of a call that fails.

#ifndef LAPIDARY_RUNTIME_ERROR_H
#define LAPIDARY_RUNTIME_ERROR_H

#include "runtime/dispatch.h"

#include <inttypes.h>

/// Replaces the message, and returns `status`.
__attribute__((format(printf, 3, 4))) int32_t fail(Error *error, int32_t status,
                                                   const char *format, ...);

/// Puts what failed before the message, which says why. Returns `status`.
__attribute__((format(printf, 3, 4))) int32_t failWithin(Error *error,
                                                         int32_t status,
                                                         const char *format,
                                                         ...);

/// Adds to the message. What does not fit is dropped.
__attribute__((format(printf, 2, 3))) void append(Error *error,
                                                  const char *format, ...);

#endif // LAPIDARY_RUNTIME_ERROR_H
