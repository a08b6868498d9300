// Prints the default number of threads on a machine of 64 cores, whose /proc
// and /sys are in the folder that the argument names.

#define _GNU_SOURCE

#include "runtime/os/os.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>

static const char *root;

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
int __real_open(const char *path, int flags, ...);

int __wrap_open(const char *path, int flags, ...) {
  char moved[2 * MaxPathBytes];
  snprintf(moved, sizeof moved, "%s%s", root, path);
  return __real_open(moved, flags);
}

int __wrap_sched_getaffinity(pid_t process, size_t bytes, cpu_set_t *mask) {
  (void)process;
  memset(mask, 0, bytes);
  memset(mask, 0xff, 8);
  return 0;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

int main(int argc, char **argv) {
  root = argv[argc - 1];
  printf("%d", osCoreCount());
  return 0;
}
