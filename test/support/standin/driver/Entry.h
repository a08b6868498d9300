// The way into a function of the driver API.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_ENTRY_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_ENTRY_H

#include "test/support/standin/driver/Call.h"

#include <cuda.h>

namespace standin {

/// Serves a call that needs `cuInit` to have succeeded.
CUresult enter(const Body &body, OnInjection onInjection = OnInjection::Skip,
               const char *symbol = __builtin_FUNCTION());

/// Serves a call that may come before `cuInit`.
CUresult enterEarly(const Body &body,
                    const char *symbol = __builtin_FUNCTION());

/// What a pointer argument points at.
template <typename Value> Value &require(Value *pointer) {
  if (!pointer)
    refuse(CUDA_ERROR_INVALID_VALUE, "a pointer argument is null");
  return *pointer;
}

inline void requireFlags(uint64_t flags, uint64_t known) {
  if (flags & ~known)
    refuse(CUDA_ERROR_INVALID_VALUE, "unknown flags 0x%lx", flags & ~known);
}

} // namespace standin

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_ENTRY_H
