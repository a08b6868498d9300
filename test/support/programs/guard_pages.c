// Preloaded, this puts each block of the runtime's against a page that cannot
// be touched: by turns at its end and at its start. A freed block is never
// reused.

#define _GNU_SOURCE

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { Page = 4096, CacheLine = 64 };
#ifndef ROOM_BITS
#define ROOM_BITS 40
#endif
#define ROOM (UINT64_C(1) << ROOM_BITS)

/// The test sets this between sessions.
int guardsEnds = 1;

static char *region;
static atomic_size_t used;

__attribute__((constructor)) static void reserve(void) {
  region = mmap(NULL, ROOM, PROT_NONE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

// NOLINTBEGIN(readability-identifier-naming)
void *__libc_memalign(size_t alignment, size_t bytes);
void __libc_free(void *memory);

/// Before a block come a page that holds its length, and a guard.
int posix_memalign(void **memory, size_t alignment, size_t bytes) {
  if (alignment < CacheLine) {
    *memory = __libc_memalign(alignment, bytes);
    return *memory ? 0 : ENOMEM;
  }
  size_t length = (bytes + Page - 1) / Page * Page;
  char *header = region + atomic_fetch_add(&used, length + 3 * Page),
       *start = header + 2 * Page;
  if (start + length + Page > region + ROOM ||
      mprotect(header, Page, PROT_READ | PROT_WRITE) != 0 ||
      // QEMU refuses a length of 0.
      (length > 0 && mprotect(start, length, PROT_READ | PROT_WRITE) != 0))
    return ENOMEM;
  memcpy(header, &length, sizeof length);
  // What is read before it is written then shows, as NaN.
  memset(start, 0xff, length);
  *memory = guardsEnds ? start + length - bytes : start;
  return 0;
}

void free(void *memory) {
  size_t offset = (uintptr_t)memory - (uintptr_t)region, length;
  if (!region || offset >= ROOM) {
    __libc_free(memory);
    return;
  }
  char *header = region + offset / Page * Page - 2 * Page;
  memcpy(&length, header, sizeof length);
  if (mmap(header, length + 2 * Page, PROT_NONE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1,
           0) != header)
    __builtin_trap();
}
// NOLINTEND(readability-identifier-naming)
