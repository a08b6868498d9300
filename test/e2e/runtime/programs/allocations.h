// Counts allocations, and can make one fail. A program that includes this is
// linked with --wrap for posix_memalign and free, the runtime's only host
// allocator.

#ifndef LAPIDARY_TEST_E2E_RUNTIME_PROGRAMS_ALLOCATIONS_H
#define LAPIDARY_TEST_E2E_RUNTIME_PROGRAMS_ALLOCATIONS_H

#include <errno.h>
#include <stddef.h>

static int allocations, alive;
/// The one with this number fails. They are numbered from 1.
static int doomedAllocation;

// NOLINTBEGIN(readability-identifier-naming,misc-definitions-in-headers)
int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
void __real_free(void *memory);

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes) {
  if (++allocations == doomedAllocation)
    return ENOMEM;
  int status = __real_posix_memalign(memory, alignment, bytes);
  alive += status == 0;
  return status;
}

void __wrap_free(void *memory) {
  alive -= memory != NULL;
  __real_free(memory);
}
// NOLINTEND(readability-identifier-naming,misc-definitions-in-headers)

#endif // LAPIDARY_TEST_E2E_RUNTIME_PROGRAMS_ALLOCATIONS_H
