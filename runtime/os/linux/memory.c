#define _GNU_SOURCE

#include "runtime/os/os.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HugePageBytes = 2 << 20 };

void *osAllocate(size_t bytes) {
  size_t unit = bytes >= HugePageBytes ? HugePageBytes : CacheLineBytes;
  size_t rounded = bytes ? (bytes + unit - 1) & -unit : unit;
  void *memory = NULL;
  if (rounded < bytes || posix_memalign(&memory, unit, rounded) != 0)
    return NULL;
  if (unit == HugePageBytes)
    madvise(memory, rounded, MADV_HUGEPAGE);
  return memory;
}

void osFree(void *memory) { free(memory); }
