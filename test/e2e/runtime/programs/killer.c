// Preloaded, this kills the process just before the change to the files that
// KILL_AT counts to.

#define _GNU_SOURCE

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <utime.h>

static void count(void) {
  static long changes;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets a variable.
  const char *last = getenv("KILL_AT");
  if (last && ++changes == strtol(last, NULL, 10))
    raise(SIGKILL);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int rename(const char *from, const char *to) {
  count();
  return ((__typeof__(&rename))dlsym(RTLD_NEXT, "rename"))(from, to);
}

int utime(const char *path, const struct utimbuf *times) {
  if (!times)
    count();
  return ((__typeof__(&utime))dlsym(RTLD_NEXT, "utime"))(path, times);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
