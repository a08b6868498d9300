// What code that is compiled with -fsanitize=thread calls at each access.

#include "test/e2e/stress/programs/checker/memory.h"

#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
// NOLINTBEGIN(bugprone-macro-parentheses)
void __tsan_init(void) {}
void __tsan_func_entry(void *caller) { (void)caller; }
void __tsan_func_exit(void) {}

void *__tsan_memset(void *to, int byte, size_t bytes) {
  accessPlain(to, bytes, Write);
  return memset(to, byte, bytes);
}

void *__tsan_memcpy(void *to, const void *from, size_t bytes) {
  accessPlain(from, bytes, Read);
  accessPlain(to, bytes, Write);
  return memcpy(to, from, bytes);
}

#define ACCESSES(bytes, bits, Type)                                            \
  void __tsan_read##bytes(void *at) { accessPlain(at, bytes, Read); }          \
  void __tsan_write##bytes(void *at) { accessPlain(at, bytes, Write); }        \
  Type __tsan_atomic##bits##_load(void *at, memory_order order) {              \
    return load(reach(at, bytes), order);                                      \
  }                                                                            \
  void __tsan_atomic##bits##_store(void *at, Type value, memory_order order) { \
    store(reach(at, bytes), value, order);                                     \
  }                                                                            \
  Type __tsan_atomic##bits##_exchange(void *at, Type value,                    \
                                      memory_order order) {                    \
    return replace(reach(at, bytes), value, order);                            \
  }                                                                            \
  Type __tsan_atomic##bits##_fetch_add(void *at, Type amount,                  \
                                       memory_order order) {                   \
    Variable *variable = reach(at, bytes);                                     \
    return replace(variable, (Type)(peekLatest(variable) + amount), order);    \
  }                                                                            \
  Type __tsan_atomic##bits##_fetch_sub(void *at, Type amount,                  \
                                       memory_order order) {                   \
    return __tsan_atomic##bits##_fetch_add(at, -amount, order);                \
  }                                                                            \
  Type __tsan_atomic##bits##_compare_exchange_val(                             \
      void *at, Type expected, Type value, memory_order order,                 \
      memory_order failure) {                                                  \
    return compareAndReplace(reach(at, bytes), expected, value, order,         \
                             failure);                                         \
  }

ACCESSES(1, 8, uint8_t)
ACCESSES(4, 32, uint32_t)
ACCESSES(8, 64, uint64_t)
// NOLINTEND(bugprone-macro-parentheses)
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
