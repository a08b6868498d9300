// What a toolchain's start-up code would give a DLL: an entry point, and the
// directory from which the loader makes each thread's error message.

#include <stdint.h>

// The linker sorts the sections .tls$ of the variables between these two.
__attribute__((section(".tls"), aligned(16))) static char first;
__attribute__((section(".tls$ZZZ"))) static char last;

uint32_t _tls_index;

/// IMAGE_TLS_DIRECTORY64
const struct {
  const char *first, *last;
  uint32_t *index;
  const void *callbacks;
  uint32_t zeroBytes, flags;
} _tls_used = {&first, &last, &_tls_index, 0, 0, 0};

int32_t enterDll(void) { return 1; }
