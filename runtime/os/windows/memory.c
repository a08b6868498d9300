#include "runtime/os/os.h"

#include <malloc.h>

void *osAllocate(size_t bytes) {
  return _aligned_malloc(bytes ? bytes : 1, CacheLineBytes);
}

void osFree(void *memory) { _aligned_free(memory); }
